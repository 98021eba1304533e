package io.binlogrelay.server.downstream.dump.filtered;

import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.filter.FilteredBlock;
import io.binlogrelay.server.filter.Plan;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One dump's way through the filtered blocks. Event loop only. */
public final class FilteredReader {
    private final FilteredBlocks shared;
    private final TableFilter filter;

    /** Of the block that the dump is in or was last in, which it can so find again after {@link #release}. */
    private @Nullable FilteredPlace key;

    private long blockEnd;
    private @Nullable Plan lastPlan;
    private @Nullable FilteredBlock block;
    private @Nullable EventInProgress streamed;

    /** The part of the streamed event that is being sent. It cannot be made again cheaply, so a stalled dump keeps it. */
    private @Nullable FilteredBlock piece;

    FilteredReader(FilteredBlocks shared, TableFilter filter) {
        this.shared = shared;
        this.filter = filter;
    }

    public TableFilter filter() {
        return filter;
    }

    /**
     * The block that holds the offset; null if it takes a {@link #load}.
     *
     * @param skipping the caller will send nothing of the event at the offset
     */
    public @Nullable FilteredBlock take(Segment file, long offset, boolean skipping) {
        if (piece != null && offset < piece.end()) {
            return piece;
        }
        if (streamed != null) {
            return null;
        }
        FilteredPlace wanted = keyFor(file, offset);
        if (block == null || !wanted.equals(key)) {
            hold(wanted, shared.cached(wanted));
        }
        return block == null || (block.isStreamed() && !skipping) ? null : block;
    }

    /** Call after {@link #take} has returned null. Run the result on the event loop, and take again. */
    public CompletableFuture<Runnable> load(Segment file, FileIndex index, long offset) {
        if (streamed != null && streamed.hasFailed()) {
            endStreamedEvent(); // The file has been repaired since, and the event is made again up to the offset.
        }
        FilteredPlace wanted = keyFor(file, offset);
        if (streamed == null && block != null && wanted.equals(key)) {
            streamed = new EventInProgress(shared, shared.filter(wanted, index), block);
        }
        if (streamed != null) {
            return streamed.piece(offset).thenApply(next -> () -> piece = next);
        }
        // The rest of a block that has left the cache is all that is needed of it.
        FilteredPlace from = wanted.at(offset);
        return shared.load(from, index, isInFileOfKey(file) ? lastPlan : null)
                .thenApply(read -> () -> hold(from, read));
    }

    /** Call when the dump has got to the offset. */
    public void reached(long offset) {
        if (streamed != null && offset >= streamed.end()) {
            endStreamedEvent();
        }
    }

    /** Lets go of the block, so that a waiting dump does not keep it in memory. */
    public void release() {
        block = null;
    }

    public void close() {
        release();
        endStreamedEvent();
    }

    private FilteredPlace keyFor(Segment file, long offset) {
        return key != null && isInFileOfKey(file) && offset >= key.offset() && offset < blockEnd
                ? key
                : new FilteredPlace(filter, file, file.repairs(), offset);
    }

    private boolean isInFileOfKey(Segment file) {
        return key != null && key.file().equals(file) && key.repairs() == file.repairs();
    }

    private void hold(FilteredPlace itsKey, @Nullable FilteredBlock found) {
        block = found;
        if (found != null) {
            key = itsKey;
            blockEnd = found.end();
            lastPlan = found.lastPlan();
        }
    }

    private void endStreamedEvent() {
        if (streamed != null) {
            streamed.close();
        }
        streamed = null;
        piece = null;
    }
}
