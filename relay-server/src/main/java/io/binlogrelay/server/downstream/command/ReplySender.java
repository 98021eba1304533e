package io.binlogrelay.server.downstream.command;

import io.binlogrelay.protocol.packet.ColumnWidths;
import io.binlogrelay.protocol.packet.LazyRows;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyWriter;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Sends the replies to one command. Most go out in one write. Long {@link LazyRows} go a piece at a time, as fast as the
 * client takes them, and the loop serves its other sockets in between. Event loop only.
 */
final class ReplySender {
    /** About 30 KB of SHOW BINARY LOGS. */
    static final int ROWS_PER_TURN = 1000;

    private final Channel channel;
    private final int capabilities;
    private final int status;
    private final Queue<Reply> unsent;
    private final CompletableFuture<@Nullable Void> done = new CompletableFuture<>();
    private int sequence;
    private boolean awaitsRoom;

    // How far the first unsent reply has come, if it is a long one.
    private @Nullable ColumnWidths widths;
    private int measuredRows;
    private int sentRows;

    ReplySender(Channel channel, int capabilities, int firstSequence, int status, List<Reply> replies) {
        this.channel = channel;
        this.capabilities = capabilities;
        this.sequence = firstSequence;
        this.status = status;
        this.unsent = new ArrayDeque<>(replies);
    }

    /** The stage completes when all is written. It need not if the channel closes. */
    CompletionStage<@Nullable Void> start() {
        takeTurn();
        return done;
    }

    void writabilityChanged() {
        if (awaitsRoom && channel.isWritable()) {
            awaitsRoom = false;
            postTurn();
        }
    }

    private void takeTurn() {
        assert channel.eventLoop().inEventLoop();
        try {
            ByteBuf piece = PacketWriter.frameAll(channel.alloc(), sequence, this::writePiece);
            if (piece.isReadable()) {
                channel.writeAndFlush(piece);
            } else {
                piece.release();
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            done.completeExceptionally(e);
            return;
        }
        if (unsent.isEmpty() || !channel.isActive()) {
            done.complete(null);
        } else if (channel.isWritable() || unsent.stream().anyMatch(ReplySender::holdsRows)) {
            // Rows that wait here would count towards no budget. Those in the channel do, once the command loop has
            // looked.
            postTurn();
            if (!channel.isWritable()) {
                channel.pipeline().fireChannelWritabilityChanged();
            }
        } else {
            awaitsRoom = true;
        }
    }

    /** Scheduled, not executed: that lets the loop serve its other sockets first. */
    private void postTurn() {
        channel.eventLoop().schedule(this::takeTurn, 0, TimeUnit.NANOSECONDS);
    }

    private void writePiece(PacketWriter packets) {
        ReplyWriter writer = new ReplyWriter(packets, capabilities);
        while (!unsent.isEmpty()) {
            int flags = status | (unsent.size() > 1 ? ServerStatus.MORE_RESULTS : 0);
            if (unsent.element() instanceof Reply.Rows result
                    && result.rows() instanceof LazyRows rows
                    && rows.size() > ROWS_PER_TURN) {
                if (!advance(result, writer, flags)) {
                    break;
                }
            } else {
                writer.write(unsent.element(), flags);
            }
            unsent.remove();
        }
        sequence = packets.nextSequence();
    }

    /** Measures or writes some rows. Returns true once the result has ended. */
    private boolean advance(Reply.Rows result, ReplyWriter writer, int flags) {
        List<List<@Nullable String>> rows = result.rows();
        if (widths == null) {
            widths = new ColumnWidths(result.columns());
            measuredRows = 0;
            sentRows = 0;
        }
        if (measuredRows < rows.size()) {
            int end = Math.min(rows.size(), measuredRows + ROWS_PER_TURN);
            rows.subList(measuredRows, end).forEach(widths::measure);
            measuredRows = end;
            if (end == rows.size()) {
                writer.writeColumns(widths, flags);
            }
            return false;
        }
        int end = Math.min(rows.size(), sentRows + ROWS_PER_TURN);
        rows.subList(sentRows, end).forEach(writer::writeRow);
        sentRows = end;
        if (end < rows.size()) {
            return false;
        }
        writer.writeEnd(flags, result.warnings());
        widths = null;
        return true;
    }

    private static boolean holdsRows(Reply reply) {
        return reply instanceof Reply.Rows result && !(result.rows() instanceof LazyRows);
    }
}
