package io.binlogrelay.server.retention;

import io.binlogrelay.server.status.DumpStatus;

/**
 * How far a consumer has been served.
 *
 * @param consumer how to name it to the operator
 * @param file the served name
 * @param reachBackBytes how much of what lies before that file may not have arrived, and so may be asked for again
 */
record Bookmark(String consumer, String file, long reachBackBytes) {
    /** Linux lets the socket buffers of the two ends grow to 4 and 6 MiB. */
    private static final long MAX_IN_FLIGHT_BYTES = 10L << 20;

    static Bookmark of(String consumer, DumpStatus dump) {
        // Without this exception, a quiet source's files would outlive max_age by megabytes, which may be months.
        long inFlight =
                dump.state() == DumpStatus.State.CAUGHT_UP ? 0 : Math.min(dump.sentBytes(), MAX_IN_FLIGHT_BYTES);
        return new Bookmark(consumer, dump.file(), Math.max(0, inFlight - dump.position()));
    }
}
