package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;

/** The MySQL servers, and the one history that they all log in the same order. A failover loses nothing. */
final class ModelCluster {
    static final String FIRST_FILE = "binlog.000001";
    static final GtidSource UNLOGGED = new GtidSource(new UUID(0xe, 0xe), "");

    private static final String FLOATING_HOST = "primary";
    private static final String BASE = "binlog";
    private static final String OTHER_BASE = "other";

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
        if (scenario.failedStarts() && scheduler.oneIn(2)) {
            scheduler.count("first start after a failed start", primary);
            for (int count = scheduler.random.nextInt(1, 30); count > 0; count--) {
                commit();
            }
            primary.log.dieAtStart(scheduler.oneIn(2)).crash();
        }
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
                .filter(log -> servers.size() == 1 || log.uuid().equals(uuid))
                .findFirst()
                .orElseThrow();
    }

    /** The file that the segment mirrors, purged or not. */
    ModelFile fileOf(Segment segment) {
        return file(logOf(segment), segment.generation().number(), segment.name());
    }

    /** A relay must begin one generation for each time that its only source uses file names again. */
    ModelFile file(ModelLog log, int generation, String name) {
        return log.file(scenario.renumbers() ? generation - 1 : 0, name);
    }

    /** The file that a relay serves under that name. */
    ModelFile file(ModelLog log, ServedName name) {
        return file(log, name.generation(), name.file());
    }

    /** How many transactions of the history its server had logged before the file. */
    int transactionsBefore(Segment segment) {
        return fileOf(segment).transactionsBefore();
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
            if (crash && mayFailToStart(server, spared)) {
                while (scheduler.oneIn(2)) {
                    scheduler.count("file without Previous_gtids", server);
                    server.log.dieAtStart(scheduler.oneIn(2));
                }
            }
            if (!scenario.gtids() && scheduler.oneIn(2)) {
                server.uuid = new UUID(scheduler.random.nextLong(), 1);
                scheduler.count("new server_uuid", server.uuid);
            }
            stop(server, crash);
        }
    }

    /**
     * Takes the next step towards using file names again. Every relay must have followed the last.
     *
     * @param spared how many transactions every relay has safely
     */
    void renumber(long spared) {
        ModelLog log = primary.log;
        if (!primary.up || spared < 1) {
            return;
        }
        if (scenario.renumbering() == Scenario.Renumbering.BY_RESTORE) {
            restore(scheduler.random.nextInt((int) spared + 1));
            return;
        }
        purge(spared);
        boolean back = log.active().name().startsWith(OTHER_BASE);
        String base = back ? BASE : OTHER_BASE;
        if (log.files().stream().noneMatch(file -> file.name().startsWith(base))) {
            scheduler.count(back ? "log_bin goes back" : "another log_bin", primary);
            takeDown(primary, false);
            if (back) {
                log.goBackTo(base);
            } else {
                log.restart(base);
            }
        }
    }

    /** Whether a replica that has those GTIDs is refused by the primary. */
    boolean hasPurgedMoreThan(GtidSet executed) {
        return !executed.containsAll(primary.log.purged());
    }

    /** The last server never calls GTIDs purged that a relay lacks. */
    void failOverToLast() {
        failOver(lastServer());
    }

    void failOver() {
        failOver(scheduler.anyOf(
                servers.stream().filter(server -> server != primary).toList()));
    }

    void failOver(ModelMysql next) {
        ModelMysql old = primary;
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
        // In those runs nothing might show a relay whose newest file is purged that it has missed nothing.
        long limit = scenario.failedStarts() || scenario.renumbers() ? spared - 1 : spared;
        for (List<ModelFile> files;
                (files = server.log.files()).size() > 1 && files.get(1).transactionsBefore() <= limit; ) {
            scheduler.count("purge on a source", server + " " + files.get(0));
            server.log.purgeOldest();
        }
    }

    /** After a failed start the server calls all its GTIDs purged, and refuses a replica by GTID that lacks one. */
    private boolean mayFailToStart(ModelMysql server, long spared) {
        boolean mustServeAll = scenario.failedStarts()
                ? scenario.failovers() && server == lastServer()
                : scenario.hasGenerations() || scenario.purges();
        return !mustServeAll || spared >= server.applied;
    }

    private ModelMysql lastServer() {
        return servers.get(servers.size() - 1);
    }

    /** The server takes connections again only once it has everything back. */
    private void restore(int backup) {
        scheduler.count("restored source", primary + " to " + backup + " transactions of " + primary.applied);
        takeDown(primary, false);
        primary.restored = primary.applied;
        primary.log.restore(history.subList(0, backup));
        for (ModelTransaction transaction : history.subList(backup, primary.applied)) {
            if (scheduler.oneIn(20)) {
                primary.log.rotate();
            }
            primary.log.commit(transaction);
        }
    }

    private void promote(ModelMysql server) {
        primary = server;
        server.writable = true;
        network.name(FLOATING_HOST, server);
    }

    private void stop(ModelMysql server, boolean crash) {
        takeDown(server, crash && scheduler.oneIn(2));
        if (crash) {
            server.log.crash();
        } else {
            server.log.restart(server.log.active().name().startsWith(BASE) ? BASE : OTHER_BASE);
        }
    }

    private void takeDown(ModelMysql server, boolean silently) {
        server.up = false;
        server.finishCommits();
        network.disconnect(server, silently);
        scheduler.after(scheduler.upTo(8 * Scheduler.SECOND), () -> server.up = true);
    }

    private void apply(ModelMysql server) {
        if (server.up && server.applied < history.size()) {
            server.apply(history.get(server.applied));
        }
    }
}
