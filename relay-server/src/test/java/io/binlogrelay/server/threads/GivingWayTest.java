package io.binlogrelay.server.threads;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class GivingWayTest {
    private static final int TURNS = 50_000;
    private static final long TURN_NANOS = 200_000;

    /** Close to where the ticker's values wrap round. */
    private long now = Long.MAX_VALUE - 1_000_000;

    private long absenceNanos;
    private long absentNanos;
    private int yields;

    private final GivingWay givingWay = new GivingWay(() -> now, () -> {
        yields++;
        absentNanos += absenceNanos;
        now += absenceNanos;
    });

    @Test
    void givesWayAfterEachTurnWhileOthersNeedLittle() {
        takeTurns(10_000);

        assertThat(yields).isEqualTo(TURNS);
    }

    @Test
    void losesOnlyAQuarterOfItsTimeToAProgramThatWantsTheWholeCore() {
        now += Duration.ofDays(1).toNanos(); // A long rest must not earn more than a moment's credit.
        long began = now;

        takeTurns(4_000_000);

        assertThat((double) absentNanos / (now - began)).isBetween(0.24, 0.26);
    }

    private void takeTurns(long eachAbsenceNanos) {
        absenceNanos = eachAbsenceNanos;
        for (int turn = 0; turn < TURNS; turn++) {
            now += TURN_NANOS;
            givingWay.giveWay();
        }
    }
}
