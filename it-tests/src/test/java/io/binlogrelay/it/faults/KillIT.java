package io.binlogrelay.it.faults;

import io.binlogrelay.it.fixture.Lab;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Incident 9: kill -9 at random moments. {@link KillSoakIT} does the same at length. */
class KillIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void nothingAcknowledgedIsLostAndNothingIsServedTwice() throws InterruptedException {
        KillRun.run(lab, 5);
    }
}
