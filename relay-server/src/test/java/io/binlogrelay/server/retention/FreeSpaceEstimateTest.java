package io.binlogrelay.server.retention;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class FreeSpaceEstimateTest {
    private static final Instant NOW = Instant.parse("2026-03-10T00:00:00Z");

    private final FreeSpaceEstimate space = new FreeSpaceEstimate();

    @Test
    void spaceThatComesBackLateIsCountedOnce() {
        assertThat(space.expected(900, NOW)).isEqualTo(900);
        space.removed(200, NOW);

        assertThat(space.expected(890, NOW.plusSeconds(1))).isEqualTo(1090);
        assertThat(space.expected(1090, NOW.plusSeconds(5))).isEqualTo(1090);
    }

    @Test
    void aFileSystemWithoutLimitNeverLooksFull() {
        space.expected(Long.MAX_VALUE, NOW);
        space.removed(200, NOW);
        assertThat(space.expected(Long.MAX_VALUE, NOW.plusSeconds(1))).isEqualTo(Long.MAX_VALUE);
    }

    @Test
    void spaceThatNeverComesBackIsGivenUp() {
        space.expected(900, NOW);
        space.removed(200, NOW);
        space.removed(200, NOW.plusSeconds(10));

        assertThat(space.expected(900, NOW.plus(FreeSpaceEstimate.RELEASE_TIME)))
                .isEqualTo(900);
    }
}
