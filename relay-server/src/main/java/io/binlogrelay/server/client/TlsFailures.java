package io.binlogrelay.server.client;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.reason.Reason;
import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Slows the attempts at a server whose TLS handshake keeps failing, as with an expired certificate. Such a login cannot
 * be finished, so each counts towards max_connect_errors, and at the syncer's pace the host would be blocked within
 * minutes. Holds one entry for each address that the relay was given. Thread-safe.
 */
final class TlsFailures {
    static final int FREE_TRIES = 10;

    /** The pace at which a MySQL replica tries by default. */
    static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);

    private record Streak(int count, long lastNanos, String message) {
        /** It doubles from one second, so that a short fault is soon forgotten. */
        long pauseNanos() {
            return count < FREE_TRIES
                    ? 0
                    : Math.min(
                            LONGEST_PAUSE.toNanos(), TimeUnit.SECONDS.toNanos(1L << Math.min(count - FREE_TRIES, 16)));
        }
    }

    private final Map<Endpoint, Streak> streaks = new ConcurrentHashMap<>();

    /** @param failure how a login ended; null if it succeeded */
    void record(Endpoint endpoint, @Nullable Throwable failure, long nowNanos) {
        if (failure == null) {
            streaks.remove(endpoint);
        } else if (failure.getCause() instanceof SSLException) {
            Streak latest = new Streak(1, nowNanos, Reason.of(failure));
            streaks.merge(endpoint, latest, (before, now) -> new Streak(before.count() + 1, nowNanos, now.message()));
        }
    }

    /** What to fail with in place of dialling; null if the server may be tried. */
    @Nullable
    IOException reasonToWait(Endpoint endpoint, long nowNanos) {
        Streak streak = streaks.get(endpoint);
        if (streak == null || nowNanos - streak.lastNanos() >= streak.pauseNanos()) {
            return null;
        }
        return new IOException(streak.message()
                + ". Each try counts towards the source's max_connect_errors, so the relay slows to once a minute");
    }
}
