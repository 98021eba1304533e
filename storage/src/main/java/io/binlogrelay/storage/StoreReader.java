package io.binlogrelay.storage;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads each segment from where it is: the data folder, or else the archive. A file may leave the disk during a read, and
 * a damaged one may have a sound copy in the archive, so a fault on the disk is also followed by a look there.
 */
final class StoreReader implements SegmentReader {
    /** Bounds the work for each file of a long gap. */
    private static final int MAX_FILES_AHEAD = 1000;

    private interface Read<T> {
        T run() throws IOException;
    }

    private interface ArchiveRead<T> {
        T from(Archive archive) throws IOException;
    }

    private final LocalSegmentReader local;
    private final Catalog catalog;
    private volatile @Nullable Archive archive;

    StoreReader(LocalSegmentReader local, Catalog catalog) {
        this.local = local;
        this.catalog = catalog;
    }

    void use(Archive attached) {
        archive = attached;
    }

    @Nullable
    Archive archive() {
        return archive;
    }

    @Override
    public FileIndex index(Segment segment) throws IOException {
        return fromItsPlace(
                segment,
                () -> {
                    FileIndex index = local.index(segment);
                    return isWhole(segment, index) || holding(segment) == null ? index : local.wholeIndex(segment);
                },
                held -> segment.withHistory(held.index(segment)));
    }

    @Override
    public @Nullable FileIndex indexInMemory(Segment segment) {
        FileIndex index = local.indexInMemory(segment);
        if (index != null && isWhole(segment, index)) {
            return index;
        }
        Archive held = holding(segment);
        if (held == null) {
            return index;
        }
        FileIndex archived = held.indexInMemory(segment);
        return archived == null ? null : segment.withHistory(archived);
    }

    @Override
    public BlockData read(Segment segment, FileIndex index, long offset) throws IOException {
        return fromItsPlace(segment, () -> local.read(segment, index, offset), held -> {
            if (offset >= index.end()) {
                throw new ArchiveUnavailableException(segment + " has moved to the archive during this read", null);
            }
            // An index from before the file was closed has no CRC for its last block.
            Block block = index.blockAt(offset);
            BlockData inMemory = local.blockInMemory(segment, index, offset);
            if (inMemory != null) {
                return inMemory;
            }
            byte[] bytes = new byte[block.length()];
            held.read(segment, block, ByteBuffer.wrap(bytes));
            return new BlockData(block, bytes);
        });
    }

    @Override
    public Blocks blocks(Segment segment, FileIndex index) {
        Blocks onDisk = local.blocks(segment, index);
        return new Blocks() {
            @Override
            public void read(Block block, ByteBuffer into) throws IOException {
                Read<ByteBuffer> fromDisk = () -> {
                    onDisk.read(block, into);
                    return into;
                };
                fromItsPlace(segment, fromDisk, held -> {
                    BlockData inMemory = local.blockInMemory(segment, index, block.start());
                    if (inMemory != null) {
                        return into.clear()
                                .put(inMemory.bytes(), 0, block.length())
                                .flip();
                    }
                    held.read(segment, block, into);
                    return into;
                });
            }

            @Override
            public void close() {
                onDisk.close();
            }
        };
    }

    @Override
    public @Nullable NoWaitBlocks noWaitBlocks(Segment segment, FileIndex index, long offset) {
        return segment.place().isOnDisk() ? local.noWaitBlocks(segment, index, offset) : null;
    }

    @Override
    public @Nullable BlockData blockInMemory(Segment segment, FileIndex index, long offset) {
        return local.blockInMemory(segment, index, offset);
    }

    @Override
    public @Nullable GtidSet previousGtids(Segment segment) throws IOException {
        if (segment.place() == Place.MISSING) {
            return null;
        }
        // The index of a file that has just left the disk may still be in memory.
        boolean atHand =
                segment.place().isOnDisk() && (segment.activeIndex() != null || local.indexInMemory(segment) != null);
        Archive held = atHand ? null : holding(segment);
        if (held == null) {
            return segment.place() == Place.ARCHIVE ? null : local.previousGtids(segment);
        }
        try {
            // Also for a local file, whose index might turn out to need the archive.
            return held.facts(segment).previousGtids();
        } catch (BinlogFault e) {
            return segment.place().isOnDisk() ? local.previousGtids(segment) : null;
        }
    }

    @Override
    public FileFacts facts(Segment segment) throws IOException {
        return fromItsPlace(segment, () -> local.facts(segment), held -> held.facts(segment));
    }

    @Override
    public CommitTimes commitTimes(Segment segment) throws IOException {
        if (segment.place() == Place.MISSING) {
            return new CommitTimes(0, closedNoLaterThan(segment));
        }
        return fromItsPlace(segment, () -> local.commitTimes(segment), held -> held.commitTimes(segment));
    }

    @Override
    public void expectReadOfHead(Segment segment) {
        Archive held = segment.place() == Place.ARCHIVE ? holding(segment) : null;
        if (held != null) {
            held.prefetchHead(segment);
        }
    }

    @Override
    public boolean isInArchive(Segment segment) {
        return holding(segment) != null;
    }

    /** Without this, one gap would stop every search for a later time for good. */
    private static long closedNoLaterThan(Segment gap) {
        Segment file = gap.next();
        for (int i = 0; i < MAX_FILES_AHEAD && file != null && file.generation().equals(gap.generation()); i++) {
            SegmentLink link = file.link();
            if (link != null) {
                return (link.begun().getEpochSecond() + 1) * 1_000_000;
            }
            file = file.next();
        }
        return Long.MAX_VALUE / 2;
    }

    /** That file, or an earlier one if it lies beyond the {@link #removableFiles}. */
    Segment oldestToKeep(Segment wanted, StoreView view) throws IOException {
        List<Segment> files = view.localSegments();
        int removable = removableFiles(view);
        return files.indexOf(wanted) > removable ? files.get(removable) : wanted;
    }

    /** See {@link BinlogStore#removableFiles}. */
    int removableFiles(StoreView view) throws IOException {
        List<Segment> files = view.localSegments();
        int lasting = Math.max(0, files.size() - 1);
        while (lasting > 0 && !outlastsStartUp(files.get(lasting))) {
            lasting--;
        }
        return lasting;
    }

    /** Asks only the disk. A damaged file must not make every removal fail, since its repair may need the room. */
    private boolean outlastsStartUp(Segment file) throws IOException {
        try {
            return !local.index(file).isLoneDescription();
        } catch (BinlogFault noSoundHead) {
            return false;
        }
    }

    private <T> T fromItsPlace(Segment segment, Read<T> fromDisk, ArchiveRead<T> fromArchive) throws IOException {
        Place place = segment.place();
        if (place.isOnDisk()) {
            try {
                return fromDisk.run();
            } catch (BinlogFault fault) {
                if (segment.place() != place) {
                    return fromItsPlace(segment, fromDisk, fromArchive);
                }
                Archive held = holding(segment);
                if (held == null) {
                    throw fault;
                }
                return fromArchive.from(held);
            }
        }
        int repairs = segment.repairs();
        try {
            Archive held = holding(segment);
            if (held == null || segment.isPurged()) {
                throw Catalog.gapAt(segment);
            }
            return fromArchive.from(held);
        } catch (BinlogFault fault) {
            catalog.damagedInArchive(segment, repairs, fault);
            throw segment.isPurged() ? new PurgedException(segment) : fault;
        }
    }

    private static boolean isWhole(Segment segment, FileIndex index) {
        return index.lastBytes() != null || segment.endsAt(index.end());
    }

    private @Nullable Archive holding(Segment segment) {
        Archive attached = archive;
        return attached != null && attached.holds(segment) ? attached : null;
    }
}
