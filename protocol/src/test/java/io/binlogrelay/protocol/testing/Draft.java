package io.binlogrelay.protocol.testing;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Random;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** An event that has no place in a file yet. It is encoded here, apart from the code under test. */
public record Draft(int type, int flags, byte[] body, long time) {
    public static final long TIME = 1_800_000_000;

    public Draft(int type, int flags, byte[] body) {
        this(type, flags, body, TIME);
    }

    public static Draft of(int type, int bodyBytes) {
        return new Draft(type, 0, new byte[bodyBytes]);
    }

    public static Draft description(Checksum checksum, long created) {
        ByteBuffer body = buffer(2 + 50 + 4 + 1 + 42 + 1);
        body.putShort((short) 4).put("8.4.2".getBytes(StandardCharsets.UTF_8));
        body.position(52).putInt((int) created).put((byte) 19);
        body.put(body.limit() - 1, (byte) (checksum == Checksum.CRC32 ? 1 : 0));
        return new Draft(EventType.FORMAT_DESCRIPTION, 0, body.array());
    }

    public static Draft previousGtids(GtidSet set) {
        return new Draft(EventType.PREVIOUS_GTIDS, 0x80, set.encode());
    }

    /** Null makes an anonymous one. */
    public static Draft gtid(@Nullable Gtid gtid, long commitMicros) {
        if (gtid != null && !gtid.source().tag().isEmpty()) {
            return tagged(gtid, commitMicros);
        }
        ByteBuffer body = buffer(56).put((byte) 1);
        if (gtid != null) {
            body.put(uuidBytes(gtid)).putLong(gtid.number());
        }
        body.put(25, (byte) 2).putLong(42, commitMicros);
        return new Draft(gtid == null ? EventType.ANONYMOUS_GTID : EventType.GTID, 0, body.array());
    }

    public static Draft query(String text) {
        byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
        ByteBuffer body = buffer(13 + 2 + bytes.length).put(8, (byte) 1);
        body.position(13).put((byte) 'd').put((byte) 0).put(bytes);
        return new Draft(EventType.QUERY, 0, body.array());
    }

    public static Draft tableMap(int table) {
        return new Draft(EventType.TABLE_MAP, 0, buffer(24).putInt(table).array());
    }

    /** @param bodyBytes at least 8 */
    public static Draft rows(int bodyBytes, boolean endsStatement, Random random) {
        byte[] body = new byte[bodyBytes];
        new SplittableRandom(random.nextLong()).nextBytes(body);
        body[6] = (byte) (endsStatement ? 1 : 0);
        return new Draft(EventType.WRITE_ROWS, 0, body);
    }

    public static Draft xid() {
        return of(EventType.XID, 8);
    }

    public static Draft rotate(String file, long offset) {
        byte[] name = file.getBytes(StandardCharsets.UTF_8);
        return new Draft(
                EventType.ROTATE,
                0,
                buffer(8 + name.length).putLong(offset).put(name).array());
    }

    public Draft withFlags(int newFlags) {
        return new Draft(type, newFlags, body, time);
    }

    /** @param seconds since 1970 */
    public Draft dated(long seconds) {
        return new Draft(type, flags, body, seconds);
    }

    /** The event as it stands in a file at that offset. */
    public byte[] at(long offset, long serverId, Checksum checksum) {
        return endingAt(offset + length(checksum), serverId, checksum);
    }

    public byte[] endingAt(long logPos, long serverId, Checksum checksum) {
        int length = length(checksum);
        ByteBuffer event = buffer(length)
                .putInt((int) time)
                .put((byte) type)
                .putInt((int) serverId)
                .putInt(length)
                .putInt((int) logPos)
                .putShort((short) flags)
                .put(body);
        if (event.hasRemaining()) {
            java.util.zip.CRC32 crc = new java.util.zip.CRC32();
            crc.update(event.array(), 0, length - 4);
            event.putInt((int) crc.getValue());
        }
        return event.array();
    }

    private int length(Checksum checksum) {
        return 19 + body.length + (type == EventType.FORMAT_DESCRIPTION ? 4 : checksum.bytes());
    }

    private static Draft tagged(Gtid gtid, long commitMicros) {
        ByteBuffer body = buffer(160);
        varints(body, 1, 65, 0, 0, 1, 1);
        for (byte each : uuidBytes(gtid)) {
            varints(body, each & 0xff);
        }
        varints(body, 2, gtid.number() << 1, 3, gtid.source().tag().length());
        body.put(gtid.source().tag().getBytes(StandardCharsets.UTF_8));
        varints(body, 4, 0, 5, 2, 6, commitMicros, 8, 0);
        return new Draft(EventType.TAGGED_GTID, 0, Arrays.copyOf(body.array(), body.position()));
    }

    private static void varints(ByteBuffer out, long... values) {
        for (long value : values) {
            int size = Math.max(1, (70 - Long.numberOfLeadingZeros(value)) / 7);
            if (size > 8) {
                out.put((byte) 0xff).putLong(value);
            } else {
                out.putLong(out.position(), value << size | (1L << (size - 1)) - 1)
                        .position(out.position() + size);
            }
        }
    }

    private static byte[] uuidBytes(Gtid gtid) {
        return HexFormat.of().parseHex(gtid.source().uuid().toString().replace("-", ""));
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
