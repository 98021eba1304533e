package io.binlogrelay.server.retention;

import java.time.Duration;
import java.time.Instant;

/**
 * Counts removed files as free space before the disk does. Some file systems give it back seconds later, and all wait
 * for a file's last reader. Each pass meanwhile would remove more files for the same shortfall.
 */
final class FreeSpaceEstimate {
    static final Duration RELEASE_TIME = Duration.ofSeconds(15);

    private long lastReportedBytes;
    private long owedBytes;
    private Instant owedUntil = Instant.EPOCH;

    /** What the disk reports, plus what it has yet to give back. */
    long expected(long reportedBytes, Instant now) {
        long returnedBytes = Math.max(0, reportedBytes - lastReportedBytes);
        owedBytes = now.isBefore(owedUntil) ? Math.max(0, owedBytes - returnedBytes) : 0;
        lastReportedBytes = reportedBytes;
        return reportedBytes + owedBytes;
    }

    void removed(long bytes, Instant now) {
        // Later removals do not extend the wait: writes hide some of what comes back, and that must not add up.
        if (owedBytes == 0) {
            owedUntil = now.plus(RELEASE_TIME);
        }
        owedBytes += bytes;
    }
}
