package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Unchecked;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Streams that wait at the end of the log: how late a commit reaches them, and what they cost. */
final class Live {
    private static final int COMMITS_PER_SECOND = 200;
    private static final int CROWD_COMMITS_PER_SECOND = 10;
    private static final int MAX_HOPS = 3;
    private static final int SETTLE_MILLIS = 1000;

    /** The CPU figures are shares of one core. */
    record Round(double p50Millis, double p99Millis, double sourceCpu, double serverCpu, double residentMib) {}

    private Live() {}

    static void hops(Rig rig) {
        List<Relay> chain = new ArrayList<>();
        Server end = rig.source;
        while (chain.size() < MAX_HOPS) {
            end = rig.caughtUp(rig.relay(end));
            chain.add((Relay) end);
        }
        warmUp(rig, end);
        List<Rounds<Round>> byHops = rig.alternate(IntStream.rangeClosed(0, MAX_HOPS)
                .<Supplier<Round>>mapToObj(hops -> () -> follow(rig, through(rig, chain, hops), 1))
                .toList());
        Figure direct = byHops.get(0).of(Round::p50Millis);
        for (int hops = 1; hops <= MAX_HOPS; hops++) {
            Figure relayed = byHops.get(hops).of(Round::p50Millis);
            String target =
                    hops > 1 ? "" : Report.verdict("at most 0.3 more", relayed.median() - direct.median() <= 0.3);
            String measure = "One live stream through %d relay%s, p50 ms".formatted(hops, hops > 1 ? "s" : "");
            rig.report.row(measure, relayed, "mysqld", direct, target);
        }
        rig.report.row(
                "One live stream through 1 relay, p99 ms",
                byHops.get(1).of(Round::p99Millis),
                "mysqld",
                byHops.get(0).of(Round::p99Millis),
                "");
    }

    static void fanOut(Rig rig) {
        int streams = rig.scale.fanOut();
        List<Relay> chain = List.of(rig.caughtUp(rig.relay(rig.source)));
        warmUp(rig, chain.get(0));
        double relayIdleMib = Usage.residentMib(chain.get(0).pid());
        double sourceIdleMib = Usage.residentMib(rig.source.pid());
        follow(rig, chain.get(0), streams);
        List<Rounds<Round>> rounds = rig.alternate(List.of(
                () -> follow(rig, through(rig, chain, 1), streams),
                () -> follow(rig, through(rig, chain, 0), streams),
                () -> follow(rig, through(rig, chain, 0), 1)));
        Rounds<Round> relay = rounds.get(0);
        Rounds<Round> mysqld = rounds.get(1);
        String work = "%,d live streams, ".formatted(streams);

        rig.report.row(work + "p50 ms", relay.of(Round::p50Millis), "mysqld", mysqld.of(Round::p50Millis), "");
        Figure p99 = relay.of(Round::p99Millis);
        Figure theirP99 = mysqld.of(Round::p99Millis);
        rig.report.row(work + "p99 ms", p99, "mysqld", theirP99, Report.ratioAtMost(0.5, p99, theirP99));
        Figure kib = relay.of(round -> (round.residentMib() - relayIdleMib) * 1024 / streams);
        Figure theirKib = mysqld.of(round -> (round.residentMib() - sourceIdleMib) * 1024 / streams);
        rig.report.row(work + "resident KiB each", kib, "mysqld", theirKib, Report.below(32, kib));
        rig.report.row(work + "server's cores", relay.of(Round::serverCpu), "mysqld", mysqld.of(Round::serverCpu), "");
        Figure sourceCpu = relay.of(Round::sourceCpu);
        Figure withOne = rounds.get(2).of(Round::sourceCpu);
        rig.report.row(
                work + "source's cores",
                sourceCpu,
                "with one stream",
                withOne,
                Report.ratioAtMost(1.25, sourceCpu, withOne));
        rig.report.row(work + "live heap KiB each", Figure.once(heapKibEach(rig, through(rig, chain, 1), streams)), "");
    }

    /** The resident set also grows by garbage that has not been collected yet. This leaves that out. */
    private static double heapKibEach(Rig rig, Server relay, int streams) {
        double idleMib = Usage.liveHeapMib(relay.pid());
        try (Load load = Load.live(rig.tools, relay, rig.source.position(), streams, 1)) {
            load.begin();
            rig.fill(1);
            load.result();
            return (Usage.liveHeapMib(relay.pid()) - idleMib) * 1024 / streams;
        }
    }

    static void crowd(Rig rig) {
        int streams = rig.scale.crowd();
        int commits = rig.scale.liveCommits() * CROWD_COMMITS_PER_SECOND / COMMITS_PER_SECOND;
        Relay relay = rig.caughtUp(rig.relay(rig.source));
        // With a full cache, as in a relay that has been running for a while.
        int history = 3 * rig.scale.transactions();
        rig.fill(history);
        relay.awaitCaughtUp(rig.source);
        try (Load load = Load.once(rig.tools, relay.port(), Load.Link.PLAIN, 1, Load.BY_GTID, history)) {
            load.begin();
            load.result();
        }
        Rounds<Round> rounds = rig.<Round>alternate(
                        List.of(() -> follow(rig, relay, streams, commits, CROWD_COMMITS_PER_SECOND)))
                .get(0);
        String work = "%,d live streams, ".formatted(streams);
        Figure peak = Figure.once(Usage.peakResidentMib(relay.pid()));
        rig.report.row(work + "peak resident MiB", peak, Report.below(1024, peak));
        rig.report.row(work + "p99 ms", rounds.of(Round::p99Millis), "");
        rig.report.row(work + "server's cores", rounds.of(Round::serverCpu), "");
    }

    static void warmUp(Rig rig, Server server) {
        follow(rig, server, 1, rig.scale.warmUpCommits(), 5000);
        Unchecked.run(() -> Thread.sleep(SETTLE_MILLIS));
    }

    static Round follow(Rig rig, Server server, int streams) {
        return follow(rig, server, streams, rig.scale.liveCommits(), COMMITS_PER_SECOND);
    }

    /** Returns the server that many hops from the source. The relays behind it stop pulling, so they cost nothing. */
    static Server through(Rig rig, List<Relay> chain, int hops) {
        chain.subList(hops, chain.size()).forEach(relay -> relay.exec("STOP REPLICA"));
        for (Relay relay : chain.subList(0, hops)) {
            relay.exec("START REPLICA");
            rig.fill(1);
            relay.awaitCaughtUp(rig.source);
        }
        return hops == 0 ? rig.source : chain.get(hops - 1);
    }

    private static Round follow(Rig rig, Server server, int streams, int commits, int perSecond) {
        Round round;
        long dumpsBefore = rig.source.dumpThreads();
        try (Load load = Load.live(rig.tools, server, rig.source.position(), streams, commits)) {
            load.begin();
            double sourceCpu = Usage.cpuSeconds(rig.source.pid());
            double serverCpu = Usage.cpuSeconds(server.pid());
            long began = System.nanoTime();
            rig.commit(commits, perSecond);
            Load.Result result = load.result();
            double seconds = (System.nanoTime() - began) / 1e9;
            round = new Round(
                    result.p50Millis(),
                    result.p99Millis(),
                    (Usage.cpuSeconds(rig.source.pid()) - sourceCpu) / seconds,
                    (Usage.cpuSeconds(server.pid()) - serverCpu) / seconds,
                    Usage.residentMib(server.pid()));
        }
        // mysqld notices a closed stream only when it writes to it.
        rig.lab.await("the source to drop closed streams", () -> {
            rig.fill(1);
            return rig.source.dumpThreads() <= dumpsBefore;
        });
        return round;
    }
}
