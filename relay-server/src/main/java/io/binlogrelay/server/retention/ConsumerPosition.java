package io.binlogrelay.server.retention;

import io.binlogrelay.server.status.DumpStatus;

/**
 * How far a consumer has been served.
 *
 * @param consumer how to name it to the operator
 * @param file the served name
 * @param reachBackBytes how much of what lies before that file may not have arrived, and so may be asked for again
 */
public record ConsumerPosition(String consumer, String file, long reachBackBytes) {
    /** Linux lets the socket buffers of the two ends grow to 4 and 6 MiB. */
    private static final long MAX_IN_FLIGHT_BYTES = 10L << 20;

    /** @param delivered whether what it was sent of earlier files no longer matters if it is caught up */
    static ConsumerPosition of(String consumer, DumpStatus dump, boolean delivered) {
        long inFlight = delivered && dump.state() == DumpStatus.State.CAUGHT_UP
                ? 0
                : Math.min(dump.sentBytes(), MAX_IN_FLIGHT_BYTES);
        return new ConsumerPosition(consumer, dump.file(), Math.max(0, inFlight - dump.position()));
    }
}
