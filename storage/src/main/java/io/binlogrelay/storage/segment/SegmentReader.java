package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The one way to a segment's bytes, its index and the facts in it, wherever those are kept. Thread-safe.
 *
 * <p>Every block is checked before it is returned. A method that may wait throws a {@link BinlogFault} if the file is
 * wrong or missing, and a {@link PurgedException} if that is because it was purged. For a file that
 * is only in the archive it may throw an {@link ArchiveUnavailableException}.
 */
public interface SegmentReader {
    /** Reads blocks of one file, which it may keep open in between. For one thread. */
    interface Blocks extends AutoCloseable {
        /** Puts the checked block at the start of the buffer, and leaves the buffer's limit at the block's end. */
        void read(Block block, ByteBuffer into) throws IOException;

        @Override
        default void close() {}
    }

    /** Reads those blocks of one file that need no waiting for. For one thread at a time. */
    interface NoWaitBlocks extends AutoCloseable {
        /** Puts the checked block at the start of a direct buffer. False if it takes an ordinary read to get it. */
        boolean tryRead(Block block, ByteBuffer into);

        /** May wait. */
        @Override
        void close();
    }

    /** For the active segment, {@link Segment#activeIndex}. A damaged file's index may cover only its sound start. */
    FileIndex index(Segment segment) throws IOException;

    /** The index, or a fault if it covers only part of a closed file. Use it before concluding that a file lacks something. */
    default FileIndex wholeIndex(Segment segment) throws IOException {
        FileIndex index = index(segment);
        if (index.lastBytes() == null && !segment.endsAt(index.end())) {
            read(segment, index, index.end());
        }
        return index;
    }

    /** Never waits; null if {@link #index} would have to. */
    @Nullable
    FileIndex indexInMemory(Segment segment);

    /** The block that holds the offset. An offset beyond the index is a fault: the rest of the file is missing. */
    BlockData read(Segment segment, FileIndex index, long offset) throws IOException;

    /** As {@link #read}, for a caller that reads several blocks of the index through a buffer of its own. */
    default Blocks blocks(Segment segment, FileIndex index) {
        return (block, into) -> into.clear()
                .put(read(segment, index, block.start()).bytes(), 0, block.length())
                .flip();
    }

    /** May wait. Null unless the blocks from the offset on can probably be read without waiting. */
    default @Nullable NoWaitBlocks noWaitBlocks(Segment segment, FileIndex index, long offset) {
        return null;
    }

    /** Never waits; null if {@link #read} would have to. */
    @Nullable
    BlockData blockInMemory(Segment segment, FileIndex index, long offset);

    /** Null if the file's head is damaged. A search asks this of many files, so it is worth answering cheaply. */
    default @Nullable GtidSet previousGtids(Segment segment) throws IOException {
        try {
            FileHead head = segment.withHistory(index(segment)).head();
            boolean unknown = !head.hasPreviousGtids() && segment.link() == null;
            return unknown ? null : head.previousGtids();
        } catch (BinlogFault e) {
            return null;
        }
    }

    /** Of the whole file. Prefer it to the index, which an archived file's reader has to fetch. */
    default FileFacts facts(Segment segment) throws IOException {
        return FileFacts.of(wholeIndex(segment));
    }

    /** Whether the archive has the file, and so stands in for a copy on the disk that is damaged or has gone. */
    default boolean isInArchive(Segment segment) {
        return false;
    }

    /** Lets the file's first block come from the archive while the caller looks for its start. Never waits. */
    default void expectReadOfHead(Segment segment) {}

    /** As {@link #facts}. */
    default CommitTimes commitTimes(Segment segment) throws IOException {
        return CommitTimes.of(wholeIndex(segment));
    }

    /**
     * The GTIDs that cannot be served if this file is the oldest. If its head is damaged, those are the ones before the
     * next file with a sound head.
     */
    default GtidSet purgedBefore(Segment oldest) throws IOException {
        for (Segment file = oldest; file != null; file = file.next()) {
            GtidSet previous = previousGtids(file);
            if (previous != null) {
                return file.generation().equals(oldest.generation())
                        ? previous
                        : previous.union(file.generation().manifest().inherited());
            }
        }
        return GtidSet.EMPTY;
    }

    /** @param from the start of an event */
    default EventCursor events(Segment segment, long from) throws IOException {
        return events(segment, index(segment), from);
    }

    /** For a caller that has to see the file as one index shows it. */
    default EventCursor events(Segment segment, FileIndex index, long from) {
        return new EventCursor(this, segment, index, from);
    }
}
