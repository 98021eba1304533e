package io.binlogrelay.server.http;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The archive in /status.json and /metrics. There may be 100,000 files before the local ones, so they are only counted.
 *
 * @param oldest null if the bucket is not known to hold any file
 * @param fileCount of the files before the local ones, without the gaps; {@code sizeBytes} is theirs
 */
record ArchiveReport(
        String url,
        String state,
        String reason,
        String since,
        @Nullable Oldest oldest,
        @Nullable End end,
        int fileCount,
        long sizeBytes,
        long lagBytes,
        double lagSeconds,
        long cacheBytes,
        Faults gaps,
        Faults damaged) {
    static final int MAX_RANGES = 100;

    /** @param time when the source began the file; null if that is unknown */
    record Oldest(String file, @Nullable String time) {}

    record End(String file, long position) {}

    /** The totals are of all ranges, and {@code ranges} has the oldest {@link #MAX_RANGES}. */
    record Faults(int fileCount, long sizeBytes, int rangeCount, List<Range> ranges) {}

    /**
     * Neighbouring files with the same kind of fault.
     *
     * @param offsetBytes the size of all files before the first
     * @param sizeBytes leaves out files whose size is unknown
     * @param damage what is wrong with the first
     * @param lost the source cannot supply them again
     */
    record Range(
            String first, String last, int fileCount, long offsetBytes, long sizeBytes, String damage, boolean lost) {}
}
