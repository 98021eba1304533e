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
 * @param lag how long the next event to send has been waiting in the relay, at most its age; 0 when caught up; null when unknown
 * @param stalled how long the socket has taken nothing; 0 unless blocked
 * @param note how the start was aligned, or what the dump waits for; often empty
 */
public record DumpStatus(
        long sessionId,
        Client client,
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
        Duration stalled,
        String note) {
    /** How much of what was sent may not have arrived: Linux lets the two ends' socket buffers grow to 4 and 6 MiB. */
    public static final long MAX_IN_FLIGHT_BYTES = 10L << 20;

    /**
     * @param program the program_name attribute; may be empty
     * @param follows whether it waits for new events. If not, it ends its dump at the end of the binlog
     */
    public record Client(ConsumerName name, String user, String program, boolean follows) {}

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
