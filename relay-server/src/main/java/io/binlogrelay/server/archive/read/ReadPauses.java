package io.binlogrelay.server.archive.read;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.work.RetryPauses;
import io.binlogrelay.storage.segment.Segment;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps readers away from a bucket that has just failed. Thousands may be waiting, and each tries again every second. Those of
 * one file pause together. After a request that hung, all do, or each would hang in its turn. Thread-safe.
 */
final class ReadPauses {
    private static final long HUNG_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final int MAX_FILES = 1000;

    private record Pause(int failures, long endNanos, BucketException cause) {}

    private final LongSupplier nanoTime;
    private final LongSupplier random;
    private final Map<Segment, Pause> byFile = new HashMap<>();
    private @Nullable Pause ofAll;

    ReadPauses(LongSupplier nanoTime, LongSupplier random) {
        this.nanoTime = nanoTime;
        this.random = random;
    }

    /** Fails as the last try did, if it is too early for the next. */
    synchronized void check(Segment file) throws BucketException {
        long now = nanoTime.getAsLong();
        for (Pause pause : Arrays.asList(ofAll, byFile.get(file))) {
            if (pause != null && now - pause.endNanos() < 0) {
                throw pause.cause();
            }
        }
    }

    synchronized void worked(Segment file) {
        byFile.remove(file);
    }

    synchronized void failed(Segment file, long begunNanos, BucketException cause) {
        long now = nanoTime.getAsLong();
        Pause last = byFile.get(file);
        if (byFile.size() >= MAX_FILES) {
            byFile.clear();
        }
        // Readers that shared a request fail together, and count once.
        if (last == null || now - last.endNanos() >= 0) {
            int failures = last == null ? 1 : last.failures() + 1;
            byFile.put(file, new Pause(failures, now + RetryPauses.nanosAfter(failures, random), cause));
        }
        if (now - begunNanos >= HUNG_NANOS) {
            ofAll = new Pause(1, now + HUNG_NANOS, cause);
        }
    }
}
