package io.binlogrelay.server.status;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One dump at one moment.
 *
 * @param identity stable across reconnects: account and uuid, else account and server id; null if it has neither
 * @param file the served name; empty until the start is known
 * @param sentBytes stored bytes that the socket has taken
 * @param skippedBytes stored bytes that the dump has passed over among the last {@link #MAX_IN_FLIGHT_BYTES} that it
 *     sent; it may count earlier ones too. Those before the start in its first file are among them
 * @param lagBytes stored bytes not yet sent; null while starting or parked
 * @param lag age of the next event to send, 0 when caught up; null when unknown
 * @param note how the start was aligned, or what the dump waits for; often empty
 */
public record DumpStatus(
        long sessionId,
        State state,
        boolean byGtid,
        long serverId,
        @Nullable String uuid,
        @Nullable String identity,
        String file,
        long position,
        long sentBytes,
        long skippedBytes,
        @Nullable Long lagBytes,
        @Nullable Duration lag,
        String note) {
    /** How much of what was sent may not have arrived: Linux lets the two ends' socket buffers grow to 4 and 6 MiB. */
    public static final long MAX_IN_FLIGHT_BYTES = 10L << 20;

    public enum State {
        STARTING,
        /** Asked for something that the relay does not have yet. */
        PARKED,
        CATCHING_UP,
        /** The client is not taking bytes. */
        BLOCKED,
        CAUGHT_UP
    }
}
