package io.binlogrelay.server.client;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.command.Query;
import io.binlogrelay.protocol.command.RegisterReplica;
import io.binlogrelay.protocol.command.SemiSyncAck;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketBuffer;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyReader;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.statemachine.MachineState;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A {@link SourceConnection} over a channel. Its public methods only post to the event loop, which owns the state. */
final class ChannelConnection extends ChannelInboundHandlerAdapter implements SourceConnection {
    private static final int MAX_REPLY_BYTES = 32 << 20;
    private static final int MAX_WAITING_COMMANDS = 256;

    /** How long a closed connection stays to take the answer that is still on its way. */
    private static final Duration QUIT_WAIT = Duration.ofSeconds(2);

    private sealed interface Command {}

    private record Question(Consumer<ByteBuf> payload, CompletableFuture<Reply> answer) implements Command {}

    private record Dump(DumpRequest request, StreamListener listener) implements Command {}

    sealed interface State extends MachineState<State> {
        /** The legal moves. A dump is a connection's last command. */
        @Override
        default boolean mayBecome(State next) {
            if (this instanceof Idle) {
                return !(next instanceof Idle);
            }
            if (this instanceof AwaitingReply) {
                return next instanceof Idle || next instanceof Closed;
            }
            return this instanceof Dumping && next instanceof Closed;
        }
    }

    record Idle() implements State {}

    record AwaitingReply(Question question, ReplyReader reader, ScheduledFuture<?> deadline) implements State {}

    record Dumping(StreamListener listener) implements State {}

    /** @param failure null if either side simply closed the connection */
    record Closed(@Nullable Throwable failure) implements State {}

    private final SourceChannel source;
    private final Channel channel;
    private final Duration replyTimeout;
    private final PacketBuffer received = new PacketBuffer();
    private final Queue<Command> waiting = new ArrayDeque<>();
    private final AtomicReference<@Nullable SemiSyncAck> unsentAck = new AtomicReference<>();
    private State state = new Idle();

    private ChannelConnection(SourceChannel source, Duration replyTimeout) {
        this.source = source;
        this.channel = source.channel();
        this.replyTimeout = replyTimeout;
    }

    static SourceConnection takeOver(SourceChannel source, Duration replyTimeout) {
        ChannelConnection connection = new ChannelConnection(source, replyTimeout);
        source.channel().pipeline().addLast(connection);
        source.channel().config().setAutoRead(true);
        return connection;
    }

    @Override
    public Greeting greeting() {
        return source.greeting();
    }

    @Override
    public CompletableFuture<Reply> query(String sql) {
        return ask(out -> new Query(sql).encode(out, source.capabilities()));
    }

    @Override
    public CompletableFuture<Reply> register(long serverId, String host, int port) {
        return ask(new RegisterReplica(serverId, host, port)::encode);
    }

    @Override
    public void dump(DumpRequest request, StreamListener listener) {
        post(new Dump(request, listener));
    }

    @Override
    public void setReading(boolean reading) {
        if (channel.isOpen()) {
            channel.config().setAutoRead(reading);
        }
    }

    @Override
    public void acknowledge(String file, long offset) {
        if (unsentAck.getAndSet(new SemiSyncAck(file, offset)) == null && channel.isOpen()) {
            channel.eventLoop().execute(this::sendAck);
        }
    }

    @Override
    public void close() {
        if (channel.eventLoop().inEventLoop()) {
            quit();
        } else if (channel.isOpen()) {
            try {
                channel.eventLoop().execute(this::quit);
            } catch (RejectedExecutionException stopped) {
                // A loop that stops closes its channels.
            }
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        ByteBuf bytes = (ByteBuf) message;
        if (state instanceof Closed) {
            bytes.release();
        } else if (state instanceof Dumping dumping) {
            dumping.listener().onBytes(bytes);
        } else {
            received.add(context.alloc(), bytes);
            Packet packet;
            while ((packet = received.next(MAX_REPLY_BYTES)) != null) {
                accept(packet);
            }
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        sendAck();
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(cause);
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        end(null);
    }

    private CompletableFuture<Reply> ask(Consumer<ByteBuf> payload) {
        Question question = new Question(payload, new CompletableFuture<>());
        post(question);
        return question.answer();
    }

    private void post(Command command) {
        try {
            channel.eventLoop().execute(() -> enqueue(command));
        } catch (RejectedExecutionException e) {
            abandon(command, new IOException("the connection was closed", e));
        }
    }

    private void enqueue(Command command) {
        if (state instanceof Closed closed) {
            abandon(command, closed.failure());
        } else if (!channel.isActive()) {
            abandon(command, null);
        } else if (waiting.size() >= MAX_WAITING_COMMANDS) {
            waiting.add(command);
            fail(new IllegalStateException("more than " + MAX_WAITING_COMMANDS + " commands are waiting"));
        } else {
            waiting.add(command);
            startNext();
        }
    }

    private void startNext() {
        try {
            while (!(state instanceof AwaitingReply) && !waiting.isEmpty()) {
                start(waiting.remove());
            }
        } catch (RuntimeException e) {
            fail(e);
        }
    }

    private void start(Command command) {
        if (state instanceof Dumping) {
            abandon(command, new IllegalStateException("the connection is taken by a dump"));
        } else if (command instanceof Dump dump) {
            moveTo(new Dumping(dump.listener()));
            send(dump.request()::encode);
        } else if (command instanceof Question question) {
            long timeoutMs = replyTimeout.toMillis();
            Runnable giveUp = () -> fail(new IOException("the server did not answer within " + timeoutMs + " ms"));
            moveTo(new AwaitingReply(
                    question,
                    new ReplyReader(source.capabilities(), MAX_REPLY_BYTES),
                    channel.eventLoop().schedule(giveUp, timeoutMs, TimeUnit.MILLISECONDS)));
            send(question.payload());
        }
    }

    private void accept(Packet packet) {
        if (!(state instanceof AwaitingReply current)) {
            // No command is waiting. MySQL sends an error unasked just before it closes an idle connection.
            throw packet.type() == Packet.ERR
                    ? new ServerErrorException(ServerError.decode(packet.payload()))
                    : new MalformedPacketException("the server sent a packet that answers nothing");
        }
        if (current.reader().accept(packet)) {
            moveTo(new Idle());
            current.deadline().cancel(false);
            List<Reply> replies = current.reader().replies();
            Reply last = replies.get(replies.size() - 1);
            current.question().answer().complete(last instanceof Reply.Failed ? last : replies.get(0));
            startNext();
        }
    }

    private void quit() {
        State before = state;
        if (before instanceof Closed || !channel.isActive()) {
            return;
        }
        if (before instanceof Dumping) {
            channel.close(); // A server reads no more commands once it has begun a dump.
            return;
        }
        source.sendQuit();
        end(null);
        Runnable hangUp = channel::close;
        if (before instanceof AwaitingReply) {
            // The server must get rid of its answer before it reads COM_QUIT. It then closes the connection itself.
            Future<?> deadline = channel.eventLoop().schedule(hangUp, QUIT_WAIT.toMillis(), TimeUnit.MILLISECONDS);
            channel.closeFuture().addListener(closed -> deadline.cancel(false));
        } else {
            hangUp.run();
        }
    }

    private void sendAck() {
        if (channel.isWritable()) {
            SemiSyncAck ack = unsentAck.getAndSet(null);
            if (ack != null) {
                send(ack::encode);
            }
        }
    }

    private void send(Consumer<ByteBuf> payload) {
        source.beginCommand();
        channel.writeAndFlush(PacketWriter.frame(channel.alloc(), 0, payload)).addListener(written -> {
            // The cause may be the relay's own, such as a compression library that does not load.
            if (written.cause() != null) {
                fail(written.cause());
            }
        });
    }

    private void fail(Throwable cause) {
        if (!(state instanceof Closed)) {
            end(cause);
            channel.close();
        }
    }

    private void end(@Nullable Throwable failure) {
        State before = state;
        if (before instanceof Closed) {
            return;
        }
        moveTo(new Closed(failure));
        received.clear();
        if (before instanceof AwaitingReply asked) {
            asked.deadline().cancel(false);
            abandon(asked.question(), failure);
        }
        while (!waiting.isEmpty()) {
            abandon(waiting.remove(), failure);
        }
        if (before instanceof Dumping dumping) {
            dumping.listener().onClosed(failure);
        }
    }

    private void moveTo(State next) {
        assert channel.eventLoop().inEventLoop();
        state = state.moveTo(next);
    }

    private static void abandon(Command command, @Nullable Throwable cause) {
        if (command instanceof Dump dump) {
            dump.listener().onClosed(cause);
        } else if (command instanceof Question question) {
            question.answer()
                    .completeExceptionally(cause != null ? cause : new IOException("the connection was closed"));
        }
    }
}
