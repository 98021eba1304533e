package io.binlogrelay.server.downstream.connection;

import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.jspecify.annotations.Nullable;

/** The open connections. The listener adds them; SQL, retention and the status page read them. Thread-safe. */
public final class ConnectionRegistry implements Sessions {
    private final ConcurrentMap<Long, ClientConnection> open = new ConcurrentHashMap<>();

    /** In the order of their ids. */
    @Override
    public List<SessionStatus> list() {
        return open.values().stream()
                .map(ClientConnection::status)
                .sorted(Comparator.comparingLong(SessionStatus::connectionId))
                .toList();
    }

    @Override
    public @Nullable SessionStatus find(long connectionId) {
        ClientConnection connection = open.get(connectionId);
        return connection == null ? null : connection.status();
    }

    @Override
    public void kill(long connectionId, boolean queryOnly) {
        ClientConnection connection = open.get(connectionId);
        if (connection != null) {
            connection.kill(queryOnly);
        }
    }

    /** Lists the channel until it closes. Ids wrap in the end, so one that is still in use is passed over. */
    public ClientConnection add(Channel channel, InetSocketAddress address, ConnectionIds ids) {
        while (true) {
            ClientConnection connection = new ClientConnection(ids.next(), channel, address);
            if (open.putIfAbsent(connection.id(), connection) == null) {
                channel.closeFuture().addListener(closed -> open.remove(connection.id()));
                return connection;
            }
        }
    }

    public List<ClientConnection> connections() {
        return List.copyOf(open.values());
    }
}
