package io.binlogrelay.protocol.packet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.Captured;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.SplittableRandom;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PacketTest {
    /** Reads the stream as it would arrive in two parts. */
    static List<Packet> readCutAt(byte[] stream, int cut) {
        PacketBuffer buffer = new PacketBuffer();
        List<Packet> packets = new ArrayList<>();
        for (byte[] part : List.of(Arrays.copyOf(stream, cut), Arrays.copyOfRange(stream, cut, stream.length))) {
            buffer.add(ByteBufAllocator.DEFAULT, Unpooled.copiedBuffer(part));
            for (Packet packet = buffer.next(1 << 26); packet != null; packet = buffer.next(1 << 26)) {
                packets.add(packet);
            }
        }
        assertThat(buffer.sizeBytes()).isZero();
        return packets;
    }

    @Test
    void theStartOfThePacketAfterALargeOneDoesNotKeepItsBuffer() {
        ByteBuf received = Unpooled.buffer()
                .writeMediumLE(1 << 20)
                .writeZero(1 + (1 << 20))
                .writeByte(7);
        PacketBuffer buffer = new PacketBuffer();
        buffer.add(ByteBufAllocator.DEFAULT, received);

        assertThat(buffer.next(1 << 20)).isNotNull();

        assertThat(received.refCnt()).isZero();
        assertThat(buffer.sizeBytes()).isOne();
        buffer.clear();
    }

    @Property(tries = 50, seed = "1")
    void readsTheSamePacketsAtEverySplit(@ForAll @Size(max = 5) List<byte @Size(max = 40) []> payloads) {
        byte[] stream = Captured.encoded(out -> {
            PacketWriter writer = new PacketWriter(out, 254);
            payloads.forEach(payload -> writer.write(piece -> piece.writeBytes(payload)));
        });
        for (int cut = 0; cut <= stream.length; cut++) {
            List<Packet> packets = readCutAt(stream, cut);
            assertThat(packets).map(Packet::payload).containsExactlyElementsOf(payloads);
            assertThat(packets)
                    .map(Packet::sequence)
                    .isEqualTo(List.of(254, 255, 0, 1, 2).subList(0, payloads.size()));
        }
    }

    @ParameterizedTest
    @CsvSource({"16777214, 1", "16777215, 2", "16777216, 2", "33554430, 3"})
    void splitsAndJoinsLargeMessages(int sizeBytes, int pieces) {
        byte[] payload = new byte[sizeBytes];
        new SplittableRandom(1).nextBytes(payload);
        byte[] stream = Captured.encoded(out -> new PacketWriter(out, 0).write(piece -> piece.writeBytes(payload)));

        assertThat(stream.length).isEqualTo(sizeBytes + 4 * pieces);
        assertThat(Packet.read(Unpooled.wrappedBuffer(stream, 0, stream.length - 1), sizeBytes))
                .isNull();
        Packet packet = Packet.read(Unpooled.wrappedBuffer(stream), sizeBytes);
        assertThat(packet.nextSequence()).isEqualTo(pieces);
        assertThat(Arrays.mismatch(packet.payload(), payload)).isEqualTo(-1);
    }

    @Test
    void refusesByTheHeaderAlone() {
        ByteBuf header = Unpooled.buffer().writeMediumLE(101).writeByte(7);
        assertThat(Packet.read(header, 101)).isNull();
        assertThatThrownBy(() -> Packet.read(header, 100))
                .isInstanceOfSatisfying(
                        PacketTooLargeException.class,
                        e -> assertThat(e.nextSequence()).isEqualTo(8));
    }

    @ParameterizedTest
    @CsvSource({"250, fa", "251, fcfb00", "65535, fcffff", "65536, fd000001", "16777216, fe0000000100000000"})
    void lengthEncodedIntegersChangeSizeAtTheRightValues(long value, String hex) {
        assertThat(Captured.encoded(out -> Fields.writeLenenc(out, value)))
                .asHexString()
                .isEqualToIgnoringCase(hex);
        assertThat(new FieldReader(HexFormat.of().parseHex(hex)).lenenc()).isEqualTo(value);
    }

    @ParameterizedTest
    @CsvSource({"02aa", "feffffffffffffffff", "fe0100000001000000aa", "ff"})
    void aFalseLengthIsMalformed(String hex) {
        assertThatThrownBy(new FieldReader(HexFormat.of().parseHex(hex))::lenencText)
                .isInstanceOf(MalformedPacketException.class);
    }
}
