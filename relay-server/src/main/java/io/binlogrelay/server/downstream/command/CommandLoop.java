package io.binlogrelay.server.downstream.command;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.CompressionCodec;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketBuffer;
import io.binlogrelay.protocol.packet.PacketTooLargeException;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.limits.MemoryBudget;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.statemachine.MachineState;
import io.binlogrelay.server.threads.Completions;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads a logged-in client's commands and has them run, one at a time. Event loop only.
 *
 * <p>A command is taken only when the one before is answered and the client is taking bytes. Meanwhile the socket is
 * still read, so that a close is noticed, but only up to a small backlog. So neither pipelining nor unread replies
 * can make memory grow. What one command or reply does hold counts towards a budget of all clients.
 */
final class CommandLoop extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(CommandLoop.class);
    private static final int MAX_COMMAND_BYTES = 1 << 20;
    private static final int MAX_BACKLOG_BYTES = 16 * 1024;
    private static final int MAX_COMMANDS_PER_TURN = 16;

    /** A running command holds its packet and a copy of its text. */
    private static final int HEAP_PER_COMMAND_BYTE = 2;
    /** Decoding a GTID set makes several objects for each uuid. */
    private static final int HEAP_PER_GTID_SET_BYTE = 10;

    /**
     * How long to go on reading after an error. Closing a socket with unread input resets the connection, and the
     * client would lose the error.
     */
    private static final Duration LINGER = Duration.ofSeconds(1);

    enum State implements MachineState<State> {
        /** The next command may be taken. */
        IDLE,
        /** A command has not been answered yet. */
        RUNNING,
        /** A dump owns the output for good. Commands are still read, but not answered. */
        DUMPING,
        /** Input is dropped. Both a failure and the close lead here, so it may follow itself. */
        CLOSING;

        @Override
        public boolean mayBecome(State next) {
            return next == CLOSING
                    || switch (this) {
                        case IDLE -> next == RUNNING;
                        case RUNNING -> next == IDLE || next == DUMPING;
                        case DUMPING, CLOSING -> false;
                    };
        }
    }

    /** What the deadline is running for. If that does not come in time, the connection is closed. */
    private enum Awaited {
        NOTHING,
        COMMAND,
        ROOM_TO_WRITE,
        END_OF_LINGER
    }

    private final ClientConnection connection;
    private final Channel channel;
    private final SqlSession sql;
    private final Commands commands;
    private final CommandAudit audit;
    private final @Nullable CompressionCodec compression;
    private final int maxCommandBytes;
    private final ClientMemory memory;
    private final MemoryBudget.Share share;
    private final PacketBuffer received = new PacketBuffer();
    private State state = State.IDLE;
    private Awaited awaited = Awaited.NOTHING;
    private @Nullable ScheduledFuture<?> deadline;
    /** As of the last command's end: while one runs, the variables may belong to another thread. */
    private long variablesBytes;

    private long runningBytes;
    private boolean inTurn;
    private boolean turnPosted;

    private CommandLoop(
            ClientConnection connection,
            PassThrough.Client client,
            LoginRequest login,
            Commands commands,
            ClientMemory memory) {
        this.connection = connection;
        this.channel = client.channel();
        this.sql = client.sql();
        this.commands = commands;
        this.audit = new CommandAudit(client.caller().audit());
        this.memory = memory;
        this.share = memory.newShare();
        this.maxCommandBytes =
                client.caller().account().passThrough() ? RelayConfig.PassThrough.MAX_COMMAND_BYTES : MAX_COMMAND_BYTES;
        Compressor compressor = Compressor.agreed(client.capabilities());
        // A frame may hold the largest command, with its headers.
        this.compression = compressor == null
                ? null
                : new CompressionCodec(
                        compressor, maxBytesOf(CommandCode.BINLOG_DUMP_GTID) + 1024, login.ignoresInnerSequenceIds());
    }

    /** Adds the loop, and compression if it was agreed, at the pipeline's end. */
    static void install(
            ClientConnection connection,
            PassThrough.Client client,
            LoginRequest login,
            Commands commands,
            ClientMemory memory) {
        CommandLoop loop = new CommandLoop(connection, client, login, commands, memory);
        if (loop.compression != null) {
            client.channel().pipeline().addLast(loop.compression);
        }
        client.channel().pipeline().addLast(loop);
        loop.updateDeadline();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (state == State.CLOSING) {
            ((ByteBuf) message).release();
        } else {
            received.add(context.alloc(), (ByteBuf) message);
            takeTurn();
        }
    }

    @Override
    public void channelWritabilityChanged(ChannelHandlerContext context) {
        if (state != State.DUMPING) {
            commands.writabilityChanged();
            takeTurn();
        }
        context.fireChannelWritabilityChanged();
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (ClientConnection.KILL_QUERY.equals(event)) {
            commands.cancel();
        } else {
            context.fireUserEventTriggered(event);
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        fail(cause);
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        state = state.moveTo(State.CLOSING);
        await(Awaited.NOTHING, Duration.ZERO);
        received.clear();
        share.resize(0);
        sql.cancel();
        commands.closePassThrough();
    }

    private boolean ready() {
        return channel.isActive() && (state == State.DUMPING || (state == State.IDLE && channel.isWritable()));
    }

    private void takeTurn() {
        assert channel.eventLoop().inEventLoop();
        if (inTurn || state == State.CLOSING) {
            return;
        }
        inTurn = true;
        try {
            runCommands();
            holdMemory(received.nextType(), 1);
        } catch (RuntimeException e) {
            fail(e);
        } finally {
            inTurn = false;
        }
        if (state != State.CLOSING) {
            updateDeadline();
            // Last, because turning auto-read on may call channelRead at once.
            channel.config().setAutoRead((ready() && !turnPosted) || received.sizeBytes() < MAX_BACKLOG_BYTES);
        }
    }

    private void runCommands() {
        for (int taken = 0; ready() && !turnPosted; taken++) {
            if (taken == MAX_COMMANDS_PER_TURN) {
                postTurn();
                return;
            }
            Packet command = received.next(maxBytesOf(received.nextType()));
            if (command == null) {
                return;
            }
            boolean hasGtids = command.type() == CommandCode.BINLOG_DUMP_GTID;
            runningBytes =
                    (long) command.payload().length * (hasGtids ? HEAP_PER_GTID_SET_BYTE : HEAP_PER_COMMAND_BYTE);
            if (!holdMemory(command.type(), command.nextSequence())) {
                return;
            }
            if (state == State.IDLE) {
                run(command);
            } else {
                commands.runDuringDump(command);
                runningBytes = 0;
            }
        }
    }

    /** @param type -1 while it is not known */
    private int maxBytesOf(int type) {
        return type == CommandCode.BINLOG_DUMP_GTID || type == -1
                ? Math.max(maxCommandBytes, DumpRequest.MAX_BYTES)
                : maxCommandBytes;
    }

    /** Brings the connection's share up to date. If there is no room for it, ends the connection and returns false. */
    private boolean holdMemory(int commandType, int replySequence) {
        if (state == State.CLOSING || !channel.isActive()) {
            return false;
        }
        // A dump has a budget of its own for what its client has not taken.
        long unreadBytes = state == State.DUMPING ? 0 : channel.bytesBeforeWritable();
        if (share.resize(received.sizeBytes() + runningBytes + unreadBytes + variablesBytes)) {
            return true;
        }
        closeWith(commandType, memory.noRoomForCommands(), replySequence);
        return false;
    }

    /** Scheduled, not executed: that lets the loop serve its other sockets first. */
    private void postTurn() {
        turnPosted = true;
        Runnable resume = () -> {
            turnPosted = false;
            takeTurn();
        };
        channel.eventLoop().schedule(resume, 0, TimeUnit.NANOSECONDS);
    }

    private void run(Packet command) {
        state = state.moveTo(State.RUNNING);
        await(Awaited.NOTHING, Duration.ZERO);
        beginReply();
        commands.run(command).whenComplete((done, failure) -> {
            runningBytes = 0;
            variablesBytes = sql.heapBytes();
            if (state == State.RUNNING) {
                state = state.moveTo(connection.dump() == null ? State.IDLE : State.DUMPING);
            }
            if (failure != null) {
                fail(Completions.cause(failure));
            } else if (connection.dump() == null) {
                connection.idle(sql.database());
            }
            takeTurn();
        });
    }

    private void beginReply() {
        if (compression != null) {
            compression.beginReply();
        }
    }

    private void updateDeadline() {
        if (state == State.DUMPING) {
            await(Awaited.NOTHING, Duration.ZERO); // A dump has its own write timeout.
        } else if (!channel.isWritable()) {
            await(Awaited.ROOM_TO_WRITE, sql.netWriteTimeout());
        } else if (state == State.RUNNING) {
            await(Awaited.NOTHING, Duration.ZERO);
        } else {
            await(Awaited.COMMAND, sql.waitTimeout());
        }
    }

    /** Waiting for the same thing again leaves the deadline alone, so a trickle of bytes does not extend it. */
    private void await(Awaited next, Duration limit) {
        if (next == awaited) {
            return;
        }
        awaited = next;
        if (deadline != null) {
            deadline.cancel(false);
            deadline = null;
        }
        if (next != Awaited.NOTHING) {
            Runnable close = () -> {
                LOG.debug("Closing {} after waiting {} ms for {}", connection, limit.toMillis(), next);
                channel.close();
            };
            deadline = channel.eventLoop().schedule(close, limit.toMillis(), TimeUnit.MILLISECONDS);
        }
    }

    private void fail(Throwable cause) {
        if (state == State.CLOSING) {
            return;
        }
        if (cause instanceof PacketTooLargeException tooLarge) {
            closeWith(
                    received.nextType(),
                    new ServerError(1153, "08S01", "Command too large: " + tooLarge.getMessage()),
                    tooLarge.nextSequence());
            return;
        }
        if (cause instanceof IOException
                || cause instanceof MalformedPacketException
                || cause instanceof ServerErrorException
                || cause instanceof DecoderException) {
            LOG.debug("Closing {}: {}", connection, Reason.of(cause));
        } else {
            LOG.error("Closing {} after an internal error", connection, cause);
        }
        if (!(cause instanceof IOException)) {
            audit.willClose(Reason.of(cause));
        }
        close();
    }

    private void closeWith(int commandType, ServerError error, int sequence) {
        // In the middle of a reply or a dump, an error would land inside another packet.
        if (state != State.IDLE) {
            LOG.debug("Closing {}: {}", connection, error);
            audit.willClose(error.message());
            close();
            return;
        }
        state = state.moveTo(State.CLOSING);
        received.clear();
        audit.refused(commandType, error);
        beginReply();
        channel.writeAndFlush(PacketWriter.frame(channel.alloc(), sequence, error::encode));
        await(Awaited.END_OF_LINGER, LINGER);
        channel.config().setAutoRead(compression == null); // Dropping bytes is cheap; unpacking them is not.
    }

    private void close() {
        state = state.moveTo(State.CLOSING);
        received.clear();
        channel.config().setAutoRead(false);
        channel.close();
    }
}
