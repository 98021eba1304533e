package io.binlogrelay.server.archive.work;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * The objects that were missing or have failed a check. They are passed over for an hour; by then an admin may have restored
 * them. Thread-safe, and no method waits.
 */
public final class Rejections {
    private static final long MEMORY_NANOS = TimeUnit.HOURS.toNanos(1);
    private static final int MAX_KEYS = 10_000;

    private final LongSupplier nanoTime;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final Map<String, Long> rejectedAt = new LinkedHashMap<>();

    public Rejections(LongSupplier nanoTime, Counters counters, OperatorLog operatorLog) {
        this.nanoTime = nanoTime;
        this.counters = counters;
        this.operatorLog = operatorLog;
    }

    /** @param key of the object to pass over, which may be one that names the damaged one */
    public void reject(String key, DamagedObjectException damage) {
        boolean news;
        synchronized (this) {
            news = rejectedAt.put(key, nanoTime.getAsLong()) == null;
            if (rejectedAt.size() > MAX_KEYS) {
                rejectedAt.remove(rejectedAt.keySet().iterator().next());
            }
        }
        if (news) {
            counters.increment(Counter.ARCHIVE_DAMAGED_OBJECTS);
            operatorLog.warn("An object is passed over: " + damage.getMessage());
        }
    }

    public synchronized boolean isRejected(String key) {
        Long at = rejectedAt.get(key);
        return at != null && nanoTime.getAsLong() - at < MEMORY_NANOS;
    }

    /** Such an object is taken again only once all of it has been checked. */
    public synchronized boolean wasEverRejected(String key) {
        return rejectedAt.containsKey(key);
    }
}
