package io.binlogrelay.storage.segment;

import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The copies of closed files that lie outside the data folder. Thread-safe.
 *
 * <p>A read fails with a {@link BinlogFault} if there is no sound copy, and with an {@link ArchiveUnavailableException}
 * if that cannot be told now.
 */
public interface Archive {
    /** Never waits. Only if this is true may the file be asked for. */
    boolean holds(Segment segment);

    /** May wait for the disk, and never for the archive. */
    FileFacts facts(Segment segment) throws IOException;

    /** Never waits. */
    CommitTimes commitTimes(Segment segment) throws IOException;

    FileIndex index(Segment segment) throws IOException;

    /** Never waits; null if {@link #index} would have to. */
    @Nullable
    FileIndex indexInMemory(Segment segment);

    /** Puts the checked block at the start of the buffer, and leaves the buffer's limit at the block's end. */
    void read(Segment segment, Block block, ByteBuffer into) throws IOException;

    /** Whether the store may yet learn of files before its oldest. Never waits. */
    boolean mayHaveEarlierFiles();

    /** Whether a file that is fetched again now would soon be archived, and so leave the disk again. Never waits. */
    boolean takesRefetchedFile();

    /** Whether a file that it lacks may be in another relay's backlog, so that it is too early to call it lost. Never waits. */
    boolean mayYetGet(Segment segment);

    /** See {@link SegmentReader#expectReadOfHead}. */
    default void prefetchHead(Segment segment) {}
}
