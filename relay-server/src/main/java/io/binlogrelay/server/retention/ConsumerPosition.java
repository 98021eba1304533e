package io.binlogrelay.server.retention;

import io.binlogrelay.server.status.DumpStatus;
import java.util.function.IntToLongFunction;

/**
 * How far a consumer has been served, and so which files it may still need.
 *
 * @param consumer its name in messages to the operator
 * @param file the served name of the file that its dump is in
 * @param reachBackBytes how far before that file the consumer may still stand, since what it was sent may be in socket
 *     buffers. It asks for that again if its connection breaks
 */
public record ConsumerPosition(String consumer, String file, long reachBackBytes) {
    /**
     * The index of the oldest file that it may ask for.
     *
     * @param index of its own file, in a list that runs oldest first
     */
    public int oldestFileNeeded(int index, IntToLongFunction sizeAt) {
        int oldest = index;
        for (long reach = reachBackBytes; reach > 0 && oldest > 0; ) {
            reach -= sizeAt.applyAsLong(--oldest);
        }
        return oldest;
    }

    /** @param delivered whether a caught-up dump may be taken to have received all that it was sent */
    static ConsumerPosition of(String consumer, DumpStatus dump, boolean delivered) {
        long inFlight = delivered && dump.state() == DumpStatus.State.CAUGHT_UP
                ? 0
                : Math.min(dump.sentBytes(), DumpStatus.MAX_IN_FLIGHT_BYTES) + dump.skippedBytes();
        return new ConsumerPosition(consumer, dump.file(), Math.max(0, inFlight - dump.position()));
    }
}
