package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import java.util.List;

/** What an archive costs a live stream, while the bucket works and while it answers nothing. */
final class ArchiveLive {
    private static final double TARGET = 1.25;

    private final Rig rig;
    private final List<Relay> relays;

    private ArchiveLive(Rig rig, List<Relay> relays) {
        this.rig = rig;
        this.relays = relays;
    }

    static void run(Rig rig) {
        DistantBucket working = new DistantBucket(rig);
        DistantBucket silent = new DistantBucket(rig);
        Relay without = rig.relay(rig.source).launch();
        Relay shipping = working.attach(rig.relay(rig.source)).launch();
        Relay cutOff = silent.attach(rig.relay(rig.source)).launch();
        ArchiveLive part = new ArchiveLive(rig, List.of(without, shipping, cutOff));
        part.relays.forEach(Relay::awaitReady);
        part.warmUp();
        DistantBucket.awaitShipped(shipping);
        DistantBucket.awaitShipped(cutOff);
        silent.proxy.blackHole();

        // A p99 of fractions of a millisecond is noisy, so there are more rounds than elsewhere. A relay ships once
        // more
        // after its turn. In this order that never slows the one without an archive.
        List<Rounds<Live.Round>> rounds = rig.alternate(
                2 * rig.scale.rounds() - 1,
                List.of(() -> part.follow(without), () -> part.follow(shipping), () -> part.follow(cutOff)));

        DistantBucket.awaitShipped(shipping);
        if (DistantBucket.lagBytes(cutOff) == 0) {
            throw rig.lab.failure(cutOff.name() + " has shipped through the black hole");
        }
        part.report("A live stream while archiving", rounds.get(1), rounds.get(0));
        part.report("A live stream while the bucket is a black hole", rounds.get(2), rounds.get(0));
    }

    /** All at once. */
    private void warmUp() {
        int commits = rig.scale.warmUpCommits();
        try (Load second = Load.live(rig.tools, relays.get(1), rig.source.position(), 1, commits);
                Load third = Load.live(rig.tools, relays.get(2), rig.source.position(), 1, commits)) {
            second.begin();
            third.begin();
            Live.warmUp(rig, relays.get(0));
            second.result();
            third.result();
        }
    }

    /** The other relays stop pulling. A round is longer than the archive's interval, so each holds an upload. */
    private Live.Round follow(Relay relay) {
        relays.stream().filter(other -> !other.equals(relay)).forEach(other -> other.exec("STOP REPLICA"));
        return Live.followFor(rig, Live.through(rig, List.of(relay), 1), rig.scale.liveCommits() * 3 / 2);
    }

    private void report(String work, Rounds<Live.Round> with, Rounds<Live.Round> without) {
        String peer = "no archive";
        rig.report.row(work + ", p50 ms", with.of(Live.Round::p50Millis), peer, without.of(Live.Round::p50Millis), "");
        rig.report.rowAtMost(
                work + ", p99 ms", with.of(Live.Round::p99Millis), peer, without.of(Live.Round::p99Millis), TARGET);
    }
}
