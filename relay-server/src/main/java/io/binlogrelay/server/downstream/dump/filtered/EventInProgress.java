package io.binlogrelay.server.downstream.dump.filtered;

import io.binlogrelay.server.filter.BlockFilter;
import io.binlogrelay.server.filter.FilteredBlock;
import io.binlogrelay.server.filter.StreamedEvent;
import io.binlogrelay.server.threads.DiskJob;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One dump's way through a {@link StreamedEvent}. The event loop calls the methods; the work, and the closing after it,
 * is chained on the filter threads, so that only one of them has the event at a time.
 */
final class EventInProgress {
    private static final Logger LOG = LoggerFactory.getLogger(EventInProgress.class);

    private final FilteredBlocks shared;
    private final BlockFilter filter;
    private final FilteredBlock whole;
    private CompletableFuture<?> lastWork;
    private volatile boolean closed;

    /** Filter threads only. */
    private @Nullable StreamedEvent event;

    EventInProgress(FilteredBlocks shared, BlockFilter filter, FilteredBlock whole) {
        this.shared = shared;
        this.filter = filter;
        this.whole = whole;
        this.lastWork = shared.slots.take();
    }

    long end() {
        return whole.end();
    }

    boolean hasFailed() {
        return lastWork.isCompletedExceptionally();
    }

    CompletableFuture<FilteredBlock> piece(long from) {
        CompletableFuture<FilteredBlock> piece =
                lastWork.thenCompose(done -> DiskJob.submit(shared.catchUpLane, () -> read(from)));
        lastWork = piece;
        return piece;
    }

    void close() {
        closed = true;
        lastWork.whenCompleteAsync((done, failure) -> free(), shared.catchUpLane);
    }

    private FilteredBlock read(long from) throws IOException {
        if (closed) {
            throw new IOException("the dump has ended");
        }
        if (event == null) {
            event = new StreamedEvent(filter, whole);
        }
        return event.piece(from);
    }

    private void free() {
        try {
            if (event != null) {
                event.close();
            }
        } catch (IOException e) {
            LOG.debug("Could not close a filtered event: {}", e.toString());
        } finally {
            shared.slots.giveBack();
        }
    }
}
