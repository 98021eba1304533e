package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Position;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What a gigabyte costs the server when one stream reads files that nobody else reads. */
final class Lone {
    private static final int FILES = 4;

    /** Much of the code runs once for each block, so the JIT is busy for the first 8 GB or so. */
    private static final int WARM_UP_ROUNDS = 10;

    /** Of one round. One pass takes the relay only 20 ticks of processor time. */
    private static final int PASSES = 3;

    private static final double TARGET = 0.4;
    private static final String BY_POSITION = Position.FIRST.toString();

    private Lone() {}

    static void run(Rig rig) {
        rig.writeHistory(FILES, rig.scale.transactions());
        // With so small a cache, a round gains nothing from the one before.
        Relay relay = rig.caughtUp(rig.relay(rig.source).set("cache_size", rig.tenthOfTheLog()));
        Limit limit = Limit.reading(
                rig.lab,
                rig.tools,
                rig.source.binlogNames().stream()
                        .limit(FILES)
                        .map(rig.source::binlog)
                        .toList());
        List<Cost> warmUp = new ArrayList<>();
        for (int i = 0; i < WARM_UP_ROUNDS; i++) {
            warmUp.add(read(rig, relay, BY_POSITION));
            warmUp.add(read(rig, relay, Load.BY_GTID));
        }
        List<Rounds<Cost>> rounds = rig.alternate(List.of(
                passes(() -> read(rig, relay, BY_POSITION)),
                passes(() -> read(rig, rig.source, BY_POSITION)),
                passes(() -> read(rig, relay, Load.BY_GTID)),
                passes(() -> read(rig, rig.source, Load.BY_GTID)),
                passes(() -> read(rig, limit.pid(), limit.port(), Load.Link.BARE, BY_POSITION))));
        rig.report.headline(
                Cost.compare(rig.report, "A lone reader by position", rounds.get(0), "mysqld", rounds.get(1), TARGET));
        rig.report.headline(
                Cost.compare(rig.report, "A lone reader by GTID", rounds.get(2), "mysqld", rounds.get(3), TARGET));
        Figure least = rounds.get(4).of(Cost::cpuPerGigabyte);
        rig.report.row(
                "A lone reader by position, CPU-s per GB", rounds.get(0).of(Cost::cpuPerGigabyte), "limit", least, "");
        double mean = Cost.mean(warmUp).cpuPerGigabyte();
        rig.report.row("Lone readers of a new relay, while the JIT compiles, CPU-s per GB", Figure.once(mean), "");
    }

    private static Supplier<Cost> passes(Supplier<Cost> pass) {
        return () -> Cost.mean(Stream.generate(pass).limit(PASSES).toList());
    }

    private static Cost read(Rig rig, Server server, String start) {
        return read(rig, server.pid(), server.port(), Load.Link.PLAIN, start);
    }

    private static Cost read(Rig rig, long pid, int port, Load.Link link, String start) {
        int transactions = FILES * rig.scale.transactions();
        return Cost.of(pid, Load.once(rig.tools, port, link, 1, start, transactions));
    }
}
