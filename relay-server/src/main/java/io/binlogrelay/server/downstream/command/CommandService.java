package io.binlogrelay.server.downstream.command;

import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.limits.ClientLimits;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import java.util.function.Function;
import java.util.function.IntConsumer;

/** Takes over connections that have logged in. Event loops call all that it is given, so none of that may block. */
public final class CommandService {
    private final Function<Caller, SqlSession> sql;
    private final Dumps dumps;
    private final Function<PassThrough.Client, PassThrough> passThrough;
    private final ClientMemory memory;
    private final Counters counters;

    public CommandService(
            Function<Caller, SqlSession> sql,
            Dumps dumps,
            Function<PassThrough.Client, PassThrough> passThrough,
            ClientLimits limits,
            Counters counters,
            OperatorLog operatorLog) {
        this.sql = sql;
        this.dumps = dumps;
        this.passThrough = passThrough;
        this.memory = new ClientMemory(limits, counters, operatorLog);
        this.counters = counters;
    }

    /**
     * Call on the connection's event loop.
     *
     * @param sendOk writes the login's OK with the given status flags. It runs before compression is turned on
     */
    public void begin(ClientConnection connection, Caller caller, LoginRequest login, IntConsumer sendOk) {
        PassThrough.Client client = new PassThrough.Client(
                caller, sql.apply(caller), connection.channel(), login.capabilities(), login.collation());
        sendOk.accept(client.sql().status());
        CommandLoop.install(
                connection,
                client,
                login,
                new Commands(connection, client, dumps, passThrough, memory, counters),
                memory);
    }
}
