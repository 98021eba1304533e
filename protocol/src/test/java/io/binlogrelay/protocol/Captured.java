package io.binlogrelay.protocol;

import io.binlogrelay.protocol.packet.Packet;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HexFormat;
import java.util.Properties;
import java.util.function.Consumer;

/** Packets that real MySQL programs sent; captured-packets.properties says how. */
public final class Captured {
    private Captured() {}

    public static byte[] bytes(String name) {
        try (InputStream in = Captured.class.getResourceAsStream("/captured-packets.properties")) {
            Properties all = new Properties();
            all.load(in);
            return HexFormat.of().parseHex(all.getProperty(name));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static Packet packet(String name) {
        return Packet.read(Unpooled.wrappedBuffer(bytes(name)), Integer.MAX_VALUE);
    }

    public static byte[] encoded(Consumer<ByteBuf> encoder) {
        ByteBuf out = Unpooled.buffer();
        encoder.accept(out);
        return ByteBufUtil.getBytes(out);
    }
}
