package io.binlogrelay.server.summary;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LeisureTest {
    private static final long MILLISECOND = 1_000_000;

    private long now;
    private long slept;
    private long storeBytes;
    private long bytesPerMillisecond;
    private boolean watched;
    private boolean stopping;
    private final Leisure leisure = new Leisure(() -> storeBytes, () -> watched, () -> stopping, () -> now, nanos -> {
        slept += nanos;
        pass(nanos);
    });

    @ParameterizedTest
    @CsvSource({"0, 24, 26", "50000, 24, 26", "500000, 0, 1"})
    void worksAQuarterOfTheTimeUnlessTheStoreGrowsFast(long growth, long leastPercent, long mostPercent) {
        bytesPerMillisecond = growth;
        work(20_000);
        assertThat(100 * (now - slept) / now).isBetween(leastPercent, mostPercent);
    }

    @Test
    void endsTheWorkWhenTheRelayStops() {
        stopping = true;
        assertThatThrownBy(() -> work(10)).isInstanceOf(CancellationException.class);
    }

    @Test
    void goesOnDuringAFloodWhileSomebodyLooks() {
        bytesPerMillisecond = 500_000;
        watched = true;
        work(20_000);
        assertThat(100 * (now - slept) / now).isBetween(24L, 26L);
    }

    private void work(int milliseconds) {
        leisure.begin();
        for (int i = 0; i < milliseconds; i++) {
            pass(MILLISECOND);
            leisure.reached(null, 0);
        }
    }

    private void pass(long nanos) {
        now += nanos;
        storeBytes += nanos / MILLISECOND * bytesPerMillisecond;
    }
}
