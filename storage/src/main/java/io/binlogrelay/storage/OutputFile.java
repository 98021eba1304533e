package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.segment.BlockData;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Executor;

/** A binlog file being written. A full block is written at once, and a partial one when a transaction ends. */
final class OutputFile implements Closeable {
    private final Disk.File file;
    private final SyncAhead syncs;
    private long written;

    /** Keeps the first {@code length} bytes; 0 starts the file anew. */
    OutputFile(Disk disk, Path path, long length) throws IOException {
        file = UnreadableException.check(path, () -> disk.openToWrite(path));
        try {
            file.truncate(length);
            if (length == 0) {
                file.write(0, FileScan.withMagic(new byte[0], 0), 0, Position.FIRST_OFFSET);
            }
        } catch (IOException e) {
            file.close();
            throw e;
        }
        syncs = new SyncAhead(file);
        written = Math.max(length, Position.FIRST_OFFSET);
    }

    /** Writes as much of the block as is not written yet. */
    void extend(Block block, byte[] bytes) throws IOException {
        if (block.end() > written) {
            file.write(written, bytes, (int) (written - block.start()), (int) (block.end() - written));
            written = block.end();
        }
    }

    void extend(FileIndex growing) throws IOException {
        extend(growing.last(), requireNonNull(growing.lastBytes()));
    }

    void rewrite(BlockData data) throws IOException {
        file.write(data.block().start(), data.bytes(), 0, data.block().length());
    }

    /** Whether this file's bytes in the block's range match the block's CRC. */
    boolean holds(Block block) throws IOException {
        return block.readFrom(file) != null;
    }

    void cutAt(long length) throws IOException {
        file.truncate(length);
        written = length;
    }

    /** Call with each full block; see {@link SyncAhead}. */
    void syncAhead(Block block, Executor executor) {
        syncs.wrote(block.length(), executor);
    }

    boolean syncAheadFailed() {
        return syncs.hasFailed();
    }

    void sync() throws IOException {
        syncs.sync();
    }

    @Override
    public void close() throws IOException {
        syncs.close();
    }
}
