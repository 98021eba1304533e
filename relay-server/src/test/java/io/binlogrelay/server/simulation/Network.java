package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.Reply;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Servers by host name, and the connections to them. */
final class Network {
    /** MySQL or a relay, after the login. */
    interface Server {
        /** Null if it takes no connection now. */
        @Nullable
        Session accept(Connection connection);
    }

    /** The server's end of a connection. */
    interface Session {
        void query(String sql, Consumer<Reply> answer);

        void dump(DumpRequest request, String program);

        /** The client has taken bytes. */
        default void onRoom() {}

        void onClosed();
    }

    /** The client's end. */
    interface Receiver {
        void onBytes(byte[] bytes);

        void onClosed();
    }

    private final Scheduler scheduler;
    private final Map<String, Server> hosts = new HashMap<>();
    private final List<Connection> connections = new ArrayList<>();

    Network(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    void name(String host, Server server) {
        hosts.put(host, server);
    }

    Server server(String host) {
        return hosts.get(host);
    }

    /** Null if the server refuses. @param owner the process whose end breaks the connection */
    @Nullable
    Connection connect(Object owner, String host, Receiver receiver) {
        Server server = hosts.get(host);
        Connection connection = new Connection(scheduler, owner, server, receiver, connections::remove);
        if (!connection.open()) {
            return null;
        }
        connections.add(connection);
        return connection;
    }

    List<Connection> connections() {
        return List.copyOf(connections);
    }

    /** Stalls or cuts a connection. */
    void strikeOne() {
        List<Connection> sound =
                connections.stream().filter(Connection::isSound).toList();
        if (sound.isEmpty()) {
            return;
        }
        Connection connection = scheduler.anyOf(sound);
        if (scheduler.oneIn(3)) {
            connection.stall(scheduler.random.nextLong(4 * Scheduler.SECOND));
        } else {
            scheduler.count(Fault.CUT_LINK, connection);
            connection.cut(scheduler.oneIn(2) ? 0 : scheduler.random.nextLong(15 * Scheduler.SECOND));
        }
    }

    /** Breaks all connections of a client or a server, some of them without a word to the other end. */
    void disconnect(Object party, boolean silently) {
        for (Connection connection : connections()) {
            if (connection.involves(party)) {
                connection.cut(silently ? scheduler.upTo(20 * Scheduler.SECOND) : 0);
            }
        }
    }
}
