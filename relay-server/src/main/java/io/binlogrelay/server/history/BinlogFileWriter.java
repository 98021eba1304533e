package io.binlogrelay.server.history;

import static io.binlogrelay.protocol.binlog.EventView.HEADER_BYTES;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.Flushable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.zip.CRC32;

/**
 * Writes an ordinary binlog file. Each event gets the length, log_pos and checksum that are right for its new place, and
 * passes through one buffer whatever its size. The transaction_length in a GTID event is the caller's to keep right.
 * Not thread-safe.
 */
public final class BinlogFileWriter implements Flushable {
    private static final byte[] MAGIC = {(byte) 0xfe, 'b', 'i', 'n'};
    private static final int BUFFER_BYTES = 256 * 1024;
    private static final int LOG_POS_AT = EventView.LENGTH_AT + 4;
    private static final short IGNORABLE = 0x80;

    private final OutputStream out;
    private final Checksum checksum;
    private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES).order(ByteOrder.LITTLE_ENDIAN);
    private final CRC32 crc = new CRC32();
    private long sizeBytes;

    /**
     * Writes the file's head. The caller closes the stream, after a {@link #flush}.
     *
     * @param description of the file that the events come from; it also decides on checksums
     */
    public BinlogFileWriter(OutputStream out, FormatDescription description, GtidSet previous) throws IOException {
        this.out = out;
        this.checksum = description.checksum();
        // This event has a CRC even in a file without checksums.
        buffer.put(MAGIC).put(Checksum.CRC32.seal(description.withoutCreated()));
        sizeBytes = buffer.position();
        byte[] header = header(description.time().getEpochSecond(), EventType.PREVIOUS_GTIDS, description.serverId());
        ByteBuffer.wrap(header).order(ByteOrder.LITTLE_ENDIAN).putShort(HEADER_BYTES - 2, IGNORABLE);
        write(header, previous.encode());
    }

    /** The header of a new event without flags. */
    public static byte[] header(long timestampSeconds, int type, long serverId) {
        return ByteBuffer.allocate(HEADER_BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt((int) timestampSeconds)
                .put((byte) type)
                .putInt((int) serverId)
                .array();
    }

    public Checksum checksum() {
        return checksum;
    }

    /** Where the next event starts. */
    public long sizeBytes() {
        return sizeBytes;
    }

    /** Writes the stream's current event, and so uses up its {@link EventStream#rest}. */
    public void copy(EventStream events, EventView event) throws IOException {
        write(
                event.copy(HEADER_BYTES),
                EventBytes.of(events, event, HEADER_BYTES),
                event.bodyEnd(events.checksum()) - HEADER_BYTES);
    }

    public void write(byte[] head, byte[] rest) throws IOException {
        write(head, new ByteArrayInputStream(rest), rest.length);
    }

    /**
     * @param head the event's header, whose length and log_pos do not matter, and any part of its body
     * @param rest the body's other bytes, without a checksum. Exactly {@code restBytes} are read
     */
    public void write(byte[] head, InputStream rest, long restBytes) throws IOException {
        long length = head.length + restBytes + checksum.bytes();
        sizeBytes += length;
        crc.reset();
        makeRoom(HEADER_BYTES);
        int start = buffer.position();
        buffer.put(head, 0, HEADER_BYTES)
                .putInt(start + EventView.LENGTH_AT, (int) length)
                .putInt(start + LOG_POS_AT, (int) sizeBytes);
        crc.update(buffer.array(), start, HEADER_BYTES);
        append(new ByteArrayInputStream(head, HEADER_BYTES, head.length), head.length - HEADER_BYTES);
        append(rest, restBytes);
        if (checksum == Checksum.CRC32) {
            makeRoom(checksum.bytes());
            buffer.putInt((int) crc.getValue());
        }
    }

    @Override
    public void flush() throws IOException {
        makeRoom(BUFFER_BYTES);
        out.flush();
    }

    private void append(InputStream bytes, long count) throws IOException {
        for (long left = count; left > 0; ) {
            makeRoom(1);
            int start = buffer.position();
            int read = bytes.read(buffer.array(), start, (int) Math.min(left, buffer.remaining()));
            if (read < 0) {
                throw new EOFException("an event ends " + left + " bytes early");
            }
            crc.update(buffer.array(), start, read);
            buffer.position(start + read);
            left -= read;
        }
    }

    private void makeRoom(int bytes) throws IOException {
        if (buffer.remaining() < bytes) {
            out.write(buffer.array(), 0, buffer.position());
            buffer.clear();
        }
    }
}
