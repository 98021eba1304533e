package io.binlogrelay.protocol.gtid;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.UUID;

/**
 * The binary form of a GTID set.
 *
 * <pre>
 * classic: count 8            | per entry: uuid 16,                        intervals
 * tagged:  01, count 6, 01    | per entry: uuid 16, 2 x tag length 1, tag, intervals
 * intervals: count 8, then start 8 and exclusive end 8 for each
 * </pre>
 */
final class GtidBinary {
    private static final long TAGGED = 0x0100_0000_0000_0001L;

    private GtidBinary() {}

    /** Nothing is allocated from an entry or interval count, so a false count only makes the input run out. */
    static GtidSet decode(ByteBuffer in) {
        in.order(ByteOrder.LITTLE_ENDIAN);
        GtidSet.Builder set = new GtidSet.Builder();
        try {
            long header = in.getLong();
            boolean tagged = header >>> 56 == 1;
            for (long entries = tagged ? header << 8 >>> 16 : header; entries != 0; entries--) {
                UUID uuid = new UUID(Long.reverseBytes(in.getLong()), Long.reverseBytes(in.getLong()));
                byte[] tag = new byte[tagged ? Byte.toUnsignedInt(in.get()) / 2 : 0];
                in.get(tag);
                GtidSource source = new GtidSource(uuid, new String(tag, ISO_8859_1));
                for (long intervals = in.getLong(); intervals != 0; intervals--) {
                    set.add(source, in.getLong(), in.getLong());
                }
            }
        } catch (BufferUnderflowException e) {
            throw new IllegalArgumentException("the encoded GTID set is cut short", e);
        }
        if (in.hasRemaining()) {
            throw new IllegalArgumentException("the encoded GTID set is followed by " + in.remaining() + " bytes");
        }
        return set.build();
    }

    static byte[] encode(GtidSet set) {
        boolean tagged =
                Arrays.stream(set.sources).anyMatch(source -> !source.tag().isEmpty());
        int size = 8;
        for (int i = 0; i < set.sources.length; i++) {
            size += 24 + (tagged ? 1 + set.sources[i].tag().length() : 0) + 8 * set.bounds[i].length;
        }
        ByteBuffer out = ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
        out.putLong(tagged ? TAGGED | (long) set.sources.length << 8 : set.sources.length);
        for (int i = 0; i < set.sources.length; i++) {
            GtidSource source = set.sources[i];
            out.putLong(Long.reverseBytes(source.uuid().getMostSignificantBits()));
            out.putLong(Long.reverseBytes(source.uuid().getLeastSignificantBits()));
            if (tagged) {
                out.put((byte) (2 * source.tag().length())).put(source.tag().getBytes(ISO_8859_1));
            }
            out.putLong(set.bounds[i].length / 2);
            for (long bound : set.bounds[i]) {
                out.putLong(bound);
            }
        }
        return out.array();
    }
}
