package io.binlogrelay.it.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.UUID;
import java.util.zip.CRC32;

/**
 * One binlog event. Two are equal when their bytes are.
 *
 * <pre>timestamp 4 | type 1 | server id 4 | length 4 | log_pos 4 | flags 2 | body | CRC-32 4, if checksummed</pre>
 *
 * @param file the file that the stream was in when the event came
 */
public record Event(String file, byte[] bytes, boolean checksummed) {
    static final int HEADER_BYTES = 19;
    private static final int FLAGS_OFFSET = 17;
    private static final int IN_USE = 1;

    public long timestamp() {
        return unsigned(0);
    }

    public EventType type() {
        return EventType.of(bytes[4]);
    }

    public boolean is(EventType type) {
        return type() == type;
    }

    public long length() {
        return unsigned(9);
    }

    /** The low 32 bits of the end offset; 0 in a made-up event. */
    public long logPos() {
        return unsigned(13);
    }

    public int flags() {
        return Bytes.reader(bytes).getShort(FLAGS_OFFSET) & 0xffff;
    }

    /** Where a stored event below 4 GiB begins. */
    public Position start() {
        return new Position(file, logPos() - length());
    }

    public Position end() {
        return new Position(file, logPos());
    }

    public boolean isFakeRotate() {
        return is(EventType.ROTATE) && logPos() == 0;
    }

    /** The place that a Rotate or a heartbeat names. */
    public Position target() {
        ByteBuffer in = body();
        switch (type()) {
            case ROTATE -> {
                long offset = in.getLong();
                return new Position(rest(in), offset);
            }
            case HEARTBEAT -> {
                return new Position(rest(in), logPos());
            }
            case HEARTBEAT_V2 -> {
                in.get();
                String name = new String(Bytes.read(in, Bytes.readLength(in)), UTF_8);
                in.getShort(); // the offset's field id and length
                return new Position(name, Bytes.readLength(in));
            }
            default -> throw new IllegalStateException(type() + " names no position");
        }
    }

    /** A Query event's statement; empty for other events. */
    public String sql() {
        if (!is(EventType.QUERY)) {
            return "";
        }
        ByteBuffer in = body();
        return rest(in.position(13 + (in.getShort(11) & 0xffff) + (in.get(8) & 0xff) + 1));
    }

    /** A GTID event's {@code uuid[:tag]:number}; empty for other events, anonymous ones too. */
    public String gtid() {
        ByteBuffer in = body();
        if (is(EventType.GTID)) {
            return uuid(Bytes.read(in.position(1), 16)) + ":" + in.getLong();
        }
        if (!is(EventType.TAGGED_GTID)) {
            return "";
        }
        for (int i = 0; i < 6; i++) {
            varint(in); // format, size, last mandatory field, the flags field, the uuid's field id
        }
        byte[] uuid = new byte[16];
        for (int i = 0; i < uuid.length; i++) {
            uuid[i] = (byte) varint(in);
        }
        varint(in);
        long number = varint(in) >>> 1;
        varint(in);
        return uuid(uuid) + ":" + new String(Bytes.read(in, varint(in)), UTF_8) + ":" + number;
    }

    /** The bytes between header and checksum. */
    public ByteBuffer body() {
        boolean trailer = checksummed && bytes.length == length();
        return ByteBuffer.wrap(bytes, HEADER_BYTES, bytes.length - HEADER_BYTES - (trailer ? 4 : 0))
                .slice()
                .order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Whether the last four bytes are the CRC-32 of the others. */
    public boolean endsInChecksum() {
        CRC32 crc = new CRC32();
        crc.update(bytes, 0, FLAGS_OFFSET);
        crc.update(is(EventType.FORMAT_DESCRIPTION) ? bytes[FLAGS_OFFSET] & ~IN_USE : bytes[FLAGS_OFFSET]);
        crc.update(bytes, FLAGS_OFFSET + 1, bytes.length - FLAGS_OFFSET - 5);
        return crc.getValue() == unsigned(bytes.length - 4);
    }

    Event verified() {
        if (length() != bytes.length) {
            throw new AssertionError(this + " came as " + bytes.length + " bytes");
        }
        if (checksummed && !endsInChecksum()) {
            throw new AssertionError(this + " has a wrong checksum");
        }
        return this;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof Event event && Arrays.equals(bytes, event.bytes);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(bytes);
    }

    @Override
    public String toString() {
        String detail = is(EventType.ROTATE) || type().isHeartbeat() ? "-> " + target() : gtid() + sql();
        return "%s[%s, %d bytes] %.80s"
                .formatted(type(), end(), length(), detail)
                .strip();
    }

    private long unsigned(int offset) {
        return Integer.toUnsignedLong(Bytes.reader(bytes).getInt(offset));
    }

    private static String rest(ByteBuffer in) {
        return UTF_8.decode(in).toString();
    }

    private static String uuid(byte[] bytes) {
        ByteBuffer halves = ByteBuffer.wrap(bytes);
        return new UUID(halves.getLong(0), halves.getLong(8)).toString();
    }

    private static long varint(ByteBuffer in) {
        int width = Integer.numberOfTrailingZeros(~(in.get(in.position()) & 0xff)) + 1;
        return width == 9 ? in.position(in.position() + 1).getLong() : Bytes.readInteger(in, width) >>> width;
    }
}
