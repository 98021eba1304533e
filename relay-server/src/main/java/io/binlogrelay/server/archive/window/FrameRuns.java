package io.binlogrelay.server.archive.window;

import static java.util.Objects.requireNonNullElse;

import java.util.LinkedHashMap;
import java.util.Map;

/**
 * Tells sequential reading from lookups, without knowing who reads: a frame that starts where an earlier one ended
 * goes on with that one's run. So no number of lookups in one place makes a run. Thread-safe.
 */
final class FrameRuns {
    /** A lookup reads fewer frames in a row. */
    private static final int SEQUENTIAL_FRAMES = 4;

    /** Beyond this the runs that stopped longest ago are forgotten. */
    private static final int MAX_RUNS = 4096;

    private record End(String key, long storedOffset) {}

    /** How many frames led up to each end, counted up to {@link #SEQUENTIAL_FRAMES}. */
    private final Map<End, Integer> runs = new LinkedHashMap<>();

    /** Notes a frame that was read. True when its run becomes sequential, and then each time it enters a window. */
    synchronized boolean callsForPrefetch(String key, long storedOffset, int length) {
        int before = requireNonNullElse(runs.remove(new End(key, storedOffset)), 0);
        int now = Math.min(before + 1, SEQUENTIAL_FRAMES);
        runs.merge(new End(key, storedOffset + length), now, Math::max);
        if (runs.size() > MAX_RUNS) {
            runs.remove(runs.keySet().iterator().next());
        }
        boolean entersWindow = (storedOffset - 1) / WindowId.BYTES != (storedOffset + length - 1) / WindowId.BYTES;
        return now == SEQUENTIAL_FRAMES && (before < SEQUENTIAL_FRAMES || entersWindow);
    }
}
