package io.binlogrelay.server.upstream.ingest;

import java.time.Duration;
import java.time.Instant;

/** Puts the source's commit times on the relay's monotonic clock, and errs towards the past. Not thread-safe. */
final class CommitClock {
    /** The probe reads the source's clock in whole seconds and ignores a difference of one, so it can be two off. */
    private static final Duration MARGIN = Duration.ofSeconds(2);

    /** Keeps nanoseconds from overflowing, whatever time a source claims. */
    private static final Duration LONGEST_AGE = Duration.ofDays(365);

    private Instant sourceTime;
    private long atNanos;

    CommitClock(Instant sourceTime, long atNanos) {
        this.sourceTime = sourceTime;
        this.atNanos = atNanos;
    }

    /** A moment on the relay's clock that is surely no later than the commit of a transaction that has just arrived. */
    long noLaterThan(Instant committed, long nowNanos) {
        Duration age = Duration.between(committed, sourceTime.plusNanos(nowNanos - atNanos));
        if (age.isNegative()) {
            // A commit cannot arrive before it happens, so the source's clock has gained on ours. Start from it anew.
            sourceTime = committed;
            atNanos = nowNanos;
            age = Duration.ZERO;
        }
        return nowNanos
                - (age.compareTo(LONGEST_AGE) > 0 ? LONGEST_AGE : age)
                        .plus(MARGIN)
                        .toNanos();
    }
}
