package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.DumpClient;
import java.util.List;
import java.util.Random;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/** Whether start-up, heap and GTID lookup stay flat in a store with ten times the files and bytes. */
final class Growth {
    private static final int LOOKUPS = 200;
    private static final double FLAT = 1.25;

    private record Round(double startSeconds, double startReadMib, double lookupMillis, double heapMib) {}

    private final Rig rig;
    private final String uuid;
    private final int transactionsPerFile;
    private final Random random = new Random(1);

    private Growth(Rig rig) {
        this.rig = rig;
        uuid = rig.source.uuid();
        transactionsPerFile = rig.scale.transactions() / 400;
    }

    static void run(Rig rig) {
        Growth part = new Growth(rig);
        int many = rig.scale.files();
        int few = many / 10;
        Relay small = part.storeWithMore(few);
        Relay large = part.storeWithMore(many - few);
        // With the source gone, each keeps its size and serves from its own files.
        rig.source.kill();
        List<Rounds<Round>> rounds =
                rig.alternate(List.of(() -> part.measure(large, many), () -> part.measure(small, few)));
        String work = "%,d files, ".formatted(many);
        String peer = "%,d files".formatted(few);

        Figure start = rounds.get(0).of(Round::startSeconds);
        rig.report.row(
                work + "s from launch to first transaction",
                start,
                peer,
                rounds.get(1).of(Round::startSeconds),
                Report.verdict("under 1.5", start.median() < 1.5));
        part.compare(work + "MiB read until then", rounds, peer, Round::startReadMib);
        part.compare(work + "GTID lookup p50 ms", rounds, peer, Round::lookupMillis);
        part.compare(work + "live heap MiB", rounds, peer, Round::heapMib);
    }

    private void compare(String measure, List<Rounds<Round>> rounds, String peer, ToDoubleFunction<Round> of) {
        Figure large = rounds.get(0).of(of);
        Figure small = rounds.get(1).of(of);
        rig.report.row(measure, large, peer, small, Report.ratioAtMost(FLAT, large, small));
    }

    /** The cache is smaller than either store, so that both fill it. */
    private Relay storeWithMore(int files) {
        rig.fillFiles(files, transactionsPerFile);
        Relay relay = rig.caughtUp(rig.relay(rig.source).set("cache_size", "4MiB"));
        relay.stop();
        return relay;
    }

    private Round measure(Relay relay, int files) {
        Launch launch = Launch.of(rig.lab, relay, uuid, randomGtid(files));
        double[] millis = IntStream.range(0, LOOKUPS)
                .mapToDouble(i -> lookUp(relay, files))
                .sorted()
                .toArray();
        Round round =
                new Round(launch.seconds(), launch.readMib(), millis[LOOKUPS / 2], Usage.liveHeapMib(relay.pid()));
        relay.stop();
        return round;
    }

    private int randomGtid(int files) {
        return 1 + random.nextInt(files * transactionsPerFile - 1);
    }

    /** Milliseconds from the request for a random GTID to its arrival. */
    private double lookUp(Relay relay, int files) {
        try (DumpClient client = DumpClient.connect(relay.port())) {
            long began = System.nanoTime();
            Launch.readNext(rig.lab, client, uuid, randomGtid(files));
            return (System.nanoTime() - began) / 1e6;
        }
    }
}
