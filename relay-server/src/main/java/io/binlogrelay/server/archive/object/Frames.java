package io.binlogrelay.server.archive.object;

import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * The pieces in which an object's binlog bytes are checked: its zstd frames, or without compression the magic number
 * and the blocks. Both kinds of offset count from the start of the decrypted object. Immutable.
 */
final class Frames {
    /** Enough for 256 GiB in full blocks. */
    static final int MAX_COUNT = 1 << 20;

    /** Big-endian: stored length 4, binlog length 4, CRC-32C of the stored bytes 4. */
    static final int ENTRY_BYTES = 12;

    /** Above what zstd can make of a block. */
    static final int MAX_STORED_BYTES = Block.MAX_BYTES + 4096;

    private static final byte[] BINLOG_MAGIC = {(byte) 0xfe, 'b', 'i', 'n'};

    private final long[] storedStarts;
    private final long[] binlogStarts;
    private final int[] crcs;

    /** @throws IllegalArgumentException if a length is out of bounds */
    Frames(byte[] entries) {
        int count = entries.length / ENTRY_BYTES;
        if (entries.length % ENTRY_BYTES != 0 || count > MAX_COUNT) {
            throw new IllegalArgumentException("its list of frames has " + entries.length + " bytes");
        }
        storedStarts = new long[count + 1];
        binlogStarts = new long[count + 1];
        crcs = new int[count];
        ByteBuffer in = ByteBuffer.wrap(entries);
        for (int i = 0; i < count; i++) {
            int stored = in.getInt();
            int binlog = in.getInt();
            if (stored <= 0 || stored > MAX_STORED_BYTES || binlog <= 0 || binlog > Block.MAX_BYTES) {
                throw new IllegalArgumentException("frame " + i + " claims " + binlog + " bytes in " + stored);
            }
            storedStarts[i + 1] = storedStarts[i] + stored;
            binlogStarts[i + 1] = binlogStarts[i] + binlog;
            crcs[i] = in.getInt();
        }
    }

    /** Those of an uncompressed file. */
    static Frames of(FileIndex index) {
        ByteBuffer entries = ByteBuffer.allocate((index.blockCount() + 1) * ENTRY_BYTES);
        entries.put(entry(BINLOG_MAGIC.length, BINLOG_MAGIC.length, Block.crcOf(BINLOG_MAGIC, BINLOG_MAGIC.length)));
        for (int i = 0; i < index.blockCount(); i++) {
            Block block = index.block(i);
            entries.put(entry(block.length(), block.length(), block.crc()));
        }
        return new Frames(entries.array());
    }

    static byte[] entry(int storedLength, int binlogLength, int crc) {
        return ByteBuffer.allocate(ENTRY_BYTES)
                .putInt(storedLength)
                .putInt(binlogLength)
                .putInt(crc)
                .array();
    }

    int count() {
        return crcs.length;
    }

    /** The frame that holds the byte, or {@link #count} at the end. */
    int at(long binlogOffset) {
        int found = Arrays.binarySearch(binlogStarts, binlogOffset);
        return found >= 0 ? found : -found - 2;
    }

    long storedStart(int frame) {
        return storedStarts[frame];
    }

    int storedLength(int frame) {
        return (int) (storedStarts[frame + 1] - storedStarts[frame]);
    }

    long storedBytes() {
        return storedStarts[count()];
    }

    long binlogStart(int frame) {
        return binlogStarts[frame];
    }

    int binlogLength(int frame) {
        return (int) (binlogStarts[frame + 1] - binlogStarts[frame]);
    }

    long binlogBytes() {
        return binlogStarts[count()];
    }

    boolean matches(int frame, byte[] stored, int from) {
        return Block.crcOf(ByteBuffer.wrap(stored, from, storedLength(frame))) == crcs[frame];
    }

    long heapBytes() {
        return 20L * count();
    }
}
