package io.binlogrelay.it.bench;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import java.util.List;

/** What readers at different places, in a store ten times the cache, do to a live stream. */
final class Scattered {
    private static final int READERS = 32;
    private static final int TAIL_TRANSACTIONS = 1000;

    /** Some of the code runs only once for each file or connection, so the JIT takes this long to finish with it. */
    private static final int WARM_UP_ROUNDS = 4;

    private record Busy(double p99Millis, double gigabytesPerSecond, double cpuPerGigabyte, double readPerSent) {}

    private final Rig rig;
    private final List<Position> starts;

    private Scattered(Rig rig) {
        this.rig = rig;
        rig.writeHistory(READERS, rig.scale.transactions() / 10);
        starts = History.starts(READERS);
    }

    static void run(Rig rig) {
        Scattered part = new Scattered(rig);
        Relay relay = rig.caughtUp(rig.relay(rig.source).set("cache_size", rig.tenthOfTheLog()));
        List<Relay> chain = List.of(relay);
        part.busy(relay);
        Live.warmUp(rig, relay);
        for (int i = 0; i < WARM_UP_ROUNDS; i++) {
            part.busy(relay);
        }
        List<Rounds<Busy>> rounds = rig.alternate(List.of(
                () -> part.quiet(Live.through(rig, chain, 1)),
                () -> part.busy(relay),
                () -> part.busy(Live.through(rig, chain, 0))));
        Figure quiet = rounds.get(0).of(Busy::p99Millis);
        Rounds<Busy> ours = rounds.get(1);
        Rounds<Busy> theirs = rounds.get(2);
        Figure busy = ours.of(Busy::p99Millis);

        String live = "A live stream beside 32 scattered readers, p99 ms";
        rig.report.headline(rig.report.rowAtMost(
                "32 scattered readers, CPU-s per GB",
                ours.of(Busy::cpuPerGigabyte),
                "mysqld",
                theirs.of(Busy::cpuPerGigabyte),
                0.4));
        rig.report.row(
                "32 scattered readers, GB/s",
                ours.of(Busy::gigabytesPerSecond),
                "mysqld",
                theirs.of(Busy::gigabytesPerSecond),
                "");
        rig.report.row(
                "32 scattered readers, bytes read per byte sent",
                ours.of(Busy::readPerSent),
                "mysqld",
                theirs.of(Busy::readPerSent),
                "");
        rig.report.headline(rig.report.rowAtMost(live, busy, "mysqld", theirs.of(Busy::p99Millis), 1));
        rig.report.rowAtMost(live, busy, "without them", quiet, 2);
        Live.through(rig, chain, 1);
        long misses = part.tailMisses(relay);
        rig.report.row(
                "Chunks of the tail read from disk after them",
                Figure.once((double) misses),
                Report.verdict("none", misses == 0));
    }

    private Busy quiet(Server server) {
        return new Busy(Live.follow(rig, server, 1).p99Millis(), 0, 0, 0);
    }

    private Busy busy(Server server) {
        try (Load readers = Load.cyclingWhenIdle(rig.tools, server, starts)) {
            double cpuBefore = Usage.cpuSeconds(server.pid());
            double readBefore = Usage.readMib(server.pid());
            readers.begin();
            double p99Millis = Live.follow(rig, server, 1).p99Millis();
            readers.signal();
            Load.Result read = readers.result();
            double cpu = Usage.cpuSeconds(server.pid()) - cpuBefore;
            double readGigabytes = (Usage.readMib(server.pid()) - readBefore) * (1 << 20) / 1e9;
            return new Busy(
                    p99Millis,
                    read.gigabytes() / read.seconds(),
                    cpu / read.gigabytes(),
                    readGigabytes / read.gigabytes());
        }
    }

    /** Writes a tail of several chunks, lets the readers churn the cache, and then reads that tail. */
    private long tailMisses(Relay relay) {
        Position tail = relay.position();
        rig.fill(TAIL_TRANSACTIONS);
        relay.awaitCaughtUp(rig.source);
        busy(relay);
        long before = misses(relay);
        DumpClient.fetch(relay.port(), Dump.from(tail));
        return misses(relay) - before;
    }

    private static long misses(Relay relay) {
        return Long.parseLong(requireNonNull(
                relay.sql().row("SHOW GLOBAL STATUS LIKE 'Relay_cache_misses'").get("Value")));
    }
}
