package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import java.util.List;
import java.util.stream.Stream;

/** The memory of a lightly loaded relay, with the default settings. Each round is a relay, and they run side by side. */
final class Footprint {
    private static final int STREAMS = 10;
    private static final int SCRAPES = 4;
    private static final int TARGET_MIB = 110;

    private Footprint() {}

    static void run(Rig rig) {
        List<Relay> relays = Stream.generate(
                        () -> rig.caughtUp(rig.relay(rig.source).unset("source.ssl_mode")))
                .limit(rig.scale.rounds())
                .toList();
        int commits = rig.scale.liveCommits();
        List<Load> loads = relays.stream()
                .map(relay -> Load.live(rig.tools, relay, rig.source.position(), STREAMS, SCRAPES * commits))
                .toList();
        try {
            loads.forEach(Load::begin);
            for (int i = 0; i < SCRAPES; i++) {
                relays.forEach(relay -> relay.http("/metrics"));
                rig.commit(commits, Live.COMMITS_PER_SECOND);
            }
            loads.forEach(Load::result);
        } finally {
            loads.forEach(Load::close);
        }
        Rounds<Relay> rounds = new Rounds<>(relays);
        Figure resident = rounds.of(relay -> Usage.residentMib(relay.pid()));
        rig.report.row(STREAMS + " live streams, resident MiB", resident, Report.below(TARGET_MIB, resident));
        rig.report.row(
                "Of that, MiB that no other relay on the machine shares",
                rounds.of(relay -> Usage.anonymousMib(relay.pid())),
                "");
    }
}
