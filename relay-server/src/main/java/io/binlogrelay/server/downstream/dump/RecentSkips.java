package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.status.DumpStatus;

/**
 * Counts the stored bytes that a dump has passed over among those that may still be on their way to the client. What
 * the dump sends is divided into windows of {@link DumpStatus#MAX_IN_FLIGHT_BYTES}, so only the last two can matter.
 *
 * @param window the number of the window in which {@code current} was counted
 * @param previous the count of the window before that
 */
record RecentSkips(long window, long current, long previous) {
    static final RecentSkips NONE = new RecentSkips(0, 0, 0);

    /** @param sentBytes all that the dump has sent so far */
    RecentSkips plus(long skippedBytes, long sentBytes) {
        RecentSkips now = after(sentBytes);
        return new RecentSkips(now.window, now.current + skippedBytes, now.previous);
    }

    long bytes(long sentBytes) {
        RecentSkips now = after(sentBytes);
        return now.current + now.previous;
    }

    private RecentSkips after(long sentBytes) {
        long now = sentBytes / DumpStatus.MAX_IN_FLIGHT_BYTES;
        return now <= window ? this : new RecentSkips(now, 0, now == window + 1 ? current : 0);
    }
}
