package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.threads.DiskJob;
import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** What the {@link ChunkReader}s of all dumps share, and their reads of the disk. Thread-safe; no method waits. */
public final class Chunks {
    private static final long MAX_UNSENT_BYTES = 128 << 20;

    /** Direct memory that the sockets need however little there is. Pages may take half of the rest. */
    private static final long SOCKET_BYTES = 32 << 20;

    /** More would only queue on a slow disk, ahead of the searches for new dumps' starts. */
    private static final int MAX_READS_TO_READ_AHEAD = 16;

    /** Of the disk threads, whose reads from the page cache never sleep. */
    private static final ThreadLocal<GivingWay> GIVING_WAY =
            ThreadLocal.withInitial(() -> new GivingWay(System::nanoTime));

    final TailChunks tail;
    final ChunkCache cache;
    final NoWaitFiles noWaitFiles;
    final Counters counters;

    private final SegmentReader store;
    private final Executor disk;
    private final PagePool pages;
    private final AtomicInteger diskReads = new AtomicInteger();

    /** Counted apart, since a bucket that hangs may keep them unfinished for long. */
    private final AtomicInteger archiveReads = new AtomicInteger();

    private final AtomicLong dumps = new AtomicLong();

    /**
     * @param directBytes how much direct memory the process may have
     * @param maxOpenFiles how many dumps at a time may keep a file open
     */
    public Chunks(
            SegmentReader store,
            Executor disk,
            long cacheBytes,
            long directBytes,
            int maxOpenFiles,
            InstantSource clock,
            Counters counters) {
        long unsentBytes = Math.min(MAX_UNSENT_BYTES, directBytes / 8);
        this.store = store;
        this.disk = disk;
        this.counters = counters;
        this.noWaitFiles = new NoWaitFiles(store, disk, maxOpenFiles);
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

    boolean mayReadAhead(Segment segment, int blocks) {
        return unfinishedReads(segment).get() < MAX_READS_TO_READ_AHEAD && cache.hasRoomToReadAhead(blocks);
    }

    boolean isOnlyOnDisk(Segment segment, FileIndex index, Block block) {
        return store.blockInMemory(segment, index, block.start()) == null;
    }

    boolean hasFreePage() {
        return pages.hasFree();
    }

    /** Reads the block on the calling thread, from the dump's open file. Null if that would have to wait. */
    @Nullable
    Chunk readNoWait(Segment segment, Block block, NoWaitReads file, int firstSequence) {
        Page direct = pages.takeFree();
        if (direct == null) {
            return null;
        }
        boolean kept = false;
        try {
            ByteBuffer bytes = direct.placeFor(block);
            if (!file.tryRead(block, bytes)) {
                return null;
            }
            counters.increment(Counter.CACHE_MISSES);
            if (PagePool.isSmall(block)) {
                Page small = pages.take(block);
                small.placeFor(block).put(bytes.rewind());
                return Chunk.frameInPlace(segment, block, small, firstSequence);
            }
            Chunk chunk = Chunk.frameInPlace(segment, block, direct, firstSequence);
            kept = true;
            return chunk;
        } finally {
            if (!kept) {
                direct.disown();
            }
        }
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
            CompletableFuture<Object> done) {
        AtomicInteger unfinished = unfinishedReads(segment);
        unfinished.incrementAndGet();
        DiskJob.submit(disk, () -> readAll(segment, index, entries, firstSequence))
                .whenComplete((result, failure) -> {
                    unfinished.decrementAndGet();
                    if (failure == null) {
                        done.complete(result);
                    } else {
                        entries.stream().filter(entry -> entry.chunk() == null).forEach(cache::abandon);
                        done.completeExceptionally(failure);
                    }
                });
    }

    private AtomicInteger unfinishedReads(Segment segment) {
        return segment.place().isOnDisk() ? diskReads : archiveReads;
    }

    /** Returns the sequence id that follows. When it is run again for the archive, it passes over what it has read. */
    private int readAll(Segment segment, FileIndex index, List<ChunkCache.Entry> entries, int firstSequence)
            throws IOException {
        int sequence = firstSequence;
        try (SegmentReader.Blocks file = store.blocks(segment, index)) {
            for (ChunkCache.Entry entry : entries) {
                Chunk chunk = entry.chunk();
                if (chunk == null) {
                    GIVING_WAY.get().giveWay();
                    chunk = readOne(segment, entry.block, file, sequence);
                    counters.increment(Counter.CACHE_MISSES);
                    cache.fill(entry, chunk);
                }
                sequence += chunk.packetCount();
            }
        }
        return sequence;
    }

    private Chunk readOne(Segment segment, Block block, SegmentReader.Blocks file, int sequence) throws IOException {
        Page page = pages.take(block);
        try {
            file.read(block, page.placeFor(block));
            return Chunk.frameInPlace(segment, block, page, sequence);
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            page.disown();
            throw e;
        }
    }
}
