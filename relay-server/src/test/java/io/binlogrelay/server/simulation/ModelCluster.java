package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** The MySQL servers, and the one history that they all log in the same order. A failover loses nothing. */
final class ModelCluster {
    static final String FLOATING_HOST = "primary";
    static final String FIRST_FILE = "binlog.000001";

    final List<ModelTransaction> history = new ArrayList<>();
    final List<ModelMysql> servers = new ArrayList<>();

    private final Scheduler scheduler;
    private final Scenario scenario;
    private final Network network;
    private ModelMysql primary;

    ModelCluster(Scheduler scheduler, Scenario scenario, Network network) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.network = network;
        for (int id = 1; id <= (scenario.failovers() ? 3 : 1); id++) {
            ModelMysql server = new ModelMysql(scheduler, id, scenario.gtids());
            servers.add(server);
            network.name(server.host, server);
        }
        promote(servers.get(0));
    }

    ModelLog logOf(UUID uuid) {
        return servers.stream()
                .map(server -> server.log)
                .filter(log -> log.uuid().equals(uuid))
                .findFirst()
                .orElseThrow();
    }

    void commit() {
        if (primary.up && primary.applied == history.size()) {
            Gtid gtid = scenario.gtids() ? primary.log.nextGtid(scheduler.oneIn(10) ? "tag" : "") : null;
            history.add(ModelTransaction.any(gtid, scheduler.random, scenario.largeEvery()));
            apply(primary);
        }
        // The others lag, and so may a server that has just been promoted.
        for (ModelMysql server : servers) {
            for (int count = scheduler.random.nextInt(4); count > 0; count--) {
                apply(server);
            }
        }
    }

    void catchUp() {
        for (ModelMysql server : servers) {
            server.up = true;
            while (server.applied < history.size()) {
                apply(server);
            }
        }
    }

    void rotate() {
        ModelMysql server = scheduler.anyOf(servers);
        if (server.up) {
            server.log.rotate(scenario.checksums() || scheduler.oneIn(2) ? Checksum.CRC32 : Checksum.NONE);
        }
    }

    void restart() {
        ModelMysql server = scheduler.anyOf(servers);
        if (server.up) {
            boolean crash = scheduler.oneIn(2);
            scheduler.count(crash ? Fault.SOURCE_CRASH : Fault.SOURCE_RESTART, server);
            stop(server, crash);
        }
    }

    void failOver() {
        ModelMysql old = primary;
        ModelMysql next =
                scheduler.anyOf(servers.stream().filter(server -> server != old).toList());
        scheduler.count(Fault.FAILOVER, old + " to " + next);
        old.writable = false;
        promote(next);
        if (scheduler.oneIn(3)) {
            network.disconnect(old, false);
        } else if (old.up) {
            stop(old, scheduler.oneIn(2));
        }
    }

    /** @param spared how many transactions every relay has safely */
    void purge(long spared) {
        ModelMysql server = scheduler.anyOf(servers);
        for (List<ModelFile> files;
                (files = server.log.files()).size() > 1
                        && files.get(1).previous().count() <= spared; ) {
            scheduler.count("purge on a source", server + " " + files.get(0));
            server.log.purgeOldest();
        }
    }

    private void promote(ModelMysql server) {
        primary = server;
        server.writable = true;
        network.name(FLOATING_HOST, server);
    }

    private void stop(ModelMysql server, boolean crash) {
        server.up = false;
        network.disconnect(server, crash && scheduler.oneIn(2));
        if (crash) {
            server.log.crash();
        } else {
            server.log.restart("binlog");
        }
        scheduler.after(scheduler.upTo(8 * Scheduler.SECOND), () -> server.up = true);
    }

    private void apply(ModelMysql server) {
        if (server.up && server.applied < history.size()) {
            server.log.commit(history.get(server.applied++));
        }
    }
}
