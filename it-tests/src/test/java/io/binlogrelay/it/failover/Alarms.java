package io.binlogrelay.it.failover;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;

/** What monitoring sees of a relay. */
final class Alarms {
    static final String HOLDS_COMMITS = "may_hold_commits";
    static final String SOURCE_IS_BEHIND = "source_is_behind";

    private Alarms() {}

    /** Waits for the metric, and then expects the same of the JSON and of the status command. */
    static void awaitRaised(Relay relay, String alarm) {
        relay.lab().await(alarm, () -> isRaised(relay, alarm));
        Program.Result status =
                relay.cli("status", "--json", "--config", relay.writeConfig().toString());
        assertThat(status.out()).containsPattern("\"" + alarm + "\": ?true");
        assertThat(status.exitCode()).isEqualTo(1);
    }

    static void awaitCleared(Relay relay, String alarm) {
        relay.lab().await("no more " + alarm, () -> shows(relay, alarm, 0));
    }

    static boolean isRaised(Relay relay, String alarm) {
        return shows(relay, alarm, 1);
    }

    private static boolean shows(Relay relay, String alarm, int value) {
        return relay.http("/metrics").body().contains("\nbinlog_relay_syncer_" + alarm + " " + value);
    }
}
