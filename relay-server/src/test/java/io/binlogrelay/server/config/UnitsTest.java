package io.binlogrelay.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class UnitsTest {
    @ParameterizedTest
    @CsvSource({
        "100GB, 100000000000",
        "100 GiB, 107374182400",
        "100\u00a0gib, 107374182400",
        "100G, 107374182400",
        "1.5 TB, 1500000000000",
        "512B, 512"
    })
    void readsSizes(String text, long bytes) {
        assertThat(Units.parseSize(text)).isEqualTo(bytes);
    }

    @ParameterizedTest
    @ValueSource(strings = {"100", "1,5GB", "1.000GB", "-1GB", "GB", "10%", "1 Gbit", "999999999999TiB", ""})
    void refusesSizesThatAreUnclearOrTooLarge(String text) {
        assertThatThrownBy(() -> Units.parseSize(text)).hasMessageStartingWith("must be");
    }

    @ParameterizedTest
    @CsvSource({"250ms, PT0.25S", "0.5s, PT0.5S", "10 min, PT10M", "24H, PT24H", "7 days, P7D", "2w, P14D", "0s, PT0S"})
    void readsDurations(String text, Duration duration) {
        assertThat(Units.parseDuration(text)).isEqualTo(duration);
    }

    @Test
    void refusesToChooseBetweenMinutesAndMonths() {
        assertThatThrownBy(() -> Units.parseDuration("3M")).hasMessageContaining("minutes or months");
    }

    @Test
    void formatsForPeople() {
        assertThat(LongStream.of(0, 1023, 1536, 5L << 30).mapToObj(Units::formatSize))
                .containsExactly("0 B", "1023 B", "1.5 KiB", "5.0 GiB");
        assertThat(LongStream.of(0, 250, 61_000, 7_200_000, 90_000_000)
                        .mapToObj(Duration::ofMillis)
                        .map(Units::formatDuration))
                .containsExactly("0s", "250ms", "1m 1s", "2h", "1d 1h");
    }
}
