package io.binlogrelay.server.downstream.command;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.command.Query;
import io.binlogrelay.protocol.command.RegisterReplica;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyWriter;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.sql.Outcome;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.SessionStatus;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What each command of one connection does. Event loop only; every stage returned here completes on it too. */
final class Commands {
    private static final CompletionStage<@Nullable Void> DONE = CompletableFuture.completedFuture(null);
    private static final int MULTI_STATEMENTS_ON = 0;
    private static final int MULTI_STATEMENTS_OFF = 1;
    private static final int REFRESH_LOGS = 0x02;
    private static final int MAX_NAME_CHARS = 255;
    private static final ServerError UNKNOWN_COMMAND = new ServerError(1047, "08S01", "Unknown command");

    private final ClientConnection connection;
    private final PassThrough.Client client;
    private final Channel channel;
    private final SqlSession sql;
    private final Dumps dumps;
    private final Function<PassThrough.Client, PassThrough> openPassThrough;
    private final ClientMemory memory;
    private final Counters counters;
    private final CommandAudit audit;
    private @Nullable PassThrough passThrough;
    private @Nullable ReplySender sender;
    private boolean multiStatements;

    Commands(
            ClientConnection connection,
            PassThrough.Client client,
            Dumps dumps,
            Function<PassThrough.Client, PassThrough> openPassThrough,
            ClientMemory memory,
            Counters counters) {
        this.connection = connection;
        this.client = client;
        this.channel = client.channel();
        this.sql = client.sql();
        this.dumps = dumps;
        this.openPassThrough = openPassThrough;
        this.memory = memory;
        this.counters = counters;
        this.audit = new CommandAudit(client.caller().audit());
        this.multiStatements = client.caller().multiStatements();
    }

    /** The stage completes when the answer has been written. A bad command gets an error, and the connection lives. */
    CompletionStage<@Nullable Void> run(Packet command) {
        assert channel.eventLoop().inEventLoop();
        try {
            return dispatch(command);
        } catch (MalformedPacketException e) {
            return fail(command, ServerError.general(1835, "Malformed communication packet: " + e.getMessage()));
        } catch (ServerErrorException e) {
            return fail(command, e.error());
        }
    }

    /** Some clients ping during a dump. Nothing is answered, since the reply would land among the events. */
    void runDuringDump(Packet command) {
        switch (command.type()) {
            case CommandCode.QUIT -> channel.close();
            case CommandCode.BINLOG_DUMP, CommandCode.BINLOG_DUMP_GTID ->
                requireNonNull(connection.dump()).repeat(DumpRequest.decode(command));
            default -> {}
        }
    }

    /** KILL QUERY, outside a dump. Of the local statements only a search is ended; no other takes long. */
    void cancel() {
        sql.cancel();
        if (passThrough != null && connection.activity() == SessionStatus.Activity.PASS_THROUGH) {
            passThrough.cancel();
        }
    }

    void writabilityChanged() {
        if (sender != null) {
            sender.writabilityChanged();
        }
        if (passThrough != null) {
            passThrough.writabilityChanged();
        }
    }

    void closePassThrough() {
        PassThrough open = passThrough;
        passThrough = null;
        if (open != null) {
            open.close();
        }
    }

    private CompletionStage<@Nullable Void> dispatch(Packet command) {
        return switch (command.type()) {
            case CommandCode.QUERY ->
                statement(command, sql::execute, tail(command, Query.sqlOffset(command, client.capabilities())));
            case CommandCode.STMT_PREPARE -> statement(command, sql::prepare, tail(command, 1));
            case CommandCode.PROCESS_KILL ->
                statement(command, sql::execute, ("KILL " + command.body().u32()).getBytes(UTF_8));
            case CommandCode.STMT_EXECUTE,
                    CommandCode.STMT_FETCH,
                    CommandCode.STMT_RESET,
                    CommandCode.STMT_SEND_LONG_DATA,
                    CommandCode.STMT_CLOSE -> usePrepared(command);
            case CommandCode.INIT_DB ->
                carryOut(command, sql.use(shortName(command.body().restText())));
            case CommandCode.PING -> ping(command);
            case CommandCode.REFRESH -> refresh(command);
            case CommandCode.STATISTICS ->
                send(command, packets -> packets.write(out -> out.writeCharSequence(sql.statistics(), UTF_8)));
            case CommandCode.RESET_CONNECTION -> reset(command);
            case CommandCode.SET_OPTION -> setOption(command);
            case CommandCode.REGISTER_SLAVE -> register(command);
            case CommandCode.BINLOG_DUMP, CommandCode.BINLOG_DUMP_GTID ->
                dump(memory.keep(DumpRequest.decode(command), channel));
            case CommandCode.QUIT -> {
                channel.close();
                yield DONE;
            }
            case CommandCode.CLONE ->
                fail(
                        command,
                        new ServerError(UNKNOWN_COMMAND.code(), UNKNOWN_COMMAND.sqlState(), SqlException.NO_CLONE));
            default -> fail(command, UNKNOWN_COMMAND);
        };
    }

    private CompletionStage<@Nullable Void> statement(
            Packet command, Function<byte[], CompletionStage<Outcome>> engine, byte[] text) {
        counters.increment(Counter.QUERIES);
        connection.begin(SessionStatus.Activity.QUERY);
        return onLoop(engine.apply(text)).thenCompose(outcome -> carryOut(command, outcome));
    }

    private CompletionStage<@Nullable Void> carryOut(Packet command, Outcome outcome) {
        if (outcome instanceof Outcome.Local local) {
            return reply(command, local.replies());
        }
        if (!channel.isActive()) {
            return DONE; // A source session opened now would never be closed.
        }
        if (passThrough == null) {
            passThrough = openPassThrough.apply(client);
        }
        if (outcome instanceof Outcome.Ask ask) {
            connection.begin(SessionStatus.Activity.PASS_THROUGH);
            return onLoop(passThrough.ask(ask)).thenCompose(answer -> reply(command, List.of(answer)));
        }
        return forward(passThrough, command, ((Outcome.Forward) outcome).onSuccess());
    }

    private CompletionStage<@Nullable Void> usePrepared(Packet command) {
        if (passThrough != null) {
            return forward(passThrough, command, () -> {});
        }
        return CommandCode.isAnswered(command.type())
                ? fail(command, ServerError.general(1243, "Unknown prepared statement handler"))
                : DONE;
    }

    private CompletionStage<@Nullable Void> forward(PassThrough source, Packet command, Runnable onSuccess) {
        connection.begin(SessionStatus.Activity.PASS_THROUGH);
        return onLoop(source.forward(command, multiStatements)).thenAccept(succeeded -> {
            if (succeeded) {
                onSuccess.run();
            }
        });
    }

    /** A pool pings to keep its connection alive, so the client's session on the source is pinged too. */
    private CompletionStage<@Nullable Void> ping(Packet command) {
        return passThrough != null && passThrough.status().isPresent()
                ? forward(passThrough, command, () -> {})
                : reply(command, List.of(Reply.OK));
    }

    /**
     * mysqldump before 8.4 flushes the logs with COM_REFRESH. The relay turns that into FLUSH LOGS, which every source
     * knows. Other flags are refused: they stand for RESET MASTER and RESET SLAVE, among others.
     */
    private CompletionStage<@Nullable Void> refresh(Packet command) {
        if (command.body().u8() != REFRESH_LOGS) {
            return fail(command, UNKNOWN_COMMAND);
        }
        ByteBuf payload = Unpooled.buffer();
        new Query("FLUSH LOGS").encode(payload, client.capabilities());
        Packet query = new Packet(command.sequence(), ByteBufUtil.getBytes(payload));
        payload.release();
        return dispatch(query);
    }

    private CompletionStage<@Nullable Void> reset(Packet command) {
        closePassThrough();
        sql.reset();
        return reply(command, List.of(Reply.OK));
    }

    private CompletionStage<@Nullable Void> setOption(Packet command) {
        int option = command.body().u16();
        if (option != MULTI_STATEMENTS_ON && option != MULTI_STATEMENTS_OFF) {
            return fail(command, UNKNOWN_COMMAND);
        }
        multiStatements = option == MULTI_STATEMENTS_ON;
        sql.allowMultiStatements(multiStatements);
        return send(command, packets -> new ReplyWriter(packets, client.capabilities()).writeEnd(status()));
    }

    private CompletionStage<@Nullable Void> register(Packet command) {
        RegisterReplica replica = RegisterReplica.decode(command);
        connection.registered(
                new SessionStatus.Registration(replica.serverId(), shortName(replica.host()), replica.port()));
        return reply(command, List.of(Reply.OK));
    }

    private CompletionStage<@Nullable Void> dump(DumpRequest request) {
        closePassThrough(); // A dump runs for months, and must not hold a pass-through connection.
        connection.dumping(
                dumps.start(channel, client.caller(), connection.name(), connection.program(), sql, request));
        return DONE;
    }

    private CompletionStage<@Nullable Void> fail(Packet command, ServerError error) {
        audit.refused(command, error);
        return reply(command, List.of(new Reply.Failed(error)));
    }

    private CompletionStage<@Nullable Void> reply(Packet command, List<Reply> replies) {
        sender = new ReplySender(channel, client.capabilities(), command.nextSequence(), status(), replies);
        return sender.start();
    }

    private CompletionStage<@Nullable Void> send(Packet command, Consumer<PacketWriter> answer) {
        channel.writeAndFlush(PacketWriter.frameAll(channel.alloc(), command.nextSequence(), answer));
        return DONE;
    }

    private int status() {
        return passThrough == null ? sql.status() : passThrough.status().orElseGet(sql::status);
    }

    private <T> CompletionStage<T> onLoop(CompletionStage<T> stage) {
        EventLoop loop = channel.eventLoop();
        return stage.whenCompleteAsync((value, failure) -> {}, task -> {
            if (loop.inEventLoop()) {
                task.run();
            } else {
                loop.execute(task);
            }
        });
    }

    /** Bounds a name that is kept for the life of the connection, and shown to other clients. */
    private static String shortName(String name) {
        if (name.length() > MAX_NAME_CHARS) {
            throw new MalformedPacketException("a name is over the limit of " + MAX_NAME_CHARS + " characters");
        }
        return name;
    }

    private static byte[] tail(Packet command, int offset) {
        return Arrays.copyOfRange(command.payload(), offset, command.payload().length);
    }
}
