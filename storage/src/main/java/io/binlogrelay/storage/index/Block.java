package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/**
 * Up to {@link #MAX_BYTES} of a file. A block ends before the first event that would not fit, so an event is either
 * whole in one block, or starts a block and fills it.
 *
 * @param eventStart of the event that holds the block's first byte
 * @param eventEnd of that event
 * @param transactionStart of the transaction that is open at the block's start; {@code start} if none is
 * @param crc CRC-32C of the bytes; 0 while the block can still grow
 * @param summary of the transactions that end in this block
 */
public record Block(
        long start, long end, long eventStart, long eventEnd, long transactionStart, int crc, Summary summary) {
    public static final int MAX_BYTES = 256 * 1024;

    /** @param latestMicros the latest commit time, here or original; 0 if there is no transaction */
    public record Summary(GtidSet gtids, boolean anonymous, long latestMicros) {
        static final Summary NONE = new Summary(GtidSet.EMPTY, false, 0);
    }

    public int length() {
        return (int) (end - start);
    }

    /** The start of the first event that starts in or after this block. */
    public long firstEvent() {
        return eventStart == start ? start : eventEnd;
    }

    /** The file's bytes in this block's range; null unless they match the CRC. */
    public byte @Nullable [] readFrom(Disk.File file) throws IOException {
        byte[] bytes = new byte[length()];
        return file.read(start, bytes, 0, bytes.length) == bytes.length && crcOf(bytes, bytes.length) == crc
                ? bytes
                : null;
    }

    public static int crcOf(byte[] bytes, int length) {
        return crcOf(ByteBuffer.wrap(bytes, 0, length));
    }

    /** Consumes the rest of the buffer. */
    public static int crcOf(ByteBuffer bytes) {
        CRC32C crc = new CRC32C();
        crc.update(bytes);
        return (int) crc.getValue();
    }
}
