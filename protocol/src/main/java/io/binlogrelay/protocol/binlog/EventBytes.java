package io.binlogrelay.protocol.binlog;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.zip.CRC32;

/** An event of any size as a stream of bytes. */
public final class EventBytes {
    private EventBytes() {}

    /**
     * The current event of the stream, from an offset in its view up to its checksum. Valid for as long as the view is.
     */
    public static InputStream of(EventStream events, EventView event, int from) {
        int end = event.bodyEnd(events.checksum());
        int inView = Math.min(end, event.available());
        InputStream head = new ByteArrayInputStream(event.bytes(), event.at(from, inView - from), inView - from);
        if (inView == end) {
            return head;
        }
        InputStream rest = events.rest();
        return new SequenceInputStream(head, new CountedBytes(end - inView) {
            @Override
            protected int fill(byte[] into, int at, int count) throws IOException {
                return rest.read(into, at, count);
            }
        });
    }

    /**
     * An event with a new checksum. Closing the result closes the body.
     *
     * @param head its first bytes, which state its length
     * @param body the others, up to the checksum
     */
    public static InputStream sealed(byte[] head, InputStream body, Checksum checksum) {
        InputStream unsealed = new SequenceInputStream(new ByteArrayInputStream(head), body);
        CRC32 crc = new CRC32();
        return new CountedBytes(EventView.of(head).length()) {
            @Override
            protected int fill(byte[] into, int at, int count) throws IOException {
                long beforeChecksum = left() - checksum.bytes();
                if (beforeChecksum <= 0) {
                    into[at] = (byte) (crc.getValue() >>> (8 * -beforeChecksum));
                    return 1;
                }
                int filled = unsealed.read(into, at, (int) Math.min(count, beforeChecksum));
                crc.update(into, at, Math.max(0, filled));
                return filled;
            }

            @Override
            public void close() throws IOException {
                unsealed.close();
            }
        };
    }
}
