package io.binlogrelay.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class ReplyTrackerTest {
    private static final int CLASSIC = 0;
    private static final String COLUMN = "0364656600000001610000";
    private static final String EOF = "fe00000200";
    private static final String END = "fe000002000000";
    private static final String ERROR = "ff2505233730313030";

    static Stream<Arguments> answers() {
        int modern = Capabilities.DEPRECATE_EOF;
        return Stream.of(
                answer(CommandCode.QUERY, CLASSIC, "00000002000000"),
                answer(CommandCode.QUERY, CLASSIC, ERROR),
                // Rows that begin like an OK and like a request for a file.
                answer(CommandCode.QUERY, CLASSIC, "01", COLUMN, EOF, "00", "fb", EOF),
                answer(CommandCode.QUERY, modern, "02", COLUMN, COLUMN, "0000", END),
                answer(CommandCode.QUERY, modern, "01", COLUMN, "0161", ERROR),
                // More results, announced after the longest counts there are.
                answer(
                        CommandCode.QUERY,
                        modern,
                        "00" + "fe0100000000000001".repeat(2) + "0a000000",
                        "01",
                        COLUMN,
                        END),
                answer(CommandCode.QUERY, CLASSIC, "01", COLUMN, "fe00000a00", "fe00000a00", "00000002000000"),
                answer(CommandCode.STMT_PREPARE, CLASSIC, "000100000000000000000000"),
                answer(CommandCode.STMT_PREPARE, CLASSIC, "000100000001000200000000", COLUMN, COLUMN, EOF, COLUMN, EOF),
                answer(CommandCode.STMT_PREPARE, modern, "000100000001000100000000", COLUMN, COLUMN),
                // A cursor is opened, then read.
                answer(CommandCode.STMT_EXECUTE, CLASSIC, "01", COLUMN, "fe00004200"),
                answer(CommandCode.STMT_EXECUTE, modern, "01", COLUMN, "fe000042000000"),
                answer(CommandCode.STMT_FETCH, CLASSIC, "000001", "000002", "fe00004200"));
    }

    @ParameterizedTest
    @MethodSource("answers")
    void endsAtTheLastByteAndRenumbersWhereverTheBytesAreSplit(int command, int capabilities, List<String> packets) {
        byte[] sent = frame(200, packets);
        for (int split = 0; split < sent.length; split++) {
            ReplyTracker answer = new ReplyTracker(command, capabilities, 1, 0);
            ByteBuf in = Unpooled.wrappedBuffer(sent.clone());

            answer.scan(in.writerIndex(split));
            assertThat(answer.isComplete()).isFalse();
            answer.scan(in.writerIndex(sent.length));

            assertThat(answer.isComplete()).isTrue();
            assertThat(in.isReadable()).isFalse();
            assertThat(in.array()).isEqualTo(frame(1, packets));
            assertThat(answer.failed()).isEqualTo(packets.contains(ERROR));
        }
    }

    @Test
    void aRequestForAClientsFileIsNotPassedOn() {
        ByteBuf in = Unpooled.wrappedBuffer(frame(1, List.of("fb612e637376")));

        assertThatThrownBy(() -> new ReplyTracker(CommandCode.QUERY, CLASSIC, 1, 0).scan(in))
                .hasMessageContaining("asks for a file");
        assertThat(in.readerIndex()).isZero();
    }

    private static Arguments answer(int command, int capabilities, String... packets) {
        return Arguments.of(command, capabilities, List.of(packets));
    }

    private static byte[] frame(int firstSequence, List<String> packets) {
        ByteBuf out = Unpooled.wrappedBuffer(new byte[256]).clear();
        PacketWriter writer = new PacketWriter(out, firstSequence);
        packets.forEach(
                hex -> writer.write(payload -> payload.writeBytes(HexFormat.of().parseHex(hex))));
        return ByteBufUtil.getBytes(out);
    }
}
