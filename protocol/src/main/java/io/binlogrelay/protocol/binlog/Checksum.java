package io.binlogrelay.protocol.binlog;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32;

/** The binlog_checksum of one file: whether each of its events ends in a CRC-32. */
public enum Checksum {
    NONE(0),
    CRC32(4);

    private final int bytes;

    Checksum(int bytes) {
        this.bytes = bytes;
    }

    public int bytes() {
        return bytes;
    }

    /** Writes the checksum into the last bytes of a whole event, in place, and returns the event. */
    public byte[] seal(byte[] event) {
        if (this == CRC32) {
            ByteBuffer.wrap(event).order(ByteOrder.LITTLE_ENDIAN).putInt(event.length - bytes, crcOf(event));
        }
        return event;
    }

    /** Whether a whole event's checksum is right; always true for NONE. */
    public boolean matches(byte[] event) {
        return this == NONE
                || ByteBuffer.wrap(event).order(ByteOrder.LITTLE_ENDIAN).getInt(event.length - bytes) == crcOf(event);
    }

    private int crcOf(byte[] event) {
        var crc = new java.util.zip.CRC32();
        crc.update(event, 0, event.length - bytes);
        return (int) crc.getValue();
    }
}
