package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Ends a process whose heap is full for good, so that its supervisor starts it again. While each collection frees a
 * little, Java throws no OutOfMemoryError; it collects without end, and the relay neither serves nor exits. All that
 * the exit needs is made beforehand, since there is no memory by then. Not thread-safe.
 */
final class HeapWatch {
    private static final int FULL_PERCENT = 80;
    private static final int COLLECTING_PERCENT = 75;
    /** So many checks in a row must find the heap full. One long pause, or a suspended process, is then not enough. */
    static final int CHECKS = 15;

    /** Without the "Cycles" of ZGC and Shenandoah, which count time during which the relay runs too. */
    private final GarbageCollectorMXBean[] collectors = ManagementFactory.getGarbageCollectorMXBeans().stream()
            .filter(collector -> !collector.getName().endsWith("Cycles"))
            .toArray(GarbageCollectorMXBean[]::new);

    private final FileOutputStream stderr = new FileOutputStream(FileDescriptor.err);
    private final byte[] lastWords = ("binlog-relay: exiting, because the heap is full for good."
                    + " Raise it with BINLOG_RELAY_OPTS=-Xmx..., or lower cache_size\n")
            .getBytes(UTF_8);

    /** Given up at the exit, which loads a class or two. */
    @SuppressWarnings("UnusedVariable")
    private byte @Nullable [] reserve = new byte[1 << 20];

    private int fullChecks;
    private long fullSinceMs;
    private long collectedBeforeMs;

    /** Call about once a second. */
    void check() {
        Runtime runtime = Runtime.getRuntime();
        long collectedMs = 0;
        for (GarbageCollectorMXBean collector : collectors) {
            collectedMs += collector.getCollectionTime();
        }
        long usedPercent = 100 * (runtime.totalMemory() - runtime.freeMemory()) / runtime.maxMemory();
        if (isHopeless(TimeUnit.NANOSECONDS.toMillis(System.nanoTime()), usedPercent, collectedMs)) {
            exit();
        }
    }

    /** @param collectedMs the time spent collecting since the process began */
    boolean isHopeless(long nowMs, long usedPercent, long collectedMs) {
        if (usedPercent < FULL_PERCENT) {
            fullChecks = 0;
            return false;
        }
        if (fullChecks++ == 0) {
            fullSinceMs = nowMs;
            collectedBeforeMs = collectedMs;
        }
        if (fullChecks < CHECKS) {
            return false;
        }
        fullChecks = 0;
        return 100 * (collectedMs - collectedBeforeMs) >= COLLECTING_PERCENT * (nowMs - fullSinceMs);
    }

    /** Does not return. An orderly stop would need memory; the store recovers as it does from kill -9. */
    void exit() {
        reserve = null;
        try {
            stderr.write(lastWords);
        } catch (IOException expected) {
            // Nobody is listening, and the exit code says the same.
        } finally {
            Runtime.getRuntime().halt(Exit.OUT_OF_MEMORY);
        }
    }
}
