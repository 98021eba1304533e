package io.binlogrelay.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.command.Query;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketBuffer;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyReader;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.binlogrelay.server.client.SourceChannel;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.statemachine.MachineState;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A logged-in session on the source, taking one command at a time. Event loop only. A future from here fails only
 * when the session is lost.
 */
final class SourceSession extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(SourceSession.class);
    private static final int MAX_COLLECTED_BYTES = 8 << 20;
    private static final int SESSION_FLAGS = ServerStatus.IN_TRANSACTION
            | ServerStatus.AUTOCOMMIT
            | ServerStatus.NO_BACKSLASH_ESCAPES
            | ServerStatus.IN_READ_ONLY_TRANSACTION;

    sealed interface State extends MachineState<State> {
        @Override
        default boolean mayBecome(State next) {
            return (this instanceof Idle && !(next instanceof Idle))
                    || (this instanceof AwaitingReply && !(next instanceof AwaitingReply));
        }
    }

    record Idle() implements State {}

    record AwaitingReply(ReplyTracker tracker, Consumer<ByteBuf> sink, CompletableFuture<Boolean> succeeded)
            implements State {}

    record Closed() implements State {}

    private final SourceChannel source;
    private final Channel channel;
    private final Endpoint endpoint;
    private final Duration replyTimeout;
    private ByteBuf unscanned = Unpooled.EMPTY_BUFFER;
    private State state = new Idle();
    private String serverUuid = "";
    private int status;
    private boolean multiStatements;

    private SourceSession(SourceChannel source, Endpoint endpoint, Duration replyTimeout) {
        this.source = source;
        this.channel = source.channel();
        this.endpoint = endpoint;
        this.replyTimeout = replyTimeout;
    }

    /** @param replyTimeout for the relay's own questions; a client's command may take any time */
    static SourceSession takeOver(SourceChannel source, Endpoint endpoint, Duration replyTimeout) {
        SourceSession session = new SourceSession(source, endpoint, replyTimeout);
        source.channel().pipeline().addLast(session);
        source.channel().config().setAutoRead(true);
        return session;
    }

    /** Learns {@link #serverUuid}. The address does not identify the server, since it may have moved to another. */
    CompletableFuture<SourceSession> identify() {
        return query("SELECT @@GLOBAL.server_uuid LIMIT 1".getBytes(UTF_8)).thenApply(reply -> {
            if (reply instanceof Reply.Failed failed) {
                throw new ServerErrorException(failed.error());
            }
            if (!(reply instanceof Reply.Rows result) || result.rows().isEmpty()) {
                throw new MalformedPacketException("the source does not tell its server_uuid");
            }
            serverUuid = String.valueOf(result.rows().get(0).get(0));
            return this;
        });
    }

    /**
     * Sends a client's command. The future says whether the answer held no error.
     *
     * @param sink takes over the answer's bytes as they come, numbered to follow the command
     */
    CompletableFuture<Boolean> send(Packet command, Consumer<ByteBuf> sink) {
        assert channel.eventLoop().inEventLoop();
        CompletableFuture<Boolean> succeeded = new CompletableFuture<>();
        if (!channel.isActive()) {
            return CompletableFuture.failedFuture(lost());
        }
        boolean answered = CommandCode.isAnswered(command.type());
        if (answered) {
            ReplyTracker tracker =
                    new ReplyTracker(command.type(), source.capabilities(), command.nextSequence(), status);
            state = state.moveTo(new AwaitingReply(tracker, sink, succeeded));
        }
        write(command.payload()).addListener(written -> {
            if (!written.isSuccess()) {
                succeeded.completeExceptionally(lost());
                channel.close();
            } else if (!answered) {
                succeeded.complete(true); // Only once written, or COM_STMT_SEND_LONG_DATA would pile up here.
            }
        });
        return succeeded;
    }

    /** Runs a statement with a small result. */
    CompletableFuture<Reply> query(byte[] sql) {
        ByteBuf payload = Unpooled.buffer();
        new Query("").encode(payload, source.capabilities());
        byte[] command = ByteBufUtil.getBytes(payload.writeBytes(sql));
        payload.release();

        PacketBuffer received = new PacketBuffer();
        ReplyReader reader = new ReplyReader(source.capabilities(), MAX_COLLECTED_BYTES);
        Consumer<ByteBuf> collect = bytes -> {
            received.add(channel.alloc(), bytes);
            Packet packet;
            while ((packet = received.next(MAX_COLLECTED_BYTES)) != null) {
                reader.accept(packet);
            }
        };
        return sendInTime(command, collect)
                .whenComplete((succeeded, failure) -> received.clear())
                .thenApply(succeeded -> reader.replies().get(0));
    }

    /** Turns multi-statements on or off for the session. They are off at first. */
    CompletableFuture<?> allowMultiStatements(boolean allowed) {
        if (allowed == multiStatements) {
            return CompletableFuture.completedFuture(null);
        }
        byte[] command = {CommandCode.SET_OPTION, (byte) (allowed ? 0 : 1), 0};
        return sendInTime(command, ByteBuf::release).thenAccept(succeeded -> {
            if (!succeeded) {
                throw new MalformedPacketException("the source refuses to turn multi-statements on or off");
            }
            multiStatements = allowed;
        });
    }

    /** Back-pressure on the reply under way. Between replies the socket is always read, so that a close is noticed. */
    void setReading(boolean reading) {
        if (isBusy() && channel.isActive()) {
            channel.config().setAutoRead(reading);
        }
    }

    /** Whether the source still owes an answer. */
    boolean isBusy() {
        assert channel.eventLoop().inEventLoop();
        return state instanceof AwaitingReply;
    }

    /** The flags that describe the session, without those that describe one result. */
    int status() {
        return status & SESSION_FLAGS;
    }

    int capabilities() {
        return source.capabilities();
    }

    long connectionId() {
        return source.greeting().connectionId();
    }

    String serverUuid() {
        return serverUuid;
    }

    Endpoint endpoint() {
        return endpoint;
    }

    void onClose(Runnable action) {
        channel.closeFuture().addListener(closed -> action.run());
    }

    void close() {
        if (channel.isActive() && !isBusy()) {
            source.sendQuit();
        }
        channel.close();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (!(state instanceof AwaitingReply current)) {
            // The only thing that MySQL sends unasked is the error before it closes an idle connection.
            ((ByteBuf) message).release();
            channel.close();
            return;
        }
        unscanned = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(context.alloc(), unscanned, (ByteBuf) message);
        int start = unscanned.readerIndex();
        current.tracker().scan(unscanned);
        ByteBuf scanned = unscanned.retainedSlice(start, unscanned.readerIndex() - start);
        boolean more = unscanned.isReadable();
        if (!more) {
            dropUnscanned();
        }
        current.sink().accept(scanned);
        if (current.tracker().isComplete() && channel.isActive()) {
            state = state.moveTo(new Idle());
            status = current.tracker().status();
            if (more) {
                channel.close();
            }
            current.succeeded().complete(!current.tracker().failed());
            resumeReading();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (cause instanceof IOException) {
            LOG.debug("Lost a pass-through connection to {}: {}", endpoint, Reason.of(cause));
        } else {
            LOG.warn("Closing a pass-through connection to {}: {}", endpoint, Reason.of(cause));
        }
        channel.close();
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        dropUnscanned();
        State last = state;
        state = state.moveTo(new Closed());
        if (last instanceof AwaitingReply unanswered) {
            unanswered.succeeded().completeExceptionally(lost());
        }
    }

    /** Call last in channelRead, because turning auto-read on may call that again at once. */
    private void resumeReading() {
        if (channel.isActive()) {
            channel.config().setAutoRead(true);
        }
    }

    private CompletableFuture<Boolean> sendInTime(byte[] command, Consumer<ByteBuf> sink) {
        Runnable giveUp = channel::close;
        Future<?> deadline = channel.eventLoop().schedule(giveUp, replyTimeout.toMillis(), TimeUnit.MILLISECONDS);
        return send(new Packet(0, command), sink).whenComplete((succeeded, failure) -> deadline.cancel(false));
    }

    private ChannelFuture write(byte[] payload) {
        source.beginCommand();
        return channel.writeAndFlush(PacketWriter.frame(channel.alloc(), 0, out -> out.writeBytes(payload)));
    }

    private void dropUnscanned() {
        unscanned.release();
        unscanned = Unpooled.EMPTY_BUFFER;
    }

    private IOException lost() {
        return new IOException("the connection to " + endpoint + " ended, or gave no answer in time");
    }
}
