package io.binlogrelay.server.status;

import java.net.InetSocketAddress;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One client connection at one moment. The texts come from the client: escape them for wherever they go.
 *
 * @param user null until logged in
 * @param program the program_name attribute; may be empty
 * @param since when the connection was made, or its current command began
 */
public record SessionStatus(
        long connectionId,
        @Nullable String user,
        InetSocketAddress address,
        String program,
        boolean tls,
        @Nullable String database,
        Activity activity,
        Instant since,
        @Nullable Registration registration,
        @Nullable DumpStatus dump) {

    public enum Activity {
        LOGIN,
        IDLE,
        QUERY,
        PASS_THROUGH,
        DUMP
    }

    /** What the client sent in COM_REGISTER_SLAVE. */
    public record Registration(long serverId, String host, int port) {}
}
