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
 */
public record TransactionHead(@Nullable Gtid gtid, long commitMicros) {
    private static final int BODY = EventView.HEADER_BYTES;
    private static final long TIME_BITS = (1L << 55) - 1;

    static TransactionHead of(EventView event) {
        try {
            return event.type() == EventType.TAGGED_GTID ? tagged(event) : classic(event);
        } catch (IllegalArgumentException e) {
            throw new MalformedBinlogException("a GTID event is unreadable: " + e.getMessage());
        }
    }

    /**
     * Body: flags 1, uuid 16, number 8, clock type 1, two logical clocks of 8; from MySQL 8.0, commit time 7 and more.
     */
    private static TransactionHead classic(EventView event) {
        boolean timed = event.length() >= BODY + 42 + 8;
        long micros = timed ? event.u64(BODY + 42) & TIME_BITS : event.timestamp() * 1_000_000;
        if (event.type() == EventType.ANONYMOUS_GTID) {
            return new TransactionHead(null, micros);
        }
        UUID uuid = new UUID(Long.reverseBytes(event.u64(BODY + 1)), Long.reverseBytes(event.u64(BODY + 9)));
        return new TransactionHead(new Gtid(new GtidSource(uuid, ""), event.u64(BODY + 17)), micros);
    }

    /** Three varints of preamble, then numbered fields: flags, uuid, number, tag, two logical clocks, commit time. */
    private static TransactionHead tagged(EventView event) {
        Varints in = new Varints(event);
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
        return new TransactionHead(
                new Gtid(new GtidSource(uuid, tag), number), in.field(6).next());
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
