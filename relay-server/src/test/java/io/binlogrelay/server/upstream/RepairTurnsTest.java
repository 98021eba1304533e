package io.binlogrelay.server.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RepairTurnsTest {
    private final RepairTurns turns = new RepairTurns(Duration.ofSeconds(10));

    @Test
    void thePauseStaysShortWhileEachTurnMendsAFileAndTheNextIsFound() {

        for (int repairs = 0; repairs < 5; repairs++) {
            assertThat(turns.request(1, repairs, Duration.ofSeconds(10))).isTrue();
        }
    }

    @Test
    void aTurnGoesToOneSessionAndOnlyWhileAFileIsDamaged() {
        assertThat(turns.request(0, 0, Duration.ofHours(1))).isFalse();
        assertThat(turns.take()).isFalse();

        assertThat(turns.request(1, 0, Duration.ofHours(1))).isTrue();
        assertThat(List.of(turns.take(), turns.take())).containsExactly(true, false);
    }

    @Test
    void theStreamGetsLongerBetweenTurnsThatMendNothing() {
        assertThat(IntStream.of(2, 2, 2, 2, 2, 2, 2, 2, 1, 1).map(this::secondsUntilTurn))
                .containsExactly(10, 20, 40, 80, 160, 320, 600, 600, 10, 20);

        turns.reset();
        assertThat(secondsUntilTurn(1)).isEqualTo(10);
    }

    private int secondsUntilTurn(int damaged) {
        return IntStream.range(0, 3600)
                .filter(seconds -> turns.request(damaged, 0, Duration.ofSeconds(seconds)))
                .findFirst()
                .orElseThrow();
    }
}
