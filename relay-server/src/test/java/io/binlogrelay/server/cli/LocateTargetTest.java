package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LocateTargetTest {
    private static final String SERVER = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

    @ParameterizedTest
    @ValueSource(
            strings = {
                "2026-03-01T14:30:00Z",
                "2026-03-01 14:30Z",
                " 2026-03-01 14:30:00.000000 UTC",
                "2026-03-01 15:30:00+01:00",
                "2026-03-01 09:30:00 -0500"
            })
    void readsATimeInAnyZone(String text) {
        assertThat(LocateTarget.parse(text)).isEqualTo(new LocateTarget.Time(Instant.parse("2026-03-01T14:30:00Z")));
    }

    @ParameterizedTest
    @ValueSource(strings = {"2026-03-01 14:30:00", "2026-03-01", "2026-02-30 14:30:00Z"})
    void refusesATimeThatIsIncompleteOrImpossible(String text) {
        assertThatThrownBy(() -> LocateTarget.parse(text)).hasMessageContaining("and a zone");
    }

    @Test
    void readsOneGtidInAnyCase() {
        LocateTarget moment = LocateTarget.parse(SERVER.toUpperCase(Locale.ROOT) + ":Batch:23");

        assertThat(((LocateTarget.Transaction) moment).gtid()).hasToString(SERVER + ":batch:23");
    }

    @ParameterizedTest
    @ValueSource(strings = {SERVER, SERVER + ":1-5", SERVER + ":0", "01/03/2026", ""})
    void refusesAnythingElse(String text) {
        assertThatThrownBy(() -> LocateTarget.parse(text)).hasMessageStartingWith("Give one GTID");
    }
}
