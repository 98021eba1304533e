package io.binlogrelay.storage.segment;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.AsyncCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.IndexFile;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Hands out indexes and verified bytes. Thread-safe. Whatever is wrong with a file is thrown as a {@link BinlogFault}
 * and noted on the segment, where the syncer finds it and fetches the file again.
 */
public final class SegmentReader {
    private static final Logger LOG = LoggerFactory.getLogger(SegmentReader.class);
    private static final int MAX_INDEXED_BLOCKS = 64 * 1024;
    private static final int RECENT_BLOCKS = 16;

    private record Recent(Segment segment, BlockData run) {}

    private final Disk disk;
    private final boolean savesIndexes;
    private final Runnable onDamage;

    /** Futures, so that no lock of the cache is held while an index is read. */
    private final AsyncCache<Segment, FileIndex> indexes = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(MAX_INDEXED_BLOCKS)
            .<Segment, FileIndex>weigher((segment, index) -> index.blockCount() + 64)
            .buildAsync();

    /** The last blocks written, newest first: live readers never wait for the disk behind others. */
    private volatile List<Recent> recent = List.of();

    public SegmentReader(Disk disk, boolean savesIndexes, Runnable onDamage) {
        this.disk = disk;
        this.savesIndexes = savesIndexes;
        this.onDamage = onDamage;
    }

    /** Never waits; null if {@link #index} would have to. */
    public @Nullable FileIndex indexInMemory(Segment segment) {
        FileIndex live = segment.liveIndex;
        return live != null ? live : indexes.synchronous().getIfPresent(segment);
    }

    /** Of a damaged file it may cover only the sound start. */
    public FileIndex index(Segment segment) throws IOException {
        FileIndex live = segment.liveIndex;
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
            // After a failure: the cache drops the entry, and each waiter meets the cause for itself.
            mine.complete(null);
        }
    }

    /** The block that holds the offset. Never waits; null if {@link #read} would have to. */
    public @Nullable BlockData blockInMemory(Segment segment, FileIndex index, long offset) {
        Block block = index.blockAt(offset);
        if (index.lastBytes() != null && block.start() == index.last().start()) {
            return new BlockData(block, index.lastBytes());
        }
        for (Recent each : recent) {
            if (each.run().block().start() == block.start() && each.segment().equals(segment)) {
                return each.run().block().equals(block) ? each.run() : null;
            }
        }
        return null;
    }

    /** The block that holds the offset. */
    public BlockData read(Segment segment, FileIndex index, long offset) throws IOException {
        if (offset >= index.end()) {
            throw damaged(
                    segment, new BinlogFault(segment.servedName(), index.end(), "the rest of the file is missing"));
        }
        BlockData run = blockInMemory(segment, index, offset);
        if (run != null) {
            return run;
        }
        Block block = index.blockAt(offset);
        byte[] bytes = new byte[block.length()];
        int count = readAt(segment, block.start(), bytes);
        if (count < bytes.length || Block.crcOf(bytes, count) != block.crc()) {
            String detail =
                    count < bytes.length ? "the file is cut short before offset " : "a byte has changed before offset ";
            throw damaged(segment, new BinlogFault(segment.servedName(), block.start(), detail + block.end()));
        }
        return new BlockData(block, bytes);
    }

    /** @param from the start of an event */
    public EventCursor events(Segment segment, long from) throws IOException {
        return new EventCursor(this, segment, index(segment), from);
    }

    /** Writer thread only. */
    public void remember(Segment segment, BlockData run) {
        List<Recent> blocks = new ArrayList<>(RECENT_BLOCKS);
        blocks.add(new Recent(segment, run));
        blocks.addAll(recent.subList(0, Math.min(recent.size(), RECENT_BLOCKS - 1)));
        recent = blocks;
    }

    public void put(Segment segment, FileIndex sealed) {
        indexes.synchronous().put(segment, sealed);
        save(segment, sealed);
    }

    public void forget(Segment segment) {
        indexes.synchronous().invalidate(segment);
    }

    IOException damaged(Segment segment, BinlogFault fault) {
        if (segment.purged) {
            return new PurgedException(segment);
        }
        if (segment.damage == null) {
            segment.damage = new Segment.Damage(fault, false);
            onDamage.run();
        }
        return fault;
    }

    private FileIndex load(Segment segment) throws IOException {
        byte[] bytes = disk.readAll(segment.indexPath());
        FileIndex saved = bytes == null ? null : IndexFile.decode(bytes);
        return saved != null && describes(saved, segment) ? saved : rebuild(segment);
    }

    private boolean describes(FileIndex index, Segment segment) throws IOException {
        byte[] expected = index.head().description().asStored();
        byte[] found = new byte[expected.length];
        readAt(segment, Position.FIRST_OFFSET, found);
        return segment.endsAt(index.end()) && Arrays.equals(found, expected);
    }

    private FileIndex rebuild(Segment segment) throws IOException {
        FileScan scan;
        try {
            scan = FileScan.of(disk, segment.path(), segment.servedName(), count -> {});
        } catch (NoSuchFileException e) {
            throw missing(segment);
        }
        if (scan.fault() != null) {
            IOException fault = damaged(segment, scan.fault());
            if (scan.index() == null) {
                throw fault;
            }
        }
        FileIndex index = requireNonNull(scan.index()).sealed();
        if (segment.endsAt(index.end())) {
            save(segment, index);
        }
        return index;
    }

    private void save(Segment segment, FileIndex index) {
        if (!savesIndexes || segment.purged) {
            return;
        }
        // No sync and no rename: a torn index fails its CRC and is rebuilt.
        try (Disk.File file = disk.openToWrite(segment.indexPath())) {
            byte[] bytes = IndexFile.encode(index);
            file.truncate(0);
            file.write(0, bytes, 0, bytes.length);
        } catch (IOException e) {
            LOG.warn("Could not save {}; it will be rebuilt when needed: {}", segment.indexPath(), e.toString());
        }
    }

    private int readAt(Segment segment, long offset, byte[] into) throws IOException {
        try (Disk.File file = disk.openToRead(segment.path())) {
            return file.read(offset, into, 0, into.length);
        } catch (NoSuchFileException e) {
            throw missing(segment);
        }
    }

    private IOException missing(Segment segment) {
        return damaged(segment, new BinlogFault(segment.servedName(), 0, "the file is missing"));
    }
}
