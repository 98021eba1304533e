package io.binlogrelay.storage.local;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.AsyncCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.IndexFile;
import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads segments from the data folder. {@link #read} is how a block is read: from memory if it was written lately, else
 * from its file and checked against the index's CRC. A closed file's index comes from its {@code .idx} file, or is
 * rebuilt by scanning the binlog.
 *
 * <p>Each fault is also reported to the {@link Catalog}. The syncer sees it there, and fetches the file again.
 */
public final class LocalSegmentReader implements SegmentReader {
    private static final Logger LOG = LoggerFactory.getLogger(LocalSegmentReader.class);

    /** About 16 MiB, or a sixteenth of a larger heap. With the default heap, those are the blocks of 60 files of 1 GiB. */
    private static final long MAX_INDEXED_BLOCKS =
            Math.max(64 * 1024, Runtime.getRuntime().maxMemory() / 4096);

    private static final int RECENT_BLOCKS = 16;

    private record Recent(Segment segment, BlockData data) {}

    private final DataFolder folder;
    private final Disk disk;
    private final boolean savesIndexes;
    private final Catalog catalog;

    /** Futures, so that no lock of the cache is held while an index is read. */
    private final AsyncCache<Segment, FileIndex> indexes = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(MAX_INDEXED_BLOCKS)
            .<Segment, FileIndex>weigher(
                    (segment, index) -> index.blockCount() + 64 + (int) (index.heapBytesOfGtids() >> 10))
            .buildAsync();

    /** The last blocks written, newest first, so that readers at the tail never queue for the disk. */
    private volatile List<Recent> recent = List.of();

    public LocalSegmentReader(DataFolder folder, boolean savesIndexes, Catalog catalog) {
        this.folder = folder;
        this.disk = folder.disk();
        this.savesIndexes = savesIndexes;
        this.catalog = catalog;
    }

    @Override
    public @Nullable FileIndex indexInMemory(Segment segment) {
        FileIndex live = segment.activeIndex();
        return live != null ? live : indexes.synchronous().getIfPresent(segment);
    }

    @Override
    public FileIndex index(Segment segment) throws IOException {
        FileIndex live = segment.activeIndex();
        if (live != null) {
            return live;
        }
        CompletableFuture<FileIndex> mine = new CompletableFuture<>();
        CompletableFuture<FileIndex> shared = indexes.asMap().putIfAbsent(segment, mine);
        if (shared != null) {
            FileIndex index = shared.join();
            return index != null ? index : load(segment);
        }
        try {
            FileIndex index = load(segment);
            mine.complete(index);
            return index;
        } finally {
            // If the load failed, null makes the cache drop the entry, and each waiting thread tries for itself.
            mine.complete(null);
        }
    }

    @Override
    public @Nullable BlockData blockInMemory(Segment segment, FileIndex index, long offset) {
        Block block = index.blockAt(offset);
        if (index.lastBytes() != null && block.start() == index.last().start()) {
            return new BlockData(block, index.lastBytes());
        }
        for (Recent each : recent) {
            if (each.data().block().start() == block.start() && each.segment().equals(segment)) {
                return each.data().block().equals(block) ? each.data() : null;
            }
        }
        return null;
    }

    @Override
    public BlockData read(Segment segment, FileIndex index, long offset) throws IOException {
        int repairs = segment.repairs();
        if (offset >= index.end()) {
            // An index that was rebuilt under a read error ends there. The rest is not missing, and the error may pass.
            Segment.Damage known = segment.damage();
            BinlogFault fault = known != null && ReadFaults.includes(known.fault())
                    ? known.fault()
                    : new BinlogFault(segment.servedName(), index.end(), "the rest of the file is missing");
            // The caller may have taken its index before a repair. The new copy must not be marked for that.
            FileIndex current = indexInMemory(segment);
            boolean outdated = repairs > 0 && (segment.endsAt(offset) || (current != null && offset < current.end()));
            throw outdated ? fault : damaged(segment, repairs, fault);
        }
        BlockData data = blockInMemory(segment, index, offset);
        if (data != null) {
            return data;
        }
        Block block = index.blockAt(offset);
        byte[] bytes = new byte[block.length()];
        try (OpenBinlog file = new OpenBinlog(segment)) {
            file.readChecked(block, ByteBuffer.wrap(bytes));
        }
        return new BlockData(block, bytes);
    }

    @Override
    public Blocks blocks(Segment segment, FileIndex index) {
        OpenBinlog file = new OpenBinlog(segment);
        return new Blocks() {
            @Override
            public void read(Block block, ByteBuffer into) throws IOException {
                BlockData data = blockInMemory(segment, index, block.start());
                if (data == null) {
                    file.readChecked(block, into);
                } else {
                    into.clear().put(data.bytes(), 0, block.length()).flip();
                }
            }

            @Override
            public void close() {
                file.close();
            }
        };
    }

    @Override
    public @Nullable NoWaitBlocks noWaitBlocks(Segment segment, FileIndex index, long offset) {
        return PageCacheBlocks.open(disk, folder.binlog(segment), offset, index.end());
    }

    /** Reads a block's worth of the file without an index, only to see whether the disk can. */
    public void probe(Segment segment, long offset) throws IOException {
        readAt(segment, offset, new byte[Block.MAX_BYTES]);
    }

    /** Keeps a block that was just written in memory. Writer thread only. */
    public void remember(Segment segment, BlockData data) {
        List<Recent> blocks = new ArrayList<>(RECENT_BLOCKS);
        blocks.add(new Recent(segment, data));
        blocks.addAll(recent.subList(0, Math.min(recent.size(), RECENT_BLOCKS - 1)));
        recent = blocks;
    }

    /** Caches and saves the index of a file that was just closed or repaired. */
    public void put(Segment segment, FileIndex sealed) {
        FileIndex index = segment.withHistory(sealed);
        indexes.synchronous().put(segment, index);
        save(segment, index);
    }

    public void forget(Segment segment) {
        indexes.synchronous().invalidate(segment);
    }

    private IOException damaged(Segment segment, int repairsBefore, BinlogFault fault) {
        catalog.damaged(segment, repairsBefore, fault);
        return segment.isPurged() ? new PurgedException(segment) : fault;
    }

    private FileIndex load(Segment segment) throws IOException {
        FileIndex saved = readSaved(indexPath(segment));
        return segment.withHistory(saved != null && describes(saved, segment) ? saved : rebuild(segment));
    }

    private @Nullable FileIndex readSaved(Path path) throws IOException {
        try {
            byte[] bytes = UnreadableException.readAll(disk, path);
            return bytes == null ? null : IndexFile.decode(bytes);
        } catch (NoSuchFileException e) {
            return null;
        } catch (UnreadableException | AccessDeniedException e) {
            LOG.warn("Rebuilding an index: {}", FileErrors.describe(e));
            // The new one must be a new file, since the fault may lie with the old one's inode.
            deleteIndex(path);
            return null;
        }
    }

    private void deleteIndex(Path path) {
        try {
            if (savesIndexes) {
                disk.delete(path);
            }
        } catch (IOException e) {
            LOG.warn("Could not delete {}: {}", path, FileErrors.describe(e));
        }
    }

    private boolean describes(FileIndex index, Segment segment) throws IOException {
        byte[] expected = index.head().description().asStored();
        byte[] found = new byte[expected.length];
        readAt(segment, Position.FIRST_OFFSET, found);
        return segment.endsAt(index.end()) && Arrays.equals(found, expected);
    }

    private FileIndex rebuild(Segment segment) throws IOException {
        int repairs = segment.repairs();
        FileScan scan;
        try {
            scan = FileScan.of(disk, folder.binlog(segment), segment.servedName(), count -> {});
        } catch (IOException e) {
            throw readFailed(segment, repairs, 0, e);
        }
        if (scan.fault() != null) {
            IOException fault = damaged(segment, repairs, scan.fault());
            if (scan.index() == null) {
                throw fault;
            }
        }
        FileIndex index = requireNonNull(scan.index()).sealed();
        if (segment.endsAt(index.end())) {
            save(segment, segment.withHistory(index));
        } else if (!index.head().hasPreviousGtids()) {
            // Cut just after its Format_description, it would pass for a file with no history.
            throw damaged(
                    segment,
                    repairs,
                    new BinlogFault(segment.servedName(), index.end(), "the file's head is cut short"));
        }
        return index;
    }

    private void save(Segment segment, FileIndex index) {
        if (!savesIndexes || segment.isPurged()) {
            return;
        }
        // No sync and no rename: a torn index fails its CRC and is rebuilt.
        try (Disk.File file = disk.openToWrite(indexPath(segment))) {
            byte[] bytes = IndexFile.encode(index);
            file.truncate(0);
            file.write(0, bytes, 0, bytes.length);
        } catch (IOException e) {
            LOG.warn(
                    "Could not save {}; it will be rebuilt when needed: {}",
                    indexPath(segment),
                    FileErrors.describe(e));
        }
        // A purge marks the segment before it deletes the index, so one of the two sees what the other did.
        if (segment.isPurged()) {
            deleteIndex(indexPath(segment));
        }
    }

    private void readAt(Segment segment, long offset, byte[] into) throws IOException {
        try (OpenBinlog file = new OpenBinlog(segment)) {
            file.read(offset, ByteBuffer.wrap(into));
        }
    }

    private Path indexPath(Segment segment) {
        return DataFolder.indexOf(folder.binlog(segment));
    }

    /** Marks the file as damaged only if the failure lies with it. A lack of descriptors or memory does not. */
    private IOException readFailed(Segment segment, int repairsBefore, long offset, IOException failure) {
        String name = segment.servedName();
        if (failure instanceof NoSuchFileException) {
            return damaged(segment, repairsBefore, new BinlogFault(name, 0, "the file is missing"));
        }
        if (failure instanceof UnreadableException unreadable) {
            return damaged(segment, repairsBefore, ReadFaults.of(name, offset, unreadable));
        }
        if (failure instanceof AccessDeniedException denied) {
            return damaged(segment, repairsBefore, ReadFaults.of(name, denied));
        }
        return failure;
    }

    /** A segment's file, opened by the first read and again after a read that failed. */
    private final class OpenBinlog implements AutoCloseable {
        private final Segment segment;
        private final Path path;

        /** From before the file is opened, so that a fault in a copy that has since been replaced marks nothing. */
        private final int repairs;

        private Disk.@Nullable File file;

        OpenBinlog(Segment segment) {
            this.segment = segment;
            this.repairs = segment.repairs();
            this.path = folder.binlog(segment);
        }

        void readChecked(Block block, ByteBuffer into) throws IOException {
            boolean whole = read(block.start(), into.clear().limit(block.length())) == block.length();
            if (!whole || Block.crcOf(into.rewind()) != block.crc()) {
                String detail = whole ? "a byte has changed before offset " : "the file is cut short before offset ";
                BinlogFault fault = new BinlogFault(segment.servedName(), block.start(), detail + block.end());
                throw isFromBeforeARepair(block) ? fault : damaged(segment, repairs, fault);
            }
            into.rewind();
        }

        /** Without event checksums, the old index may have been made from changed bytes. */
        private boolean isFromBeforeARepair(Block block) {
            FileIndex current = repairs > 0 ? indexInMemory(segment) : null;
            return current != null
                    && block.start() < current.end()
                    && !current.blockAt(block.start()).equals(block);
        }

        int read(long offset, ByteBuffer into) throws IOException {
            try {
                return UnreadableException.check(path, () -> tryToRead(offset, into.rewind()));
            } catch (IOException e) {
                throw readFailed(segment, repairs, offset, e);
            }
        }

        private int tryToRead(long offset, ByteBuffer into) throws IOException {
            try {
                if (file == null) {
                    file = disk.openToRead(path);
                }
                return file.read(offset, into);
            } catch (IOException e) {
                close();
                throw e;
            }
        }

        @Override
        public void close() {
            Disk.File open = file;
            file = null;
            try (open) {
                // Nothing was written, so a failure to close loses nothing.
            } catch (IOException e) {
                LOG.debug("Could not close {}: {}", path, FileErrors.describe(e));
            }
        }
    }
}
