package io.binlogrelay.server.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.Endpoint;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.Test;

class TlsFailuresTest {
    private static final Endpoint SERVER = new Endpoint("db1", 3306);
    private static final long PAUSE = TimeUnit.SECONDS.toNanos(1);
    private static final IOException EXPIRED = new IOException("TLS failed", new SSLException("expired"));

    private final TlsFailures failures = new TlsFailures();

    @Test
    void aStreakSlowsTheAttemptsAtThatServerUntilOneSucceeds() {
        for (int i = 0; i < TlsFailures.FREE_TRIES; i++) {
            assertThat(failures.reasonToWait(SERVER, 0)).isNull();
            failures.record(SERVER, EXPIRED, 0);
        }
        IOException waiting = failures.reasonToWait(SERVER, PAUSE - 1);
        assertThat(waiting).hasMessageContainingAll("TLS failed", "once a minute");
        assertThat(failures.reasonToWait(new Endpoint("db2", 3306), 0)).isNull();

        // An attempt that only waited does not prolong the pause.
        failures.record(SERVER, waiting, PAUSE - 1);
        assertThat(failures.reasonToWait(SERVER, PAUSE)).isNull();
        failures.record(SERVER, EXPIRED, PAUSE);
        assertThat(failures.reasonToWait(SERVER, 2 * PAUSE)).isNotNull();

        failures.record(SERVER, null, 2 * PAUSE);
        failures.record(SERVER, EXPIRED, 2 * PAUSE);
        assertThat(failures.reasonToWait(SERVER, 2 * PAUSE)).isNull();
    }

    @Test
    void anHourOfFailuresStaysBelowMysqlsDefaultLimit() {
        int tries = 0;
        for (long now = 0; now < TimeUnit.HOURS.toNanos(1); now += PAUSE / 10) {
            if (failures.reasonToWait(SERVER, now) == null) {
                failures.record(SERVER, EXPIRED, now);
                tries++;
            }
        }
        assertThat(tries).isBetween(60, 80);
    }
}
