package io.binlogrelay.protocol.binlog;

import java.time.Instant;
import java.util.Arrays;

/** The first event of a file, and the variants of it that a dump sends. Immutable; the results are copies. */
public final class FormatDescription {
    private static final int CREATED_AT = 71;
    private static final int MIN_BYTES = CREATED_AT + 4 + 1 + 5;
    private static final int IN_USE = 0x01;

    private final byte[] event;
    private final Checksum checksum;

    /** Takes over the array. The in-use flag of a file that a server has open is cleared, as on the wire. */
    public FormatDescription(byte[] event) {
        if (event.length < MIN_BYTES || EventView.of(event).type() != EventType.FORMAT_DESCRIPTION) {
            throw new MalformedBinlogException("the file does not start with a Format_description event");
        }
        event[EventView.FLAGS_AT] &= ~IN_USE;
        this.event = event;
        checksum = switch (event[event.length - 5]) {
            case 0 -> Checksum.NONE;
            case 1 -> Checksum.CRC32;
            default -> throw new MalformedBinlogException("the file names an unknown checksum algorithm");
        };
    }

    /** The checksum algorithm of the other events in the file. */
    public Checksum checksum() {
        return checksum;
    }

    /** Whether this event's own CRC is right. In a file it has one even with binlog_checksum=NONE. */
    public boolean intact() {
        return Checksum.CRC32.matches(event);
    }

    public long serverId() {
        return EventView.of(event).serverId();
    }

    /** Of the server that wrote the file, such as {@code 8.4.2-log}. */
    public String serverVersion() {
        return serverVersionIn(EventView.of(event));
    }

    /** Body: binlog version 2, server version padded with zeros to 50. */
    public static String serverVersionIn(EventView description) {
        return description.text(EventView.HEADER_BYTES + 2, CREATED_AT).split("\0", 2)[0];
    }

    public Instant time() {
        return Instant.ofEpochSecond(EventView.of(event).timestamp());
    }

    public byte[] asStored() {
        return event.clone();
    }

    /**
     * With the "created" field zeroed. A replica takes that field for a restart of the source, and drops its temporary
     * tables.
     */
    public byte[] withoutCreated() {
        return zeroed(CREATED_AT);
    }

    /** For a dump that starts inside the file: log_pos is zeroed too, so that the client's position does not move. */
    public byte[] positionless() {
        return zeroed(CREATED_AT, EventView.LOG_POS_AT);
    }

    /** Whether both open the same file, whichever variant each is. */
    public boolean sameFileAs(FormatDescription other) {
        // Leave out the CRC: in a file without checksums, a sender that zeroes fields may not compute it again.
        return Arrays.equals(positionless(), 0, event.length - 4, other.positionless(), 0, other.event.length - 4);
    }

    private byte[] zeroed(int... fields) {
        byte[] copy = event.clone();
        for (int field : fields) {
            Arrays.fill(copy, field, field + 4, (byte) 0);
        }
        return checksum.seal(copy);
    }
}
