package io.binlogrelay.server.downstream.command;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.LazyRows;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyWriter;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.netty.buffer.ByteBuf;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ReplySenderTest {
    private static final int ROWS = 3 * ReplySender.ROWS_PER_TURN + 1;
    private static final List<Reply.Column> COLUMNS = List.of(new Reply.Column("Log_name", Reply.ColumnType.TEXT));

    private final EmbeddedChannel channel = new EmbeddedChannel();
    private int rowsMade;
    private final Reply listing = new Reply.Rows(COLUMNS, new LazyRows(ROWS, index -> {
        rowsMade++;
        return Arrays.asList("binlog." + index);
    }));

    @AfterEach
    void release() {
        channel.finishAndReleaseAll();
    }

    @ParameterizedTest
    @ValueSource(ints = {0, Capabilities.DEPRECATE_EOF})
    void piecesAddUpToTheBytesOfOneWrite(int capabilities) {
        List<Reply> replies = List.of(Reply.OK, listing, listing, Reply.OK);

        CompletionStage<@Nullable Void> done = new ReplySender(channel, capabilities, 1, 0, replies).start();
        assertThat(rowsMade).isEqualTo(ReplySender.ROWS_PER_TURN);
        runTurns();

        ByteBuf whole = PacketWriter.frameAll(channel.alloc(), 1, packets -> {
            for (int i = 0; i < replies.size(); i++) {
                new ReplyWriter(packets, capabilities).write(replies.get(i), i < 3 ? ServerStatus.MORE_RESULTS : 0);
            }
        });
        assertThat(done).isCompleted();
        for (Object message : channel.outboundMessages()) {
            ByteBuf piece = (ByteBuf) message;
            assertThat(piece.readableBytes()).isLessThan(32 << 10);
            assertThat(piece).isEqualTo(whole.readSlice(piece.readableBytes()));
        }
        assertThat(whole.readableBytes()).isZero();
        whole.release();
    }

    @Test
    void makesNoRowsWhileTheClientTakesNone() {
        ReplySender sender = new ReplySender(channel, 0, 1, 0, List.of(listing));
        setWritable(false);

        CompletionStage<@Nullable Void> done = sender.start();
        runTurns();
        assertThat(rowsMade).isEqualTo(ReplySender.ROWS_PER_TURN);

        setWritable(true);
        sender.writabilityChanged();
        runTurns();
        assertThat(done).isCompleted();
    }

    @Test
    void doesNotKeepOtherRowsWaitingOutsideTheBudget() {
        Reply held = new Reply.Rows(COLUMNS, List.of(Arrays.asList("x")));
        setWritable(false);

        CompletionStage<@Nullable Void> done = new ReplySender(channel, 0, 1, 0, List.of(listing, held)).start();
        runTurns();

        assertThat(done).isCompleted();
    }

    private void setWritable(boolean writable) {
        channel.unsafe().outboundBuffer().setUserDefinedWritability(1, writable);
    }

    private void runTurns() {
        while (channel.runScheduledPendingTasks() >= 0) {
            channel.runPendingTasks();
        }
    }
}
