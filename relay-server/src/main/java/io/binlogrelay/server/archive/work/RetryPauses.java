package io.binlogrelay.server.archive.work;

import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** How long to wait after failures in a row. */
public final class RetryPauses {
    private static final long FIRST_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long MAX_NANOS = TimeUnit.SECONDS.toNanos(30);

    private RetryPauses() {}

    /** It doubles up to 30 s. Up to half is taken off by chance, so that relays do not all come back at once. */
    public static long nanosAfter(int failures, LongSupplier random) {
        long longest = Math.min(MAX_NANOS, FIRST_NANOS << Math.min(failures - 1, 20));
        return longest - Math.floorMod(random.getAsLong(), longest / 2);
    }
}
