package io.binlogrelay.server.summary;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Tells a {@link Pace} of each block before it is read, so also from the middle of a huge transaction or event, and of each
 * index, which may have to be rebuilt.
 */
public record PacedReader(SegmentReader reader, Pace pace) implements SegmentReader {
    @Override
    public BlockData read(Segment segment, FileIndex index, long offset) throws IOException {
        pace.reached(segment, offset);
        return reader.read(segment, index, offset);
    }

    @Override
    public FileIndex index(Segment segment) throws IOException {
        pace.reached(segment, 0);
        return reader.index(segment);
    }

    @Override
    public @Nullable GtidSet previousGtids(Segment segment) throws IOException {
        pace.reached(segment, 0);
        return reader.previousGtids(segment);
    }

    @Override
    public FileFacts facts(Segment segment) throws IOException {
        pace.reached(segment, 0);
        return reader.facts(segment);
    }

    @Override
    public CommitTimes commitTimes(Segment segment) throws IOException {
        pace.reached(segment, 0);
        return reader.commitTimes(segment);
    }

    @Override
    public boolean isInArchive(Segment segment) {
        return reader.isInArchive(segment);
    }

    @Override
    public @Nullable FileIndex indexInMemory(Segment segment) {
        return reader.indexInMemory(segment);
    }

    @Override
    public @Nullable BlockData blockInMemory(Segment segment, FileIndex index, long offset) {
        return reader.blockInMemory(segment, index, offset);
    }
}
