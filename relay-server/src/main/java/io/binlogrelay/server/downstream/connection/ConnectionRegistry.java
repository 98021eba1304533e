package io.binlogrelay.server.downstream.connection;

import io.binlogrelay.server.downstream.Listener;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.netty.channel.Channel;
import java.net.InetSocketAddress;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.jspecify.annotations.Nullable;

/** The open connections. Made before the {@link Listener} that fills it, because SQL needs it too. */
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
        ClientConnection session = open.get(connectionId);
        return session == null ? null : session.status();
    }

    @Override
    public void kill(long connectionId, boolean queryOnly) {
        ClientConnection session = open.get(connectionId);
        if (session != null) {
            session.kill(queryOnly);
        }
    }

    /** Lists the channel until it closes. Ids wrap in the end, so one that is still in use is passed over. */
    public ClientConnection add(Channel channel, InetSocketAddress address, ConnectionIds ids) {
        while (true) {
            ClientConnection session = new ClientConnection(ids.next(), channel, address);
            if (open.putIfAbsent(session.id(), session) == null) {
                channel.closeFuture().addListener(closed -> open.remove(session.id()));
                return session;
            }
        }
    }

    public List<Channel> channels() {
        return open.values().stream().map(ClientConnection::channel).toList();
    }
}
