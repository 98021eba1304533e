package io.binlogrelay.server.summary;

import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Tells a {@link Pace} of each block before it is read, so also from the middle of a huge transaction or event. */
record PacedReader(SegmentReader reader, Pace pace) implements SegmentReader {
    @Override
    public BlockData read(Segment segment, FileIndex index, long offset) throws IOException {
        pace.reached(segment, offset);
        return reader.read(segment, index, offset);
    }

    @Override
    public FileIndex index(Segment segment) throws IOException {
        return reader.index(segment);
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
