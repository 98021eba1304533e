package io.binlogrelay.server.downstream.dump;

import com.github.benmanes.caffeine.cache.AsyncCache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The chunks that sessions share. The newest blocks are framed from the store's write buffers, with no disk read. Their
 * chunks have a list of their own, so readers of old files can neither evict nor delay them. Thread-safe; no method
 * waits for the disk.
 */
final class ChunkCache {
    private static final int TAIL_CHUNKS = 18;

    private record Key(Segment segment, long start, long end) {
        /** By name and not by identity, so that the same requests always lead to the same evictions. */
        @Override
        public int hashCode() {
            return 31 * segment.servedName().hashCode() + Long.hashCode(end);
        }

        @Override
        public boolean equals(@Nullable Object other) {
            return other instanceof Key key && key.segment.equals(segment) && key.start == start && key.end == end;
        }
    }

    private final SegmentReader reader;
    private final Executor disk;
    private final Counters counters;
    private final AsyncCache<Key, Chunk> older;

    /** Newest last. Guarded by itself; only framing happens under the lock. */
    private final List<Chunk> tail = new ArrayList<>();

    private volatile @Nullable Chunk newest;

    ChunkCache(SegmentReader reader, Executor disk, long maxBytes, Counters counters) {
        this.reader = reader;
        this.disk = disk;
        this.counters = counters;
        this.older = Caffeine.newBuilder()
                .executor(Runnable::run)
                .maximumWeight(maxBytes)
                .<Key, Chunk>weigher((key, chunk) -> chunk.heapBytes())
                .buildAsync();
    }

    /** The chunk that holds the offset, which is below the index's end; null if it has to be loaded. */
    @Nullable
    Chunk find(Segment segment, FileIndex index, long offset) {
        Chunk chunk = newest;
        if (chunk == null || !chunk.holds(segment, offset)) {
            BlockData data = reader.blockInMemory(segment, index, offset);
            chunk = data != null
                    ? frameTail(segment, data)
                    : older.synchronous().getIfPresent(key(segment, index, offset));
        }
        if (chunk != null) {
            counters.increment(Counter.CACHE_HITS);
        }
        return chunk;
    }

    /** Sessions that ask for one chunk at once share one read. */
    CompletableFuture<Chunk> load(Segment segment, FileIndex index, long offset) {
        Key key = key(segment, index, offset);
        DiskJob<Chunk> read = () -> Chunk.frame(segment, reader.read(segment, index, offset));
        CompletableFuture<Chunk> mine = new CompletableFuture<>();
        CompletableFuture<Chunk> shared = older.asMap().putIfAbsent(key, mine);
        counters.increment(shared == null ? Counter.CACHE_MISSES : Counter.CACHE_HITS);
        if (shared != null) {
            return shared.thenCompose(
                    chunk -> chunk != null ? CompletableFuture.completedFuture(chunk) : DiskJob.submit(disk, read));
        }
        // A failed read completes the cached future with null, because Caffeine logs a stack trace for a failed one
        // and drops a null quietly. Each waiter then repeats the read, and gets the failure itself.
        return DiskJob.submit(disk, read).whenComplete((chunk, failure) -> mine.complete(chunk));
    }

    private static Key key(Segment segment, FileIndex index, long offset) {
        Block block = index.blockAt(offset);
        return new Key(segment, block.start(), block.end());
    }

    private Chunk frameTail(Segment segment, BlockData data) {
        synchronized (tail) {
            for (int i = tail.size() - 1; i >= 0; i--) {
                Chunk known = tail.get(i);
                if (known.holds(segment, data.block().start())) {
                    if (known.end < data.block().end()) {
                        tail.set(i, noteNewest(known.extend(data)));
                    }
                    return tail.get(i);
                }
            }
            if (tail.size() == TAIL_CHUNKS) {
                tail.remove(0);
            }
            Chunk chunk = noteNewest(Chunk.frame(segment, data));
            tail.add(chunk);
            return chunk;
        }
    }

    private Chunk noteNewest(Chunk chunk) {
        if (chunk.end >= chunk.segment.size() && chunk.segment.next() == null) {
            newest = chunk;
        }
        return chunk;
    }
}
