package io.binlogrelay.server.downstream.dump.filtered;

import io.binlogrelay.server.filter.Audience;
import io.binlogrelay.server.filter.BlockFilter;
import io.binlogrelay.server.filter.FilteredBlock;
import io.binlogrelay.server.filter.Kept;
import io.binlogrelay.server.filter.Plan;
import io.binlogrelay.server.filter.StreamedEvent;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.threads.DiskJob;
import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.server.threads.Lane;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * What the {@link FilteredReader}s of all dumps share. A block is filtered once for all that have an equal filter and
 * come to it while it is being made or is still cached. Thread-safe; no method waits.
 */
public final class FilteredBlocks {
    /** One for live streams, two for those that catch up, and one for long reads, which so hold up only each other. */
    public static final int THREADS = 4;

    private static final long MAX_CACHE_BYTES = 64 << 20;

    /** A dump that is no further than this behind the end of the active file counts as live. */
    private static final int LIVE_BYTES = 1 << 20;

    private static final ThreadLocal<GivingWay> GIVING_WAY =
            ThreadLocal.withInitial(() -> new GivingWay(System::nanoTime));

    private final OpenStreams streams = new OpenStreams();
    private final Executor catchUpLane;
    private final Executor liveLane;
    private final Executor longLane;
    private final Executor archiveLane;
    private final BinlogStore store;
    private final Counters counters;
    private final RecentlyUsed<FilteredPlace, FilteredBlock> blocks;
    private final RecentlyUsed<FilteredPlace, Plan> plans;
    private final Map<FilteredPlace, CompletableFuture<FilteredBlock>> underWay = new ConcurrentHashMap<>();

    /**
     * @param threads has {@link #THREADS} of them
     * @param patient may wait for the archive's bucket
     */
    public FilteredBlocks(
            BinlogStore store, Executor threads, Executor patient, long cacheSizeBytes, Counters counters) {
        this.archiveLane = new Lane(patient, THREADS);
        long cacheBytes = Math.min(MAX_CACHE_BYTES, cacheSizeBytes / 4);
        this.store = store;
        this.counters = counters;
        this.liveLane = new Lane(threads, 1);
        this.catchUpLane = new Lane(threads, 2);
        this.longLane = new Lane(threads, 1);
        this.blocks = new RecentlyUsed<>(cacheBytes, FilteredBlock::heapBytes);
        this.plans = new RecentlyUsed<>(cacheBytes / 4, Plan::heapBytes);
    }

    public FilteredReader newReader(Audience audience) {
        return new FilteredReader(this, audience);
    }

    @Nullable
    FilteredBlock cached(FilteredPlace key) {
        return blocks.get(key);
    }

    /** @param before see {@link BlockFilter#read} */
    CompletableFuture<FilteredBlock> load(FilteredPlace key, FileIndex index, @Nullable Plan before) {
        CompletableFuture<FilteredBlock> mine = new CompletableFuture<>();
        CompletableFuture<FilteredBlock> shared = underWay.putIfAbsent(key, mine);
        if (shared != null) {
            return shared;
        }
        // Another event loop's read may have ended since the caller looked.
        FilteredBlock known = blocks.get(key);
        (known != null ? CompletableFuture.completedFuture(known) : read(key, index, before))
                .whenComplete((block, failure) -> {
                    underWay.remove(key);
                    if (failure == null) {
                        mine.complete(block);
                    } else {
                        mine.completeExceptionally(failure);
                    }
                });
        return mine;
    }

    private BlockFilter filter(FilteredPlace key, FileIndex index) {
        return new BlockFilter(store, key.file(), index, key.audience(), new Kept() {
            @Override
            public @Nullable Plan plan(long start) {
                return plans.get(key.at(start));
            }

            @Override
            public void keep(long start, Plan plan) {
                plans.put(key.at(start), plan);
            }

            @Override
            public @Nullable StreamedEvent takeStream(long eventStart, long offset) {
                return streams.take(key.at(eventStart), offset);
            }

            @Override
            public void keep(StreamedEvent stream) {
                streams.keep(key.at(stream.start()), stream);
            }
        });
    }

    private CompletableFuture<FilteredBlock> read(FilteredPlace key, FileIndex index, @Nullable Plan before) {
        boolean live = index.lastBytes() != null && index.end() - key.offset() <= LIVE_BYTES;
        // A job that had to move to the patient threads halfway would make a large event again from its start.
        return (key.file().place().isOnDisk()
                        ? DiskJob.submit(live ? liveLane : catchUpLane, () -> readBriefly(key, index, before, live))
                        : DiskJob.submit(
                                archiveLane,
                                () -> Optional.of(filter(key, index).read(key.offset(), before))))
                .thenCompose(found -> found.map(CompletableFuture::completedFuture)
                        .orElseGet(() -> DiskJob.submit(
                                longLane, () -> filter(key, index).read(key.offset(), before))))
                .thenApply(block -> {
                    counters.add(Counter.FILTERED_BYTES, block.end() - block.start());
                    blocks.put(key, block);
                    return block;
                });
    }

    private Optional<FilteredBlock> readBriefly(FilteredPlace key, FileIndex index, @Nullable Plan before, boolean live)
            throws IOException {
        if (!live) {
            GIVING_WAY.get().giveWay();
        }
        return filter(key, index).readBriefly(key.offset(), before);
    }
}
