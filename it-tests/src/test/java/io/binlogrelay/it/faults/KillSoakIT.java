package io.binlogrelay.it.faults;

import io.binlogrelay.it.fixture.Lab;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** {@code -Dit.kills=N} sets the count. */
@Tag("soak")
class KillSoakIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    @Timeout(value = 12, unit = TimeUnit.HOURS)
    void nothingAcknowledgedIsLostAndNothingIsServedTwice() throws InterruptedException {
        KillRun.run(lab, Integer.getInteger("it.kills", 200));
    }
}
