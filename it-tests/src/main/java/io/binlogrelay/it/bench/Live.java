package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Unchecked;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/** Streams that wait at the end of the log: how late a commit reaches them, and what they cost. */
final class Live {
    static final int COMMITS_PER_SECOND = 200;

    private static final int CROWD_COMMITS_PER_SECOND = 10;
    private static final int MAX_HOPS = 3;
    private static final int SETTLE_MILLIS = 1000;

    /** The CPU figures are shares of one core. */
    record Round(double p50Millis, double p99Millis, double sourceCpu, double serverCpu, double residentMib) {}

    private record Sender(long pid, int port, Load.Link link) {
        static Sender of(Server server) {
            return new Sender(server.pid(), server.port(), Load.Link.PLAIN);
        }
    }

    private Live() {}

    static void hops(Rig rig) {
        List<Relay> chain = new ArrayList<>();
        Server end = rig.source;
        while (chain.size() < MAX_HOPS) {
            end = rig.caughtUp(rig.relay(end));
            chain.add((Relay) end);
        }
        warmUp(rig, end);
        List<Supplier<Round>> contenders = new ArrayList<>();
        for (int hops = 0; hops <= MAX_HOPS; hops++) {
            int length = hops;
            // The longer chains give only a median, which needs fewer commits.
            int commits = rig.scale.liveCommits() / (hops > 1 ? 4 : 1);
            contenders.add(() -> follow(rig, Sender.of(through(rig, chain, length)), 1, commits, COMMITS_PER_SECOND));
        }
        contenders.add(limit(rig, chain, 1));
        List<Rounds<Round>> rounds = rig.alternate(contenders);
        Rounds<Round> mysqld = rounds.get(0);
        Rounds<Round> relay = rounds.get(1);
        Figure direct = mysqld.of(Round::p50Millis);
        String work = "One live stream, ";
        rig.report.headline(rig.report.rowAtMost(work + "p50 ms", relay.of(Round::p50Millis), "mysqld", direct, 2));
        rig.report.headline(rig.report.rowAtMost(
                work + "p99 ms", relay.of(Round::p99Millis), "mysqld", mysqld.of(Round::p99Millis), 2));
        compareWithLimit(rig, work, relay, rounds.get(MAX_HOPS + 1));
        for (int hops = 2; hops <= MAX_HOPS; hops++) {
            String measure = "One live stream through %d relays, p50 ms".formatted(hops);
            rig.report.row(measure, rounds.get(hops).of(Round::p50Millis), "mysqld", direct, "");
        }
    }

    /** The same hop through limit.c, which only copies bytes. */
    private static Supplier<Round> limit(Rig rig, List<Relay> chain, int streams) {
        Limit limit = Limit.forwarding(rig.lab, rig.tools, rig.source);
        Sender sender = new Sender(limit.pid(), limit.port(), Load.Link.FORWARDED);
        return () -> {
            through(rig, chain, 0);
            return follow(rig, sender, streams, rig.scale.liveCommits(), COMMITS_PER_SECOND);
        };
    }

    private static void compareWithLimit(Rig rig, String work, Rounds<Round> relay, Rounds<Round> limit) {
        rig.report.row(work + "p50 ms", relay.of(Round::p50Millis), "limit", limit.of(Round::p50Millis), "");
        rig.report.row(work + "p99 ms", relay.of(Round::p99Millis), "limit", limit.of(Round::p99Millis), "");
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
                () -> follow(
                        rig, Sender.of(through(rig, chain, 0)), 1, rig.scale.liveCommits() / 2, COMMITS_PER_SECOND),
                limit(rig, chain, streams)));
        Rounds<Round> relay = rounds.get(0);
        Rounds<Round> mysqld = rounds.get(1);
        String work = "%,d live streams, ".formatted(streams);

        rig.report.row(work + "p50 ms", relay.of(Round::p50Millis), "mysqld", mysqld.of(Round::p50Millis), "");
        Figure p99 = relay.of(Round::p99Millis);
        Figure theirP99 = mysqld.of(Round::p99Millis);
        rig.report.headline(rig.report.rowAtMost(work + "p99 ms", p99, "mysqld", theirP99, 1.0 / 3));
        compareWithLimit(rig, work, relay, rounds.get(3));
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
        int history = 3 * rig.scale.transactions();
        rig.writeHistory(1, history);
        Relay relay = rig.caughtUp(rig.relay(rig.source));
        // Streams that share the log fill the cache, as in a relay that has been running for a while.
        try (Load load = Load.once(rig.tools, relay.port(), Load.Link.PLAIN, 4, Load.BY_GTID, history)) {
            load.begin();
            load.result();
        }
        Rounds<Round> rounds = rig.<Round>alternate(
                        List.of(() -> follow(rig, Sender.of(relay), streams, commits, CROWD_COMMITS_PER_SECOND)))
                .get(0);
        String work = "%,d live streams, ".formatted(streams);
        Figure peak = Figure.once(Usage.peakResidentMib(relay.pid()));
        rig.report.row(work + "peak resident MiB", peak, Report.below(1024, peak));
        rig.report.row(work + "p99 ms", rounds.of(Round::p99Millis), "");
        rig.report.row(work + "server's cores", rounds.of(Round::serverCpu), "");
    }

    static void warmUp(Rig rig, Server server) {
        follow(rig, Sender.of(server), 1, rig.scale.warmUpCommits(), 5000);
        Unchecked.run(() -> Thread.sleep(SETTLE_MILLIS));
    }

    static Round follow(Rig rig, Server server, int streams) {
        return follow(rig, Sender.of(server), streams, rig.scale.liveCommits(), COMMITS_PER_SECOND);
    }

    /** One stream. */
    static Round followFor(Rig rig, Server server, int commits) {
        return follow(rig, Sender.of(server), 1, commits, COMMITS_PER_SECOND);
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

    private static Round follow(Rig rig, Sender server, int streams, int commits, int perSecond) {
        Round round;
        long dumpsBefore = rig.source.dumpThreads();
        try (Load load = Load.live(rig.tools, server.port(), server.link(), rig.source.position(), streams, commits)) {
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
