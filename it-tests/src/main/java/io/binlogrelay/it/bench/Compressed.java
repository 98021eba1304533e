package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** What clients of the compressed protocol cost the server, and what hundreds of them do to a login. */
final class Compressed {
    private static final int FILES = 10;
    private static final int STREAMS = 32;
    private static final int WARM_UP_PASSES = 12;
    private static final int PLAIN_PER_WARM_UP_PASS = 9;

    /** One pass takes zstd a fifth of a second, of which one compilation or one stall of the machine would be half. */
    private static final int ZSTD_PASSES_PER_ROUND = 8;

    private static final int LOGIN_PAUSE_MILLIS = 10;
    private static final int MIN_LOGINS = 5;
    private static final List<Load.Link> CODECS = List.of(Load.Link.ZSTD, Load.Link.ZLIB);

    private final Rig rig;
    private final int transactionsPerFile;
    private Position fresh = Position.FIRST;

    private Compressed(Rig rig) {
        this.rig = rig;
        transactionsPerFile = rig.scale.transactions() / 20;
    }

    static void run(Rig rig) {
        Compressed part = new Compressed(rig);
        rig.writeHistory(FILES, part.transactionsPerFile);
        // With so small a cache, a round gains nothing from the one before.
        Relay forgetful = rig.relay(rig.source).set("cache_size", "1MiB").launch();
        Relay relay = rig.caughtUp(rig.relay(rig.source));
        forgetful.awaitCaughtUp(rig.source);
        part.lone(forgetful);
        forgetful.stop();
        part.logins(relay);
        part.together(relay);
    }

    private void lone(Relay relay) {
        // Until the JIT is done, it costs more than the serving.
        for (int i = 0; i < WARM_UP_PASSES; i++) {
            // The code that runs once for each block needs gigabytes, which plain streams bring sooner.
            for (int k = 0; k < PLAIN_PER_WARM_UP_PASS; k++) {
                read(relay, Load.Link.PLAIN, 1, Position.FIRST, FILES * transactionsPerFile);
            }
            readAlone(relay, Load.Link.ZSTD);
        }
        readAlone(relay, Load.Link.ZLIB);
        List<Supplier<Cost>> contenders = new ArrayList<>();
        for (Load.Link codec : CODECS) {
            contenders.add(() -> loneRound(relay, codec));
            contenders.add(() -> loneRound(rig.source, codec));
        }
        List<Rounds<Cost>> rounds = rig.alternate(contenders);
        for (int i = 0; i < CODECS.size(); i++) {
            String work = "A lone %s reader".formatted(name(CODECS.get(i)));
            compare(work, rounds.get(2 * i), rounds.get(2 * i + 1));
        }
    }

    private Cost loneRound(Server server, Load.Link codec) {
        int passes = codec == Load.Link.ZSTD ? ZSTD_PASSES_PER_ROUND : 1;
        return Cost.mean(
                Stream.generate(() -> readAlone(server, codec)).limit(passes).toList());
    }

    private Cost readAlone(Server server, Load.Link codec) {
        return read(server, codec, 1, Position.FIRST, FILES * transactionsPerFile);
    }

    /** Each round reads new transactions, so that the relay has to compress them once. */
    private void together(Relay relay) {
        List<Supplier<Cost>> contenders = new ArrayList<>();
        for (Load.Link codec : CODECS) {
            contenders.add(() -> {
                if (codec == CODECS.get(0)) {
                    commitAfresh(relay);
                }
                return read(relay, codec, STREAMS, fresh, transactionsPerFile);
            });
            contenders.add(() -> read(rig.source, codec, STREAMS, fresh, transactionsPerFile));
        }
        List<Rounds<Cost>> rounds = rig.alternate(contenders);
        compare("32 zstd streams", rounds.get(0), rounds.get(1));
        compare("32 zlib streams", rounds.get(2), rounds.get(3));
    }

    private void commitAfresh(Relay relay) {
        fresh = rig.source.position();
        rig.fillFiles(1, transactionsPerFile);
        relay.awaitCaughtUp(rig.source);
    }

    private Cost read(Server server, Load.Link codec, int streams, Position start, int transactions) {
        return Cost.of(
                server.pid(), Load.once(rig.tools, server.port(), codec, streams, start.toString(), transactions));
    }

    private void compare(String work, Rounds<Cost> relay, Rounds<Cost> mysqld) {
        Cost.compare(rig.report, work, relay, "mysqld", mysqld, 1);
        rig.report.row(
                work + ", % of the bytes on the wire",
                relay.of(Cost::wirePercent),
                "mysqld",
                mysqld.of(Cost::wirePercent),
                "");
    }

    private void logins(Relay relay) {
        // These warm the relay up.
        loginMillisBeside(relay, Load.Link.PLAIN);
        loginMillisBeside(relay, Load.Link.ZSTD);
        List<Supplier<Double>> contenders = List.of(
                () -> loginMillis(relay),
                () -> loginMillisBeside(relay, Load.Link.PLAIN),
                () -> loginMillisBeside(relay, Load.Link.ZSTD),
                () -> loginMillisBeside(relay, Load.Link.ZLIB),
                () -> loginMillisBeside(relay, Load.Link.ZLIB_UNSHARED),
                () -> loginMillisBeside(rig.source, Load.Link.ZSTD));
        List<Figure> millis = rig.alternate(contenders).stream()
                .map(rounds -> rounds.of(each -> each))
                .toList();
        Figure plain = millis.get(1);
        String work = "A login beside " + clients() + " %s clients that catch up, p50 ms";
        rig.report.row(work.formatted("plain"), plain, "idle", millis.get(0), "");
        for (int i = 0; i < CODECS.size(); i++) {
            Figure ours = millis.get(2 + i);
            rig.report.row(
                    work.formatted(name(CODECS.get(i))), ours, "plain ones", plain, Report.ratioAtMost(2, ours, plain));
        }
        rig.report.rowAtMost(work.formatted("unshared zlib"), millis.get(4), "plain ones", plain, 2);
        rig.report.rowAtMost(work.formatted("zstd"), millis.get(2), "mysqld", millis.get(5), 1);
    }

    private int clients() {
        return rig.scale.fanOut() * 3 / 10;
    }

    private double loginMillisBeside(Server server, Load.Link link) {
        double millis;
        long dumpsBefore = rig.source.dumpThreads();
        try (Load load = Load.cycling(rig.tools, server, link, clients(), History.starts(FILES))) {
            load.begin();
            millis = loginMillis(server);
            load.signal();
            load.result();
        }
        rig.lab.await("the source to drop closed streams", () -> rig.source.dumpThreads() <= dumpsBefore);
        return millis;
    }

    private double loginMillis(Server server) {
        List<Double> millis = new ArrayList<>();
        long end = System.nanoTime() + rig.scale.liveRound().toNanos() / 4;
        while (millis.size() < MIN_LOGINS || System.nanoTime() - end < 0) {
            long began = System.nanoTime();
            DumpClient.connect(server.port()).close();
            millis.add((System.nanoTime() - began) / 1e6);
            Unchecked.run(() -> Thread.sleep(LOGIN_PAUSE_MILLIS));
        }
        return new Rounds<>(millis).of(each -> each).median();
    }

    private static String name(Load.Link codec) {
        return codec.name().toLowerCase(Locale.ROOT);
    }
}
