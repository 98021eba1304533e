package io.binlogrelay.server.upstream.ingest;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import org.junit.jupiter.api.Test;

class CommitClockTest {
    private static final Instant PROBE = Instant.ofEpochSecond(1_000_000);
    private static final long SECOND = 1_000_000_000;

    private final CommitClock clock = new CommitClock(PROBE, 0);

    @Test
    void aLateTransactionKeepsItsOwnTime() {
        assertThat(clock.noLaterThan(PROBE.plusSeconds(10), 60 * SECOND)).isEqualTo(8 * SECOND);
    }

    @Test
    void aSourceClockThatGainedIsAllowedForFromThenOn() {
        assertThat(clock.noLaterThan(PROBE.plusSeconds(110), 10 * SECOND)).isEqualTo(8 * SECOND);
        assertThat(clock.noLaterThan(PROBE.plusSeconds(120), 200 * SECOND)).isEqualTo(18 * SECOND);
    }

    @Test
    void absurdTimesDoNotOverflow() {
        assertThat(clock.noLaterThan(Instant.ofEpochSecond(1L << 35), 0)).isEqualTo(-2 * SECOND);
        assertThat(clock.noLaterThan(Instant.EPOCH, 0)).isNegative();
    }
}
