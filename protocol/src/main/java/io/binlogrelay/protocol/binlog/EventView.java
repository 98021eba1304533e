package io.binlogrelay.protocol.binlog;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.LosslessUtf8;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * An event read in place. Of a large event only the first {@code available} bytes need be there; reading a field that
 * lies beyond them, or beyond the event, throws {@link MalformedBinlogException}.
 *
 * <pre>timestamp 4 | type 1 | server id 4 | length 4 | end offset 4 | flags 2 | body | checksum 0 or 4</pre>
 */
public record EventView(byte[] bytes, int start, int available) {
    public static final int HEADER_BYTES = 19;

    /** A server's max_allowed_packet is at most 1 GiB; the rest is room for headers. */
    public static final int MAX_BYTES = (1 << 30) + (1 << 20);

    public static final int TYPE_AT = 4;
    public static final int LENGTH_AT = 9;

    static final int LOG_POS_AT = 13;
    static final int FLAGS_AT = 17;
    static final int ARTIFICIAL = 0x20;
    private static final int IGNORABLE = 0x80;
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    public static EventView of(byte[] event) {
        return new EventView(event, 0, event.length);
    }

    /** Seconds since 1970. */
    public long timestamp() {
        return u32(0);
    }

    public int type() {
        return u8(TYPE_AT);
    }

    public long serverId() {
        return u32(5);
    }

    public long length() {
        return u32(LENGTH_AT);
    }

    /** The low 32 bits of the offset at which the event ends; 0 in an event that holds no place in the file. */
    public long logPos() {
        return u32(LOG_POS_AT);
    }

    /** Whether the sender made the event up, as it does the Rotate that starts a dump. */
    public boolean artificial() {
        return (u8(FLAGS_AT) & ARTIFICIAL) != 0;
    }

    /** Whether a reader that does not know the type may pass over the event. */
    public boolean ignorable() {
        return (u8(FLAGS_AT) & IGNORABLE) != 0;
    }

    /** The first event of a transaction, decoded. */
    public TransactionHead transactionHead() {
        return TransactionHead.of(this);
    }

    /** Where a Rotate event points. Body: offset 8, name. */
    public Position rotateTarget(Checksum checksum) {
        int length = bodyEnd(checksum) - HEADER_BYTES - 8;
        return new Position(LosslessUtf8.decode(bytes, at(HEADER_BYTES + 8, length), length), u64(HEADER_BYTES));
    }

    /** The body of a Previous_gtids event. */
    public GtidSet previousGtids(Checksum checksum) {
        int length = bodyEnd(checksum) - HEADER_BYTES;
        try {
            return GtidSet.decode(bytes, at(HEADER_BYTES, length), length);
        } catch (IllegalArgumentException e) {
            throw new MalformedBinlogException("Previous_gtids is unreadable: " + e.getMessage());
        }
    }

    /** The number by which a rows event finds its Table_map event, in either of them. */
    public long tableId() {
        return u32(HEADER_BYTES) | ((long) u16(HEADER_BYTES + 4) << 32);
    }

    /** Whether a rows event is the last of its statement, after which its Table_map events no longer apply. */
    public boolean endsStatement() {
        return (u8(HEADER_BYTES + 6) & 1) != 0;
    }

    /** Whether a Query event's text starts with the given upper-case words, in any case. */
    public boolean queryStartsWith(String words, Checksum checksum) {
        int from = queryTextStart();
        return bodyEnd(checksum) - from >= words.length() && hasWords(from, words);
    }

    public boolean queryIs(String words, Checksum checksum) {
        int from = queryTextStart();
        return bodyEnd(checksum) - from == words.length() && hasWords(from, words);
    }

    private boolean hasWords(int from, String words) {
        for (int i = 0; i < words.length(); i++) {
            int letter = u8(from + i);
            if ((letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter) != words.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    /** Query body: thread 4, time 4, database length 1, error 2, status length 2, status, database, 00, text. */
    public int queryTextStart() {
        return HEADER_BYTES + 13 + u16(HEADER_BYTES + 11) + u8(HEADER_BYTES + 8) + 1;
    }

    /** Where the checksum starts, counted like all offsets here from the event's first byte. */
    public int bodyEnd(Checksum checksum) {
        return (int) Math.min(length(), MAX_BYTES) - checksum.bytes();
    }

    /** The whole event, which must be available. */
    public byte[] copy() {
        return copy(bodyEnd(Checksum.NONE));
    }

    /** The event's first bytes. */
    public byte[] copy(int count) {
        return Arrays.copyOfRange(bytes, at(0, count), start + count);
    }

    public String text(int from, int to) {
        return new String(bytes, at(from, to - from), to - from, UTF_8);
    }

    public int u8(int offset) {
        return Byte.toUnsignedInt(bytes[at(offset, 1)]);
    }

    public int u16(int offset) {
        return u8(offset) | u8(offset + 1) << 8;
    }

    public long u32(int offset) {
        return Integer.toUnsignedLong((int) INT.get(bytes, at(offset, 4)));
    }

    public long u64(int offset) {
        return u32(offset) | u32(offset + 4) << 32;
    }

    int at(int offset, int count) {
        if (count < 0 || count > available - offset) {
            throw new MalformedBinlogException("an event is too short for its type");
        }
        return start + offset;
    }
}
