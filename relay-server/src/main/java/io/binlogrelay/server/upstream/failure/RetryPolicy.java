package io.binlogrelay.server.upstream.failure;

import io.binlogrelay.protocol.binlog.Position;
import java.time.Duration;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/** Decides whether another session follows one that has ended, and how soon. Not thread-safe. */
public final class RetryPolicy {
    /** At most this many sessions in a row may end without a fault and reconnect at once. Then the syncer backs off. */
    private static final int MAX_IMMEDIATE_SESSIONS = 4;

    private static final long FIRST_PAUSE_NANOS = Duration.ofMillis(100).toNanos();

    private static final long BUG_MEMORY_NANOS = Duration.ofMinutes(10).toNanos();

    private record Setback(
            SyncFailure.@Nullable Signature signature,
            @Nullable Position storeEnd) {}

    private final long maxPauseNanos;
    private final RandomGenerator random;
    private long pauseNanos = FIRST_PAUSE_NANOS;
    private int immediateSessions;

    /** Outlasts {@link #reset}: a session that streams, and then meets the same fault at the same place, is stuck. */
    private @Nullable Setback lastSetback;

    private long lastSetbackNanos;

    public RetryPolicy(Duration maxBackoff, UUID relay) {
        this.maxPauseNanos = maxBackoff.toNanos();
        this.random = new SplittableRandom(relay.getLeastSignificantBits());
    }

    /** After a session that got somewhere, or an admin's command, the pauses start short again. */
    public void reset() {
        pauseNanos = FIRST_PAUSE_NANOS;
        immediateSessions = 0;
    }

    /** Notes a session that ended without a fault, and returns whether the next may begin without a pause. */
    public boolean mayFollowAtOnce() {
        return immediateSessions++ < MAX_IMMEDIATE_SESSIONS;
    }

    /** Notes a failed session, and returns whether trying again cannot help. */
    public boolean mustHalt(SyncFailure failure, @Nullable Position storeEnd, long nowNanos) {
        Setback setback = new Setback(failure.signature(), storeEnd);
        boolean repeated = setback.equals(lastSetback);
        boolean soonAgain = lastSetback != null
                && Objects.equals(setback.signature(), lastSetback.signature())
                && nowNanos - lastSetbackNanos < BUG_MEMORY_NANOS;
        lastSetback = setback;
        lastSetbackNanos = nowNanos;
        immediateSessions = 0;
        boolean halts = switch (failure.kind()) {
            case LINK, SOURCE_ERROR, SOURCE_UNFIT, LOOP, STORE, OUT_OF_MEMORY -> false;
            // The link may have changed a byte, so the source gets one more try.
            case DIVERGED -> repeated;
            // So does a bug, which may be a rare race. One in a probe or a repair can recur while the store grows.
            case BUG -> repeated || soonAgain;
            case UNUSABLE -> true;
        };
        if (halts) {
            // Whatever an admin does next gets its two tries too.
            lastSetback = null;
        }
        return halts;
    }

    /** The backoff doubles up to its cap. Each pause is cut by up to half at random, so relays do not return in step. */
    public long nextPauseNanos() {
        long pause = Math.min(pauseNanos, maxPauseNanos);
        pauseNanos = pause * 2;
        return pause - random.nextLong(pause / 2 + 1);
    }
}
