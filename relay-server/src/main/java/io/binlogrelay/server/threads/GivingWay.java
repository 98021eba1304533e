package io.binlogrelay.server.threads;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Lets other threads go first, between two pieces of work that never sleeps. Clients that catch up can keep every core
 * busy, and each thread that a live commit passes would then wait for the end of a time slice, some milliseconds each.
 *
 * <p>A program that wants a whole core would use every such turn to the full, and leave the caller almost nothing. So the
 * caller gives away at most a quarter of its time. For one thread.
 */
public final class GivingWay {
    private static final int TIME_PER_ABSENCE = 4;

    /** Time that was not given away counts for so long. */
    private static final long MEMORY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final LongSupplier nanoTime;
    private final Runnable yieldCore;

    /** When the absences so far will have been made up for. */
    private long evenAt;

    @SuppressWarnings("ThreadPriorityCheck") // Only a delay depends on it.
    public GivingWay(LongSupplier nanoTime) {
        this(nanoTime, Thread::yield);
    }

    GivingWay(LongSupplier nanoTime, Runnable yieldCore) {
        this.nanoTime = nanoTime;
        this.yieldCore = yieldCore;
        this.evenAt = nanoTime.getAsLong();
    }

    public void giveWay() {
        long left = nanoTime.getAsLong();
        long credit = Math.min(left - evenAt, MEMORY_NANOS);
        if (credit >= 0) {
            yieldCore.run();
            evenAt = left - credit + TIME_PER_ABSENCE * (nanoTime.getAsLong() - left);
        }
    }
}
