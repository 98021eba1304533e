package io.binlogrelay.server.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.CompressionCodec;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketBuffer;
import io.binlogrelay.protocol.packet.ReplyReader;
import io.binlogrelay.storage.segment.PropertyText;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.HexFormat;
import java.util.List;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A server's replies from the socket up: compression, packet framing and result sets. The first byte picks settings. */
final class PacketTarget implements Target {
    private static final int LIMIT = 1 << 16;

    /** All the packets that real programs were seen to send. */
    static List<byte[]> captured() throws IOException {
        try (InputStream in = PacketTarget.class.getResourceAsStream("/captured-packets.properties")) {
            return new TreeMap<>(PropertyText.parse(new String(in.readAllBytes(), UTF_8)))
                    .values().stream().map(HexFormat.of()::parseHex).toList();
        }
    }

    @Override
    public List<byte[]> seeds() throws IOException {
        return captured().stream()
                .flatMap(bytes -> IntStream.range(0, 6)
                        .mapToObj(mode -> ByteBuffer.allocate(1 + bytes.length)
                                .put((byte) mode)
                                .put(bytes)
                                .array()))
                .toList();
    }

    @Override
    public void run(byte[] input) {
        int mode = input.length == 0 ? 0 : input[0] & 0xff;
        EmbeddedChannel channel = new EmbeddedChannel();
        if (mode % 3 > 0) {
            channel.pipeline().addLast(new CompressionCodec(Compressor.values()[mode % 3 - 1], LIMIT));
        }
        PacketBuffer packets = new PacketBuffer();
        ReplyReader reader = new ReplyReader(mode % 2 == 0 ? Capabilities.DEPRECATE_EOF : 0, LIMIT);
        int piece = 256 - mode;
        try {
            for (int at = 1; at < input.length; at += piece) {
                channel.writeInbound(Unpooled.copiedBuffer(input, at, Math.min(piece, input.length - at)));
                for (ByteBuf plain; (plain = channel.readInbound()) != null; ) {
                    packets.add(channel.alloc(), plain);
                }
                for (Packet packet; (packet = packets.next(LIMIT)) != null; ) {
                    if (reader.accept(packet)) {
                        assertThat(reader.replies()).isNotEmpty();
                        return;
                    }
                }
            }
        } catch (MalformedPacketException refused) {
            assertThat(refused).message().isNotBlank();
        } finally {
            packets.clear();
            channel.finishAndReleaseAll();
        }
    }
}
