package io.binlogrelay.server.audit;

import io.binlogrelay.server.config.AuditFormat;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Predicate;

/**
 * Numbers the lines, and has one thread write them in that order. Thread-safe; no caller waits for the output.
 *
 * <p>The main log's queue drops lines uncounted, and a storm of logins would push the syncer's out of it. So the trail
 * has a queue of its own. If the output stalls until that is full, serving goes on and lines are lost, but never
 * silently: their numbers are missing, a counter has them, and a line says how many they were.
 */
public final class AuditTrail {

    /** The name of the Log4j logger. */
    public static final String LOGGER = "audit";

    /** About 40,000 lines: the logins and dumps of 10,000 clients that all connect again. */
    static final long MAX_WAITING_BYTES = 48L << 20;

    private static final int LOSS_REPORT_SECONDS = 1;

    private final AuditFormat format;
    private final InstantSource clock;
    private final Executor writer;
    private final Predicate<String> output;
    private final Counters counters;
    private final long maxWaitingBytes;

    // Guarded by this.
    private final LineQuota quota = new LineQuota();
    private long lastNumber;
    private long waitingBytes;
    private long unreportedLosses;
    private Instant nextLossReport = Instant.MIN;

    /**
     * @param writer runs one task at a time, in order
     * @param output may block, and returns whether it wrote the line
     */
    public AuditTrail(
            AuditFormat format, InstantSource clock, Executor writer, Predicate<String> output, Counters counters) {
        this.format = format;
        this.clock = clock;
        this.writer = writer;
        this.output = output;
        this.counters = counters;
        this.maxWaitingBytes = Math.min(MAX_WAITING_BYTES, Runtime.getRuntime().maxMemory() / 16);
    }

    public synchronized void record(AuditLine line) {
        long number = ++lastNumber;
        long room = maxWaitingBytes / 8 * line.event().eighthsOfQueue();
        if (waitingBytes + line.heapBytes() > room) {
            lose();
            return;
        }
        Instant time = clock.instant();
        waitingBytes += line.heapBytes();
        try {
            writer.execute(() -> write(line, time, number));
        } catch (RejectedExecutionException stopped) {
            waitingBytes -= line.heapBytes();
            lose();
        }
    }

    synchronized void recordWithinQuota(String account, AuditLine line) {
        if (quota.take(account, clock.instant())) {
            record(line);
        }
    }

    /** Renews the quotas whose minute is over, and says how many lines they held back. Call it often. */
    public synchronized void renewDueQuotas() {
        quota.endPeriods(clock.instant().minus(LineQuota.PERIOD)).forEach(this::record);
    }

    /** For a shutdown. */
    public synchronized void renewAllQuotas() {
        quota.endPeriods(Instant.MAX).forEach(this::record);
    }

    private void lose() {
        unreportedLosses++;
        counters.increment(Counter.LOST_AUDIT_LINES);
    }

    private void write(AuditLine line, Instant time, long number) {
        boolean wrote = false;
        long losses;
        try {
            wrote = output.test(line.render(format, time, number));
        } finally {
            losses = finished(line, wrote);
        }
        if (losses > 0
                && !output.test(new AuditLine(AuditEvent.LINES_LOST)
                        .with("lines", losses)
                        .render(format, clock.instant(), 0))) {
            synchronized (this) {
                unreportedLosses += losses;
            }
        }
    }

    /** Returns the losses to report now. A full queue's are reported by its last line at the latest. */
    private synchronized long finished(AuditLine line, boolean wrote) {
        waitingBytes -= line.heapBytes();
        if (!wrote) {
            lose();
            return 0;
        }
        long losses = unreportedLosses;
        if (losses == 0 || (waitingBytes > 0 && clock.instant().isBefore(nextLossReport))) {
            return 0;
        }
        unreportedLosses = 0;
        nextLossReport = clock.instant().plusSeconds(LOSS_REPORT_SECONDS);
        return losses;
    }
}
