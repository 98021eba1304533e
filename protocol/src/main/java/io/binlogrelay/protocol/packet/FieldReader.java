package io.binlogrelay.protocol.packet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Reads a payload's fields in turn. A field that overruns it throws {@link MalformedPacketException}. */
public final class FieldReader {
    private static final int NULL_CELL = 0xfb;

    private final byte[] bytes;
    private int at;

    public FieldReader(byte[] bytes) {
        this.bytes = bytes;
    }

    public int offset() {
        return at;
    }

    public int remaining() {
        return bytes.length - at;
    }

    public int peek() {
        require(1);
        return Byte.toUnsignedInt(bytes[at]);
    }

    public FieldReader skip(long count) {
        at += require(count);
        return this;
    }

    public int u8() {
        return (int) integer(1);
    }

    public int u16() {
        return (int) integer(2);
    }

    public long u32() {
        return integer(4);
    }

    /** Little-endian; eight bytes may come out negative. */
    public long integer(int sizeBytes) {
        require(sizeBytes);
        long value = 0;
        for (int i = 0; i < sizeBytes; i++) {
            value |= Byte.toUnsignedLong(bytes[at++]) << (8 * i);
        }
        return value;
    }

    /** A length-encoded integer. */
    public long lenenc() {
        int first = u8();
        return switch (first) {
            case 0xfc -> integer(2);
            case 0xfd -> integer(3);
            case 0xfe -> integer(8);
            case NULL_CELL, 0xff ->
                throw new MalformedPacketException("byte 0x%02x at offset %d is not a length".formatted(first, at - 1));
            default -> first;
        };
    }

    public byte[] bytes(long count) {
        int start = at;
        skip(count);
        return Arrays.copyOfRange(bytes, start, at);
    }

    public String text(long sizeBytes) {
        int start = at;
        skip(sizeBytes);
        return new String(bytes, start, at - start, UTF_8);
    }

    public String lenencText() {
        return text(lenenc());
    }

    /** A cell of a text row; null is SQL NULL. */
    public @Nullable String cell() {
        if (peek() == NULL_CELL) {
            skip(1);
            return null;
        }
        return LosslessUtf8.decode(bytes(lenenc()));
    }

    /** Up to a NUL, which is skipped, or to the end: some peers leave the last NUL out. */
    public String terminatedText() {
        int end = at;
        while (end < bytes.length && bytes[end] != 0) {
            end++;
        }
        String text = text(end - at);
        skip(Math.min(1, remaining()));
        return text;
    }

    public String restText() {
        return text(remaining());
    }

    private int require(long count) {
        if (count < 0 || count > remaining()) {
            throw new MalformedPacketException("a field at offset %d needs %s bytes, but the packet has %d left"
                    .formatted(at, Long.toUnsignedString(count), remaining()));
        }
        return (int) count;
    }
}
