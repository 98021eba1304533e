package io.binlogrelay.server.upstream.failure;

import java.time.Duration;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.random.RandomGenerator;

/** Pauses that double up to a cap. Each is cut by up to half at random, so that relays do not return in step. */
final class Backoff {
    private static final long FIRST_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private final long maxNanos;
    private final RandomGenerator random;
    private long nextNanos = FIRST_NANOS;

    Backoff(Duration max, UUID relay) {
        this.maxNanos = max.toNanos();
        this.random = new SplittableRandom(relay.getLeastSignificantBits());
    }

    long nextPauseNanos() {
        long pause = Math.min(nextNanos, maxNanos);
        nextNanos = pause * 2;
        return pause - random.nextLong(pause / 2 + 1);
    }

    void reset() {
        nextNanos = FIRST_NANOS;
    }
}
