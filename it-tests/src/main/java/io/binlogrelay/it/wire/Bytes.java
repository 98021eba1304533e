package io.binlogrelay.it.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Builds and reads the protocol's little-endian fields. */
final class Bytes {
    private final ByteArrayOutputStream out = new ByteArrayOutputStream();

    Bytes integer(long value, int width) {
        for (int i = 0; i < width; i++) {
            out.write((int) (value >>> (8 * i)));
        }
        return this;
    }

    Bytes raw(byte[] value) {
        out.writeBytes(value);
        return this;
    }

    Bytes text(String value) {
        return raw(value.getBytes(UTF_8));
    }

    Bytes terminated(String value) {
        return text(value).integer(0, 1);
    }

    Bytes counted(byte[] value) {
        return (value.length < 251 ? integer(value.length, 1) : integer(0xfd, 1).integer(value.length, 3)).raw(value);
    }

    byte[] toArray() {
        return out.toByteArray();
    }

    static ByteBuffer reader(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    static long readInteger(ByteBuffer in, int width) {
        long value = 0;
        for (int i = 0; i < width; i++) {
            value |= (in.get() & 0xffL) << (8 * i);
        }
        return value;
    }

    static long readLength(ByteBuffer in) {
        int first = in.get() & 0xff;
        return switch (first) {
            case 0xfc -> readInteger(in, 2);
            case 0xfd -> readInteger(in, 3);
            case 0xfe -> readInteger(in, 8);
            default -> first;
        };
    }

    static byte[] read(ByteBuffer in, long length) {
        byte[] bytes = new byte[Math.toIntExact(length)];
        in.get(bytes);
        return bytes;
    }

    static String readTerminated(ByteBuffer in) {
        ByteArrayOutputStream text = new ByteArrayOutputStream();
        for (byte b = in.get(); b != 0; b = in.get()) {
            text.write(b);
        }
        return text.toString(UTF_8);
    }
}
