package io.binlogrelay.server.retention;

import io.binlogrelay.server.status.DumpStatus;

/**
 * How far a consumer has been served, and so which files it may still need.
 *
 * @param consumer its name in messages to the operator
 * @param file the served name of the file that its dump is in
 * @param reachBackBytes how many bytes from before that file may still be in socket buffers. The consumer asks for them
 *     again if its connection breaks
 */
public record ConsumerPosition(String consumer, String file, long reachBackBytes) {
    /** Linux lets the socket buffers of the two ends grow to 4 and 6 MiB. */
    private static final long MAX_IN_FLIGHT_BYTES = 10L << 20;

    /** @param delivered whether a caught-up dump may be taken to have received all that it was sent */
    static ConsumerPosition of(String consumer, DumpStatus dump, boolean delivered) {
        long inFlight = delivered && dump.state() == DumpStatus.State.CAUGHT_UP
                ? 0
                : Math.min(dump.sentBytes(), MAX_IN_FLIGHT_BYTES);
        return new ConsumerPosition(consumer, dump.file(), Math.max(0, inFlight - dump.position()));
    }
}
