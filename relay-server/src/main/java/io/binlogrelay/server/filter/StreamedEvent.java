package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.filter.FilteredBlock.LargeEvent;
import io.binlogrelay.storage.index.Block;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;

/**
 * An edited event that is larger than a block, for one reader. Its checksum, and the zstd frame of a compressed
 * transaction, depend on all that comes before, so it is made in order and piece by piece. Its methods wait for the
 * disk. For one thread at a time.
 */
public final class StreamedEvent implements Closeable {
    private final FilteredBlock whole;
    private final LargeEvent event;
    private final InputStream bytes;
    private long offset;

    /** Uses the filter until it is closed. */
    public StreamedEvent(BlockFilter filter, FilteredBlock streamed) throws IOException {
        this.whole = streamed;
        this.event = requireNonNull(streamed.largeEvent());
        this.bytes = filter.open(streamed);
        this.offset = event.start();
    }

    /** Up to a block's worth, from an offset that is not before the end of the last piece. After a failure, only close. */
    public FilteredBlock piece(long from) throws IOException {
        bytes.skipNBytes(from - offset);
        byte[] piece = bytes.readNBytes(Block.MAX_BYTES);
        offset = from + piece.length;
        return new FilteredBlock(
                from,
                offset,
                whole.summary(),
                FilteredBlock.Runs.of(from, piece),
                FilteredBlock.Transactions.NONE,
                List.of(),
                new LargeEvent(event.start(), event.end(), false),
                whole.lastPlan());
    }

    @Override
    public void close() throws IOException {
        bytes.close();
    }
}
