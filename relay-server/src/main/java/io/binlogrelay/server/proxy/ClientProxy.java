package io.binlogrelay.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.client.SessionOptions;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.downstream.command.PassThrough;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.sql.Outcome;
import io.binlogrelay.server.threads.Completions;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import java.io.IOException;
import java.util.Iterator;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One client's pass-through. Its session on the source is opened by the first forwarded command and never replaced: a
 * new one would silently lack the transaction and the locks. Event loop only.
 */
final class ClientProxy implements PassThrough {
    /** Capabilities that decide the layout of commands and replies. Those pass unchanged, so both sides must agree. */
    private static final int LAYOUT = Capabilities.DEPRECATE_EOF | Capabilities.QUERY_ATTRIBUTES;

    private static final int BEHAVIOUR = Capabilities.FOUND_ROWS
            | Capabilities.IGNORE_SPACE
            | Capabilities.INTERACTIVE
            | Capabilities.MULTI_RESULTS
            | Capabilities.PS_MULTI_RESULTS;
    private static final Set<Integer> OPENING_COMMANDS =
            Set.of(CommandCode.QUERY, CommandCode.STMT_PREPARE, CommandCode.INIT_DB);
    private static final ServerError INTERRUPTED = new ServerError(1317, "70100", "Query execution was interrupted");
    private static final ServerError OTHER_PROTOCOL = ServerError.general(
            1105, "The source's protocol is not the one that this connection agreed with the relay; connect again");

    private final Client client;
    private final Channel channel;
    private final SourceSessionOpener opener;
    private final StatementKiller killer;
    private final Supplier<@Nullable Endpoint> endpoint;
    private @Nullable SourceSession session;
    private @Nullable CompletableFuture<SourceSession> opening;

    /** The latest KILL QUERY on the source. The next command waits for it, or a late kill would hit that command. */
    private CompletableFuture<?> killing = CompletableFuture.completedFuture(null);

    private boolean cancelled;
    private boolean forwarding;
    private boolean closed;

    ClientProxy(
            Client client, SourceSessionOpener opener, StatementKiller killer, Supplier<@Nullable Endpoint> endpoint) {
        this.client = client;
        this.channel = client.channel();
        this.opener = opener;
        this.killer = killer;
        this.endpoint = endpoint;
    }

    @Override
    public CompletionStage<Boolean> forward(Packet command, boolean multiStatements) {
        assert channel.eventLoop().inEventLoop();
        cancelled = false;
        SourceSession source = session;
        if (source != null) {
            return killing.thenCompose(killed -> send(source, command, multiStatements));
        }
        if (!OPENING_COMMANDS.contains(command.type())) {
            return refuse(command, ServerError.general(1243, "Unknown prepared statement handler"));
        }
        return open(Objects.toString(client.sql().database(), ""), SourceSessionOpener.WhenSilent.TRY)
                .handle((opened, failure) -> failure == null
                        ? adoptAndSend(opened, command, multiStatements)
                        : refuse(command, errorFor(failure)))
                .thenCompose(stage -> stage);
    }

    @Override
    public CompletionStage<Reply> ask(Outcome.Ask ask) {
        assert channel.eventLoop().inEventLoop();

        SourceSession source = session;
        if (source != null) {
            return killing.thenCompose(killed -> askOn(ask, source));
        }
        return open("", SourceSessionOpener.WhenSilent.FAIL)
                .thenCompose(oneShot -> askOn(ask, oneShot).whenComplete((reply, failure) -> oneShot.close()))
                .exceptionally(failure -> Completions.cause(failure) instanceof IOException
                        ? ask.fallback().get()
                        : new Reply.Failed(errorFor(failure)));
    }

    @Override
    public void writabilityChanged() {
        if (session != null && forwarding) {
            session.setReading(channel.isWritable());
        }
    }

    @Override
    public OptionalInt status() {
        return session == null ? OptionalInt.empty() : OptionalInt.of(session.status());
    }

    @Override
    public void cancel() {
        assert channel.eventLoop().inEventLoop();
        cancelled = true;
        if (opening != null) {
            opening.cancel(false);
        }
        if (session != null && forwarding && killing.isDone()) {
            killing = killer.kill(session, StatementKiller.Target.QUERY);
        }
    }

    /**
     * MySQL does not look at the socket while a statement runs, so closing it would leave the statement's locks held. A
     * running statement is therefore killed first.
     */
    @Override
    public void close() {
        assert channel.eventLoop().inEventLoop();
        closed = true;
        if (opening != null) {
            opening.cancel(false);
        }
        SourceSession source = session;
        if (source == null) {
            return;
        }
        if (forwarding) {
            source.setReading(false);
            killing.thenCompose(killed -> killer.kill(source, StatementKiller.Target.CONNECTION))
                    .thenRun(source::close);
        } else {
            source.close();
        }
    }

    private CompletableFuture<SourceSession> open(String database, SourceSessionOpener.WhenSilent whenSilent) {
        int capabilities = client.capabilities() & (LAYOUT | BEHAVIOUR);
        if (client.caller().multiStatements()) {
            capabilities |= Capabilities.MULTI_RESULTS;
        }
        opening = opener.open(
                endpoint,
                client.caller().account().onSource(),
                new SessionOptions(channel.eventLoop(), capabilities, client.collation(), database),
                whenSilent);
        return opening;
    }

    private CompletableFuture<Boolean> adoptAndSend(SourceSession source, Packet command, boolean multiStatements) {
        if (((source.capabilities() ^ client.capabilities()) & LAYOUT) != 0) {
            source.close();
            return refuse(command, OTHER_PROTOCOL);
        }
        session = source;
        source.onClose(this::sourceClosed);
        return replay(source, client.sql().sourceOpened().iterator()).thenCompose(reply -> {
            if (reply instanceof Reply.Failed failed) {
                // The client was told that this SET had worked, so the session cannot go on without it.
                CompletableFuture<Boolean> refused = refuse(
                        command,
                        SourceSessionOpener.explained(
                                "The source refused an earlier SET of this connection", failed.error()));
                source.close();
                return refused;
            }
            return send(source, command, multiStatements);
        });
    }

    /** Runs the SETs that the relay had answered itself before the session was opened. Stops at the first error. */
    private static CompletableFuture<Reply> replay(SourceSession source, Iterator<byte[]> statements) {
        if (!statements.hasNext()) {
            return CompletableFuture.completedFuture(Reply.OK);
        }
        return source.query(statements.next())
                .thenCompose(reply -> reply instanceof Reply.Failed
                        ? CompletableFuture.completedFuture(reply)
                        : replay(source, statements));
    }

    private CompletableFuture<Boolean> send(SourceSession source, Packet command, boolean multiStatements) {
        return source.allowMultiStatements(multiStatements).thenCompose(allowed -> {
            if (cancelled && CommandCode.isAnswered(command.type())) {
                return refuse(command, INTERRUPTED);
            }
            forwarding = true;
            return source.send(command, this::toClient).whenComplete((succeeded, failure) -> forwarding = false);
        });
    }

    /** Takes over {@code bytes}. */
    private void toClient(ByteBuf bytes) {
        if (closed) {
            bytes.release();
        } else {
            channel.writeAndFlush(bytes);
        }
    }

    private static CompletableFuture<Reply> askOn(Outcome.Ask ask, SourceSession source) {
        return source.query(ask.query().getBytes(UTF_8))
                .thenApply(reply -> ask.answer().apply(source.serverUuid(), reply));
    }

    private CompletableFuture<Boolean> refuse(Packet command, ServerError error) {
        if (CommandCode.isAnswered(command.type())) {
            toClient(PacketWriter.frame(channel.alloc(), command.nextSequence(), error::encode));
        }
        return CompletableFuture.completedFuture(false);
    }

    /** What is already on its way to the client goes first: it may be the error that explains the close. */
    private void sourceClosed() {
        if (!closed) {
            channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
        }
    }

    private static ServerError errorFor(Throwable failure) {
        Throwable cause = Completions.cause(failure);
        if (cause instanceof ServerErrorException refusal) {
            return refusal.error();
        }
        if (cause instanceof CancellationException) {
            return INTERRUPTED;
        }
        return ServerError.general(
                1429, "This statement needs the source, which the relay cannot reach: " + Reason.of(cause));
    }
}
