package io.binlogrelay.protocol.packet;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.Captured;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.HexFormat;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CompressionCodecTest {
    private static final int LIMIT = 1 << 20;

    @ParameterizedTest
    @EnumSource
    void unpacksARealServersFrameAtEverySplit(Compressor compressor) {
        byte[] frame = Captured.bytes(compressor + ".reply");
        for (int cut = 0; cut <= frame.length; cut++) {
            EmbeddedChannel channel = channel(compressor);
            channel.writeInbound(Unpooled.copiedBuffer(frame, 0, cut));
            channel.writeInbound(Unpooled.copiedBuffer(frame, cut, frame.length - cut));
            List<Packet> packets = PacketTest.readCutAt(drain(channel.inboundMessages()), 0);
            assertThat(packets.get(2).fields().cell()).isEqualTo("ab".repeat(100));
        }
    }

    @Property(tries = 20, seed = "3")
    void anyBytesComeOutAsTheyWentIn(@ForAll Compressor compressor, @ForAll long seed, @ForAll boolean repetitive) {
        Random random = new Random(seed);
        byte[] plain = new byte[random.nextInt(random.nextBoolean() ? 100 : 600_000)];
        if (!repetitive) {
            random.nextBytes(plain);
        }
        byte[] frames = pack(compressor, plain);
        assertThat(frames.length).isLessThanOrEqualTo(repetitive ? 60 + plain.length / 50 : plain.length + 21);
        EmbeddedChannel channel = channel(compressor);
        for (int at = 0, size; at < frames.length; at += size) {
            size = Math.min(frames.length - at, 1 + random.nextInt(1 + frames.length / 4));
            channel.writeInbound(Unpooled.copiedBuffer(frames, at, size));
        }
        assertThat(drain(channel.inboundMessages())).isEqualTo(plain);
    }

    @Test
    void frameIdsRestartOnlyWhenTheOwnerSaysSo() {
        EmbeddedChannel channel = channel(Compressor.ZLIB);
        CompressionCodec codec = channel.pipeline().get(CompressionCodec.class);
        channel.writeInbound(Unpooled.wrappedBuffer(HexFormat.of().parseHex("01000004000000aa")));
        codec.beginReply();
        assertThat(nextFrameId(channel)).isEqualTo(5);
        channel.writeInbound(Unpooled.wrappedBuffer(pack(Compressor.ZLIB, new byte[5]))); // A ping in mid-dump.
        assertThat(nextFrameId(channel)).isEqualTo(6);
        codec.beginCommand();
        assertThat(nextFrameId(channel)).isZero();
        channel.finishAndReleaseAll();
    }

    @Test
    void unpacksNothingWhileReadingIsOff() {
        EmbeddedChannel channel = channel(Compressor.ZSTD);
        channel.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelRead(ChannelHandlerContext context, Object message) {
                context.channel().config().setAutoRead(false);
                context.fireChannelRead(message);
            }
        });
        channel.writeInbound(Unpooled.wrappedBuffer(pack(Compressor.ZSTD, new byte[LIMIT])));
        for (int frames = 1; frames <= 4; frames++) {
            assertThat(channel.inboundMessages()).hasSize(frames);
            channel.config().setAutoRead(true);
        }
        assertThat(drain(channel.inboundMessages())).hasSize(LIMIT);
    }

    @ParameterizedTest
    @EnumSource
    void refusesFalseSizesAndDamage(Compressor compressor) {
        for (int announced : List.of(247, 249, LIMIT + 1)) {
            ByteBuf frame = Unpooled.wrappedBuffer(Captured.bytes(compressor + ".reply"))
                    .setMediumLE(4, announced);
            assertThatThrownBy(() -> channel(compressor).writeInbound(frame))
                    .isInstanceOf(MalformedPacketException.class);
        }
        ByteBuf damaged =
                Unpooled.wrappedBuffer(Captured.bytes(compressor + ".reply")).setByte(7, 0);
        assertThatThrownBy(() -> channel(compressor).writeInbound(damaged)).hasMessageContaining("does not unpack");
    }

    private static EmbeddedChannel channel(Compressor compressor) {
        return new EmbeddedChannel(new CompressionCodec(compressor, LIMIT));
    }

    private static byte[] pack(Compressor compressor, byte[] plain) {
        EmbeddedChannel channel = channel(compressor);
        channel.writeOutbound(Unpooled.wrappedBuffer(plain));
        return drain(channel.outboundMessages());
    }

    private static int nextFrameId(EmbeddedChannel channel) {
        channel.writeOutbound(Unpooled.wrappedBuffer(new byte[1]));
        return drain(channel.outboundMessages())[3];
    }

    private static byte[] drain(Queue<Object> messages) {
        return Captured.encoded(out -> {
            for (ByteBuf part; (part = (ByteBuf) messages.poll()) != null; part.release()) {
                out.writeBytes(part);
            }
        });
    }
}
