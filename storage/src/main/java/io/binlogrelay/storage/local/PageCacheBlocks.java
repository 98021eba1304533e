package io.binlogrelay.storage.local;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.SegmentReader;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Blocks of a binlog that the operating system has in memory. It reports no fault: the file may have been replaced since
 * it was opened, and the caller's next, ordinary read finds out what is wrong.
 */
record PageCacheBlocks(Disk.NoWaitFile file) implements SegmentReader.NoWaitBlocks {
    /** Further than the kernel has read ahead of anyone at the offset. */
    private static final long PROBE_DISTANCE = 32 << 20;

    /** Threads share it, since nobody looks at the byte. */
    private static final ByteBuffer PROBED = ByteBuffer.allocateDirect(1);

    /**
     * Null unless the range seems to be in memory. From a file that is not, a read that does not wait would still make its
     * caller hand the kernel's read-ahead to the disk.
     */
    static @Nullable PageCacheBlocks open(Disk disk, Path binlog, long from, long to) {
        Disk.NoWaitFile file = disk.openNoWait(binlog);
        if (file == null) {
            return null;
        }
        // At most halfway, since a file's end is often all that is in memory.
        for (long ahead = Math.min(PROBE_DISTANCE, (to - from) / 2); ahead >= Block.MAX_BYTES; ahead /= 2) {
            if (!file.tryRead(from + ahead, PROBED)) {
                file.close();
                return null;
            }
        }
        return new PageCacheBlocks(file);
    }

    @Override
    public boolean tryRead(Block block, ByteBuffer into) {
        return file.tryRead(block.start(), into.clear().limit(block.length())) && Block.crcOf(into) == block.crc();
    }

    @Override
    public void close() {
        file.close();
    }
}
