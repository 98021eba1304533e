package io.binlogrelay.protocol.binlog;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSource;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What a GTID, anonymous GTID or tagged GTID event says.
 *
 * @param gtid null for an anonymous transaction
 * @param commitMicros when the server that wrote this file committed it; whole seconds before MySQL 8.0
 * @param originalMicros when it was first committed. That is earlier if this file's server applied it as a replica
 * @param wholeSeconds it was first committed on MySQL 5.7, so {@code originalMicros} is only the second in which its
 *     last statement began
 */
public record TransactionHead(@Nullable Gtid gtid, long commitMicros, long originalMicros, boolean wholeSeconds) {
    private static final int BODY = EventView.HEADER_BYTES;
    private static final int TIME_BYTES = 7;
    /** The top bit of the commit time says that the original one follows, which it does only if the two differ. */
    private static final long ORIGINAL_FOLLOWS = 1L << 55;

    private static final int ORIGINAL_TIME_FIELD = 7;
    private static final int LENGTH_FIELD = 8;

    static TransactionHead of(EventView event) {
        try {
            return event.type() == EventType.TAGGED_GTID ? tagged(event, new Varints(event)) : classic(event);
        } catch (IllegalArgumentException e) {
            throw new MalformedBinlogException("a GTID event is unreadable: " + e.getMessage());
        }
    }

    /**
     * Body: flags 1, uuid 16, number 8, clock type 1, two logical clocks of 8; from MySQL 8.0, commit time 7 and more.
     */
    private static TransactionHead classic(EventView event) {
        Gtid gtid = null;
        if (event.type() != EventType.ANONYMOUS_GTID) {
            UUID uuid = new UUID(Long.reverseBytes(event.u64(BODY + 1)), Long.reverseBytes(event.u64(BODY + 9)));
            gtid = new Gtid(new GtidSource(uuid, ""), event.u64(BODY + 17));
        }
        if (event.length() < BODY + 42 + 8) {
            return timed(gtid, event.timestamp() * 1_000_000, 0, event);
        }
        long time = timeAt(event, BODY + 42);
        long original = (time & ORIGINAL_FOLLOWS) == 0 ? time : timeAt(event, BODY + 42 + TIME_BYTES);
        return timed(gtid, time & ~ORIGINAL_FOLLOWS, original, event);
    }

    /** See {@link EventEdits#setTransactionLength}. In both forms the length follows the commit times. */
    static void setLength(byte[] bytes, long length) {
        EventView event = EventView.of(bytes);
        if (event.type() == EventType.TAGGED_GTID) {
            Varints in = new Varints(event);
            tagged(event, in);
            if (in.next() == LENGTH_FIELD) {
                in.replaceNext(length);
            }
        } else if (event.length() >= BODY + 42 + 8) {
            int times = (timeAt(event, BODY + 42) & ORIGINAL_FOLLOWS) == 0 ? 1 : 2;
            PackedInteger.read(event, BODY + 42 + times * TIME_BYTES).replace(length, bytes);
        }
    }

    /** Reads eight bytes from one byte before, since the event may end with these seven. */
    private static long timeAt(EventView event, int offset) {
        return event.u64(offset - 1) >>> 8;
    }

    /** An original time of 0 means unknown. A replica still keeps the original's second in the event's header. */
    private static TransactionHead timed(@Nullable Gtid gtid, long commitMicros, long originalMicros, EventView event) {
        boolean unknown = originalMicros == 0;
        return new TransactionHead(
                gtid, commitMicros, unknown ? event.timestamp() * 1_000_000 : originalMicros, unknown);
    }

    /** Three varints of preamble, then numbered fields: flags, uuid, number, tag, two logical clocks, commit times. */
    private static TransactionHead tagged(EventView event, Varints in) {
        for (int i = 0; i < 3; i++) {
            in.next();
        }
        in.field(0).next();
        in.field(1);
        UUID uuid = new UUID(in.eightBytes(), in.eightBytes());
        long number = in.field(2).next() >>> 1;
        String tag = in.field(3).text();
        in.field(4).next();
        in.field(5).next();
        long micros = in.field(6).next();
        long original = in.comesNext(ORIGINAL_TIME_FIELD)
                ? in.field(ORIGINAL_TIME_FIELD).next()
                : micros;
        return timed(new Gtid(new GtidSource(uuid, tag), number), micros, original, event);
    }

    /** A varint has one byte more than its first byte has trailing 1-bits; after {@code ff} come 8 plain bytes. */
    private static final class Varints {
        private final EventView event;
        private int offset = BODY;

        Varints(EventView event) {
            this.event = event;
        }

        long next() {
            int size = Integer.numberOfTrailingZeros(~event.u8(offset)) + 1;
            long value = 0;
            if (size == 9) {
                value = event.u64(offset + 1);
            } else {
                for (int i = 0; i < size; i++) {
                    value |= (long) event.u8(offset + i) << (8 * i);
                }
                value >>>= size;
            }
            offset += size;
            return value;
        }

        boolean comesNext(int field) {
            return event.u8(offset) == field << 1;
        }

        /** If the other number fits. It keeps the size, since a reader takes that from the first byte alone. */
        void replaceNext(long other) {
            int from = offset;
            next();
            int size = offset - from;
            if (size < 9 && other >>> (7 * size) != 0) {
                return;
            }
            long bits = size == 9 ? other : (other << size) | ((1L << (size - 1)) - 1);
            for (int at = size == 9 ? from + 1 : from; at < offset; at++, bits >>>= 8) {
                event.bytes()[event.at(at, 1)] = (byte) bits;
            }
        }

        Varints field(int id) {
            if (next() != id) {
                throw new IllegalArgumentException("field " + id + " is missing");
            }
            return this;
        }

        long eightBytes() {
            long value = 0;
            for (int i = 0; i < 8; i++) {
                value = value << 8 | (next() & 0xff);
            }
            return value;
        }

        String text() {
            int length = (int) (next() & 0xffff);
            offset += length;
            return event.text(offset - length, offset);
        }
    }
}
