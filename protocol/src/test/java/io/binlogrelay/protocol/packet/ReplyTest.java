package io.binlogrelay.protocol.packet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.Captured;
import io.binlogrelay.protocol.packet.Reply.Column;
import io.binlogrelay.protocol.packet.Reply.ColumnType;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;

class ReplyTest {
    private static final Reply SELECTED = new Reply.Rows(
            List.of(
                    new Column("t", ColumnType.TEXT),
                    new Column("i", ColumnType.INTEGER),
                    new Column("u", ColumnType.UNSIGNED_INTEGER),
                    new Column("d", ColumnType.DECIMAL),
                    new Column("n", ColumnType.TEXT)),
            List.of(Arrays.asList("é", "-1", "2", "1.50", null)));
    private static final ServerError NO_VARIABLE = ServerError.general(1193, "Unknown system variable 'nope'");

    @Test
    void readsARealServersRowsWithAndWithoutEof() {
        assertReads(Captured.bytes("select.reply"), Capabilities.DEPRECATE_EOF, List.of(SELECTED));
        assertReads(Captured.bytes("select.classicReply"), 0, List.of(SELECTED));
    }

    @Test
    void readsARealServersSeveralResults() {
        Reply seven = new Reply.Rows(List.of(new Column("7", ColumnType.INTEGER)), List.of(List.of("7")));
        assertReads(
                Captured.bytes("multi.reply"),
                Capabilities.DEPRECATE_EOF,
                List.of(Reply.OK, seven, new Reply.Failed(NO_VARIABLE)));
    }

    @Test
    void writesRowsAndEndsAsARealServerDoes() {
        for (int capabilities : List.of(0, Capabilities.DEPRECATE_EOF)) {
            List<Packet> real =
                    PacketTest.readCutAt(Captured.bytes(capabilities == 0 ? "select.classicReply" : "select.reply"), 0);
            List<Packet> ours = PacketTest.readCutAt(write(List.of(SELECTED), capabilities), 0);
            // The five column definitions differ in width and flags.
            assertThat(ours.subList(6, ours.size())).usingRecursiveComparison().isEqualTo(real.subList(6, real.size()));
        }
    }

    @Test
    void errorsSurviveWithAndWithoutAState() {
        assertThat(Captured.bytes("multi.reply")).endsWith(Captured.encoded(NO_VARIABLE::encode));
        assertThat(ServerError.decode(Captured.encoded(NO_VARIABLE::encodeAsGreeting)))
                .isEqualTo(NO_VARIABLE);
    }

    @Property(tries = 40, seed = "2")
    void readsWhatItWritesAtEverySplit(
            @ForAll @Size(max = 3) List<@StringLength(max = 100) String> cells, @ForAll boolean deprecateEof) {
        List<Reply> replies = List.of(
                new Reply.Ok("Rows matched: 1", 2),
                new Reply.Rows(
                        List.of(new Column("c", ColumnType.TEXT)),
                        cells.stream().map(List::of).toList()),
                SELECTED);
        int capabilities = deprecateEof ? Capabilities.DEPRECATE_EOF : 0;
        assertReads(write(replies, capabilities), capabilities, replies);
    }

    @Test
    void endlessEmptyRowsReachTheLimit() {
        ReplyReader reader = new ReplyReader(Capabilities.DEPRECATE_EOF, 10_000);
        PacketTest.readCutAt(Captured.bytes("select.reply"), 0).subList(0, 6).forEach(reader::accept);
        assertThatThrownBy(() -> IntStream.range(0, 100).forEach(i -> reader.accept(new Packet(0, new byte[5]))))
                .hasMessageContaining("over the limit of 10000 bytes");
    }

    private static byte[] write(List<Reply> replies, int capabilities) {
        return Captured.encoded(out -> {
            ReplyWriter writer = new ReplyWriter(new PacketWriter(out, 1), capabilities);
            for (int i = 0; i < replies.size(); i++) {
                writer.write(
                        replies.get(i),
                        ServerStatus.AUTOCOMMIT | (i + 1 < replies.size() ? ServerStatus.MORE_RESULTS : 0));
            }
        });
    }

    private static void assertReads(byte[] stream, int capabilities, List<Reply> expected) {
        for (int cut = 0; cut <= stream.length; cut++) {
            ReplyReader reader = new ReplyReader(capabilities, 1 << 20);
            List<Boolean> complete = PacketTest.readCutAt(stream, cut).stream()
                    .map(reader::accept)
                    .toList();
            assertThat(complete.indexOf(true)).isEqualTo(complete.size() - 1);
            assertThat(reader.replies()).isEqualTo(expected);
        }
    }
}
