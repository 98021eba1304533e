package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** Commits that each wait for one acknowledgement: from the relay, or from a mysqld that syncs its relay log. */
final class SemiSync {
    private static final List<Integer> WRITERS = List.of(1, 16);

    /** A round of one writer must last seconds, or its p99 is a count of how often the machine happened to stall. */
    private static final int LONE_COMMITS_FACTOR = 6;

    private record Round(double commitsPerSecond, double p50Millis, double p99Millis) {}

    private final Rig rig;

    private SemiSync(Rig rig) {
        this.rig = rig;
    }

    static void run(Rig rig) {
        Replica replica = rig.lab.replica("--sync-relay-log=1");
        replica.exec(
                "INSTALL PLUGIN rpl_semi_sync_replica SONAME 'semisync_replica.so'",
                "SET GLOBAL rpl_semi_sync_replica_enabled = ON");
        // Only its receiver will run: applying would take processor time that the relay does not need.
        replica.followByGtid(rig.source.port(), "SOURCE_SSL=0").stopReplica();
        rig.source.exec(
                "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'",
                "SET GLOBAL rpl_semi_sync_source_timeout = 600000",
                "SET GLOBAL rpl_semi_sync_source_enabled = ON");
        Relay relay = rig.caughtUp(rig.relay(rig.source).set("source.semi_sync", true));
        SemiSync part = new SemiSync(rig);
        part.commit(1, rig.scale.warmUpCommits() / 3);
        relay.exec("STOP REPLICA");

        for (int writers : WRITERS) {
            List<Rounds<Round>> rounds = rig.alternate(List.of(
                    () -> part.ackedBy(relay, "START REPLICA", writers),
                    () -> part.ackedBy(replica, "START REPLICA IO_THREAD", writers)));
            String work = "Semi-sync, %d writer%s, ".formatted(writers, writers > 1 ? "s" : "");
            Figure ours = rounds.get(0).of(Round::commitsPerSecond);
            Figure theirs = rounds.get(1).of(Round::commitsPerSecond);
            rig.report.row(work + "commits/s", ours, "mysqld", theirs, Report.ratioAtLeast(1, ours, theirs));
            part.compareLatency(work + "p50 ms", rounds, Round::p50Millis);
            Row p99 = part.compareLatency(work + "p99 ms", rounds, Round::p99Millis);
            if (writers == 1) {
                rig.report.headline(p99);
            }
        }
    }

    private Row compareLatency(String measure, List<Rounds<Round>> rounds, ToDoubleFunction<Round> latency) {
        Figure ours = rounds.get(0).of(latency);
        Figure theirs = rounds.get(1).of(latency);
        return rig.report.rowAtMost(measure, ours, "mysqld", theirs, 1);
    }

    private Round ackedBy(Server acker, String start, int writers) {
        acker.exec(start);
        // This returns when the acker has caught up.
        rig.fill(1);
        Round round = commit(writers, (writers == 1 ? LONE_COMMITS_FACTOR : 2) * rig.scale.liveCommits() / writers);
        acker.exec("STOP REPLICA");
        String unacknowledged = rig.source
                .sql()
                .row("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_source_no_tx'")
                .get("Value");
        if (!"0".equals(unacknowledged)) {
            throw rig.lab.failure(unacknowledged + " commits did not wait for an acknowledgement");
        }
        return round;
    }

    private Round commit(int writers, int commitsEach) {
        List<Sql> sessions = Stream.generate(rig.source::connect).limit(writers).toList();
        ExecutorService threads = Executors.newFixedThreadPool(writers);
        try {
            long began = System.nanoTime();
            List<CompletableFuture<double[]>> running = sessions.stream()
                    .map(session -> CompletableFuture.supplyAsync(() -> timeCommits(session, commitsEach), threads))
                    .toList();
            List<double[]> each = running.stream().map(CompletableFuture::join).toList();
            double seconds = (System.nanoTime() - began) / 1e9;
            double[] millis =
                    each.stream().flatMapToDouble(Arrays::stream).sorted().toArray();
            return new Round(millis.length / seconds, millis[millis.length / 2], millis[millis.length * 99 / 100]);
        } finally {
            threads.shutdownNow();
            sessions.forEach(Sql::close);
        }
    }

    private static double[] timeCommits(Sql session, int commits) {
        double[] millis = new double[commits];
        for (int i = 0; i < commits; i++) {
            long began = System.nanoTime();
            session.exec(Rig.COMMIT);
            millis[i] = (System.nanoTime() - began) / 1e6;
        }
        return millis;
    }
}
