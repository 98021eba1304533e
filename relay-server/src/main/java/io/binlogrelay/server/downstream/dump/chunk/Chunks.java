package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/** What the {@link ChunkReader}s of all dumps share, and their reads of the disk. Thread-safe; no method waits. */
public final class Chunks {
    private static final long MAX_UNSENT_BYTES = 128 << 20;

    /** Direct memory that the sockets need however little there is. Pages may take half of the rest. */
    private static final long SOCKET_BYTES = 32 << 20;

    /** More would only queue on a slow disk, ahead of the searches for new dumps' starts. */
    private static final int MAX_READS_TO_READ_AHEAD = 16;

    final TailChunks tail;
    final ChunkCache cache;
    final Counters counters;

    private final SegmentReader store;
    private final Executor disk;
    private final PagePool pages;
    private final AtomicInteger unfinishedReads = new AtomicInteger();
    private final AtomicInteger runningReads = new AtomicInteger();
    private final AtomicLong dumps = new AtomicLong();

    /** @param directBytes how much direct memory the process may have */
    public Chunks(
            SegmentReader store,
            Executor disk,
            long cacheBytes,
            long directBytes,
            InstantSource clock,
            Counters counters) {
        long unsentBytes = Math.min(MAX_UNSENT_BYTES, directBytes / 8);
        this.store = store;
        this.disk = disk;
        this.counters = counters;
        this.tail = new TailChunks(store);
        this.cache = new ChunkCache(cacheBytes, unsentBytes, clock);
        this.pages = new PagePool(Math.min(cacheBytes + unsentBytes, (directBytes - SOCKET_BYTES) / 2));
    }

    public ChunkReader newReader() {
        return new ChunkReader(this, dumps.incrementAndGet());
    }

    /** The direct pages that a chunk or a socket still has, once those that nobody has come for are dropped. */
    public long pagesInUse() {
        cache.trim();
        return pages.inUse();
    }

    boolean mayReadAhead(int blocks) {
        return unfinishedReads.get() < MAX_READS_TO_READ_AHEAD && cache.hasRoomToReadAhead(blocks);
    }

    boolean isOnlyOnDisk(Segment segment, FileIndex index, Block block) {
        return store.blockInMemory(segment, index, block.start()) == null;
    }

    /**
     * Has one disk thread read the blocks of entries that the caller has reserved, and then complete {@code done}. The
     * first failure ends the reading, and is the outcome. Never throws.
     */
    void read(
            Segment segment,
            FileIndex index,
            List<ChunkCache.Entry> entries,
            int firstSequence,
            CompletableFuture<Void> done) {
        unfinishedReads.incrementAndGet();
        try {
            disk.execute(() -> readNow(segment, index, entries, firstSequence, done));
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(entries, done, e);
        }
    }

    private void readNow(
            Segment segment,
            FileIndex index,
            List<ChunkCache.Entry> entries,
            int firstSequence,
            CompletableFuture<Void> done) {
        int sequence = firstSequence;
        runningReads.incrementAndGet();
        try (SegmentReader.Blocks file = store.blocks(segment, index)) {
            for (ChunkCache.Entry entry : entries) {
                counters.increment(Counter.CACHE_MISSES);
                Chunk chunk = readOne(segment, entry.block, file, sequence);
                sequence += chunk.packetCount();
                cache.fill(entry, chunk);
                giveWay();
            }
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            fail(entries, done, e);
            return;
        } finally {
            runningReads.decrementAndGet();
        }
        unfinishedReads.decrementAndGet();
        done.complete(null);
    }

    /**
     * Reads from the page cache never sleep. Several at once can fill every core, and each thread that handles a live
     * commit would then wait for the end of their time slices, some milliseconds each. A lone read does not give way,
     * because other processes on a busy machine would take its share.
     */
    @SuppressWarnings("ThreadPriorityCheck") // Only the delay depends on it.
    private void giveWay() {
        if (runningReads.get() > 1) {
            Thread.yield();
        }
    }

    private Chunk readOne(Segment segment, Block block, SegmentReader.Blocks file, int sequence) throws IOException {
        Page page = pages.take(block);
        try {
            return Chunk.read(segment, block, file, page, sequence);
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            page.disown();
            throw e;
        }
    }

    private void fail(List<ChunkCache.Entry> entries, CompletableFuture<Void> done, Throwable failure) {
        entries.stream().filter(entry -> entry.chunk() == null).forEach(cache::abandon);
        unfinishedReads.decrementAndGet();
        done.completeExceptionally(failure);
    }
}
