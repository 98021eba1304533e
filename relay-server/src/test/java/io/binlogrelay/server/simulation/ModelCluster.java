package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.storage.segment.Segment;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** The MySQL servers, and the one history that they all log in the same order. A failover loses nothing. */
final class ModelCluster {
    static final String FIRST_FILE = "binlog.000001";
    static final GtidSource UNLOGGED = new GtidSource(new UUID(0xe, 0xe), "");

    private static final String FLOATING_HOST = "primary";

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
            ModelMysql server = new ModelMysql(scheduler, scenario, id);
            servers.add(server);
            network.name(server.host, server);
        }
        promote(servers.get(0));
    }

    /** For a relay's config. */
    List<String> addresses() {
        return scenario.floatingAddress()
                ? List.of(FLOATING_HOST)
                : servers.stream().map(server -> server.host).toList();
    }

    ModelLog logOf(Segment segment) {
        UUID uuid = segment.generation().manifest().uuid();
        return servers.stream()
                .map(server -> server.log)
                .filter(log -> log.uuid().equals(uuid))
                .findFirst()
                .orElseThrow();
    }

    /** The file that the segment mirrors, purged or not. */
    ModelFile fileOf(Segment segment) {
        return logOf(segment).file(segment.name());
    }

    /** How many transactions of the history its server had logged before the file. */
    int transactionsBefore(Segment segment) {
        return transactionsBefore(logOf(segment), fileOf(segment));
    }

    /** How many its server had logged by the end of what is stored of the file; all of it, if the size is unknown. */
    long transactionsThrough(Segment segment) {
        return transactionsBefore(segment)
                + fileOf(segment).transactions().stream()
                        .filter(placed -> placed.end() <= segment.size() || segment.size() == 0)
                        .count();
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

    /** As a replica does with log_replica_updates=OFF. */
    void executeUnlogged() {
        if (primary.up) {
            Gtid gtid = new Gtid(UNLOGGED, primary.unlogged.count() + 1);
            scheduler.count("GTID that is not logged", gtid);
            primary.unlogged = primary.unlogged.union(GtidSet.of(gtid));
        }
    }

    GtidSet unlogged() {
        return primary.unlogged;
    }

    void catchUp() {
        for (ModelMysql server : servers) {
            server.up = true;
            server.heal();
            while (server.applied < history.size()) {
                apply(server);
            }
        }
    }

    void rotate() {
        ModelMysql server = scheduler.anyOf(servers);
        if (server.up) {
            server.rotate();
        }
    }

    /** @param spared how many transactions every relay has safely; -1 while one has no file */
    void restart(long spared) {
        ModelMysql server = scheduler.anyOf(servers);
        if (server.up) {
            boolean crash = scheduler.oneIn(2);
            scheduler.count(crash ? Fault.SOURCE_CRASH : Fault.SOURCE_RESTART, server);
            if (crash && !scenario.gtids() && scheduler.oneIn(2)) {
                server.tearTransaction();
            }
            // After a failed start the server calls all its GTIDs purged, and nobody who lacks one gets past a
            // failover,
            // a purge or a first start.
            long needed = scenario.failovers() || scenario.purges() ? server.applied : 0;
            if (crash && spared >= needed) {
                while (scheduler.oneIn(2)) {
                    scheduler.count("file without Previous_gtids", server);
                    server.log.dieAtStart(scheduler.oneIn(2));
                }
            }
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
                (files = server.log.files()).size() > 1 && transactionsBefore(server.log, files.get(1)) <= spared; ) {
            scheduler.count("purge on a source", server + " " + files.get(0));
            server.log.purgeOldest();
        }
    }

    private static int transactionsBefore(ModelLog log, ModelFile limit) {
        int transactions = 0;
        for (ModelFile file = log.file(FIRST_FILE); file != limit; file = log.after(file)) {
            transactions += file.transactions().size();
        }
        return transactions;
    }

    private void promote(ModelMysql server) {
        primary = server;
        server.writable = true;
        network.name(FLOATING_HOST, server);
    }

    private void stop(ModelMysql server, boolean crash) {
        server.up = false;
        server.finishCommits();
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
            server.apply(history.get(server.applied));
        }
    }
}
