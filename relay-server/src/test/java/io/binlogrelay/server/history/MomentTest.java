package io.binlogrelay.server.history;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MomentTest {
    private static final Clock BERLIN = Clock.fixed(Instant.parse("2026-03-01T14:30:00Z"), ZoneId.of("Europe/Berlin"));

    @ParameterizedTest
    @CsvSource({
        "now, 2026-03-01T14:30:00Z",
        "1h, 2026-03-01T13:30:00Z",
        "1h30m, 2026-03-01T13:00:00Z",
        "10 minutes ago, 2026-03-01T14:20:00Z",
        "1 day 2 hours AGO, 2026-02-28T12:30:00Z",
        "1.5h, 2026-03-01T13:00:00Z",
        "2026-03-01 09:30:00 -0500, 2026-03-01T14:30:00Z"
    })
    void readsATimeWithAZoneOrCountedBack(String text, Instant expected) {
        assertThat(Moment.parse(text, BERLIN)).isEqualTo(expected);
    }

    @Test
    void aTimeWithoutAZoneGetsBothReadingsForItsOwnSeason() {
        assertThatThrownBy(() -> Moment.parse("2026-07-01 14:30", BERLIN))
                .hasMessageContainingAll(
                        "'2026-07-01 14:30:00Z' for UTC", "'2026-07-01 14:30:00+02:00'", "Europe/Berlin");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"", "10", "3 months ago", "1M", "-1h", "in 1h", "99999999999999999999d", "2026-02-30 14:30Z"})
    void refusesAnythingElse(String text) {
        assertThatThrownBy(() -> Moment.parse(text, BERLIN)).isExactlyInstanceOf(IllegalArgumentException.class);
    }
}
