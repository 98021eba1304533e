package io.binlogrelay.protocol.packet;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;

/** Writes the fields that {@link ByteBuf} has no method for. Each method borrows {@code out}. */
public final class Fields {
    private Fields() {}

    public static void writeLenenc(ByteBuf out, long value) {
        if (value < 0 || value > 0xff_ffff) {
            out.writeByte(0xfe).writeLongLE(value);
        } else if (value > 0xffff) {
            out.writeByte(0xfd).writeMediumLE((int) value);
        } else if (value >= 0xfb) {
            out.writeByte(0xfc).writeShortLE((int) value);
        } else {
            out.writeByte((int) value);
        }
    }

    public static void writeLenencText(ByteBuf out, String text) {
        byte[] bytes = LosslessUtf8.encode(text);
        writeLenenc(out, bytes.length);
        out.writeBytes(bytes);
    }

    public static void writeTerminatedText(ByteBuf out, String text) {
        out.writeBytes(text.getBytes(UTF_8)).writeByte(0);
    }
}
