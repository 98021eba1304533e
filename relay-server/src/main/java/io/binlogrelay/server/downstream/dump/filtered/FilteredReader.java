package io.binlogrelay.server.downstream.dump.filtered;

import io.binlogrelay.server.filter.Audience;
import io.binlogrelay.server.filter.FilteredBlock;
import io.binlogrelay.server.filter.Plan;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One dump's way through the filtered blocks. Event loop only. */
public final class FilteredReader {
    private final FilteredBlocks shared;
    private final Audience audience;

    /** Of the block that the dump is in or was last in, which it can so find again after {@link #release}. */
    private @Nullable FilteredPlace key;

    private long blockEnd;
    private @Nullable Plan lastPlan;
    private @Nullable FilteredBlock block;

    FilteredReader(FilteredBlocks shared, Audience audience) {
        this.shared = shared;
        this.audience = audience;
    }

    public Audience audience() {
        return audience;
    }

    /** The block that holds the offset; null if it takes a {@link #load}. */
    public @Nullable FilteredBlock take(Segment file, long offset) {
        FilteredPlace wanted = key != null && isInFileOfKey(file) && offset >= key.offset() && offset < blockEnd
                ? key
                : new FilteredPlace(audience, file, file.repairs(), offset);
        if (block == null || !wanted.equals(key)) {
            hold(wanted, shared.cached(wanted));
        }
        return block;
    }

    /** Run the result on the event loop, and take again. Of a block that has left the cache, only the rest is made. */
    public CompletableFuture<Runnable> load(Segment file, FileIndex index, long offset) {
        FilteredPlace from = new FilteredPlace(audience, file, file.repairs(), offset);
        return shared.load(from, index, isInFileOfKey(file) ? lastPlan : null)
                .thenApply(read -> () -> hold(from, read));
    }

    /** Lets go of the block, so that a waiting dump does not keep it in memory. */
    public void release() {
        block = null;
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
}
