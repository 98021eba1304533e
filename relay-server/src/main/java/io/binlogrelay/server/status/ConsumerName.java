package io.binlogrelay.server.status;

import io.binlogrelay.server.config.Endpoint;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * What people call a consumer. It stays the same when the consumer reconnects.
 *
 * @param host the client's report_host, else its IP address
 * @param port its report_port; 0 if it has given none
 */
public record ConsumerName(String host, int port) {
    public static final ConsumerName UNKNOWN = new ConsumerName("unknown", 0);

    private static final int MYSQL_PORT = 3306;

    public static ConsumerName of(InetSocketAddress address, SessionStatus.@Nullable Registration registration) {
        return registration == null
                ? new ConsumerName(address.getHostString(), 0)
                : new ConsumerName(
                        registration.host().isBlank() ? address.getHostString() : registration.host(),
                        registration.port());
    }

    /** For a consumer that shares its name with another. */
    public String withId(@Nullable Long serverId, @Nullable String uuid) {
        if (serverId != null) {
            return this + " (server id " + serverId + ")";
        }
        return uuid == null ? toString() : this + " (uuid " + uuid + ")";
    }

    /** With the port, unless that is the usual one. */
    @Override
    public String toString() {
        return port == 0 || port == MYSQL_PORT ? host : new Endpoint(host, port).toString();
    }
}
