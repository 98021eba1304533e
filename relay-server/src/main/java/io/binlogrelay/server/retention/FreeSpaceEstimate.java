package io.binlogrelay.server.retention;

import java.time.Duration;
import java.time.Instant;

/**
 * Counts removed files as free space before the file system does. Some file systems give the space back seconds later,
 * and all wait until a file's last reader has closed it. Without this, each pass in between would remove more files for
 * the same lack of space. Retention thread only.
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
        // A file system without a fixed size may report Long.MAX_VALUE, and the sum must not wrap around.
        return reportedBytes + Math.min(owedBytes, Long.MAX_VALUE - reportedBytes);
    }

    void removed(long bytes, Instant now) {
        // Later removals do not extend the deadline. New writes use up some of the space that comes back, so part of it
        // is never seen to return, and that error would otherwise grow without limit.
        if (owedBytes == 0) {
            owedUntil = now.plus(RELEASE_TIME);
        }
        owedBytes += bytes;
    }
}
