package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.server.status.Counter;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One dump's way to its chunks. It reads a block itself if that needs no waiting; otherwise it has a disk thread read
 * the next blocks while the dump sends this one. A dump holds a chunk only during a step and while it waits for that
 * chunk's read, so a client that stops reading keeps none from being dropped. Event loop only; no method waits.
 */
public final class ChunkReader {
    /** So many blocks are one job for a disk thread. The next job begins when the dump is within {@link #LEAD_BYTES}. */
    private static final int BLOCKS_PER_READ = 4;

    private static final int LEAD_BYTES = 3 * Block.MAX_BYTES;

    private final Chunks chunks;
    private final NoWaitReads noWait;
    private final long dumpId;

    /** Held from {@link #take} to {@link #giveBack}. */
    private ChunkCache.@Nullable Entry taken;

    /** Held from {@link #load} to the next {@link #take}, or a small cache could drop it before the dump gets it. */
    private ChunkCache.@Nullable Entry awaited;

    private @Nullable Segment aheadIn;
    private long aheadTo;

    /** One at a time, so that the dump knows with which sequence id the next must begin. */
    private CompletableFuture<?> readingAhead = CompletableFuture.completedFuture(null);

    ChunkReader(Chunks chunks, long dumpId) {
        this.chunks = chunks;
        this.noWait = new NoWaitReads(chunks.noWaitFiles);
        this.dumpId = dumpId;
    }

    /**
     * The chunk that holds the offset, which is below the index's end. The caller must {@link #giveBack} a chunk before it
     * returns to the event loop. Null if the chunk needs a {@link #load}.
     */
    public @Nullable Chunk take(Segment segment, FileIndex index, long offset, int nextSequence) {
        assert taken == null;
        Chunk chunk = chunks.tail.find(segment, index, offset);
        if (chunk != null) {
            chunks.counters.increment(Counter.CACHE_HITS);
        } else {
            chunk = takeStored(segment, index.blockAt(offset), nextSequence);
        }
        stopWaiting();
        return chunk;
    }

    /** @param finished the dump has reached the end of the chunk that it took */
    public void giveBack(boolean finished) {
        ChunkCache.Entry entry = taken;
        if (entry != null) {
            taken = null;
            chunks.cache.letGo(entry, finished);
        }
    }

    /**
     * Either opens the file or reads the block, and completes when it is worth calling {@link #take} again. Dumps that
     * wait for one chunk at once share one read.
     */
    public CompletableFuture<?> load(Segment segment, FileIndex index, long offset, int nextSequence) {
        stopWaiting();
        if (noWait.isWorthOpening(segment, index, offset)) {
            return noWait.open(segment, index, offset);
        }
        Block block = index.blockAt(offset);
        CompletableFuture<Object> done = new CompletableFuture<>();
        ChunkCache.Entry entry = chunks.cache.holdOrReserve(segment, block, dumpId, done);
        awaited = entry;
        if (entry.read == done) {
            chunks.read(segment, index, List.of(entry), nextSequence, done);
            return done;
        }
        // That read may have failed at another block, or before a repair. The dump then comes back, and reads for
        // itself.
        return entry.read.exceptionally(failure -> null);
    }

    /** Lets go of the chunk of the last {@link #load}. A chunk that is taken stays valid. */
    public void stopWaiting() {
        ChunkCache.Entry entry = awaited;
        if (entry != null) {
            awaited = null;
            chunks.cache.letGo(entry, false);
        }
    }

    /** Call when the dump has sent the file up to the offset, and goes on from there. */
    public void readAhead(Segment segment, FileIndex index, long offset, int nextSequence) {
        if (!segment.equals(aheadIn) || aheadTo < offset) {
            aheadIn = segment;
            aheadTo = offset;
        }
        if ((noWait.isOpen(segment) && chunks.hasFreePage())
                || noWait.isWorthOpening(segment, index, offset)
                || aheadTo >= index.end()
                || aheadTo - offset > LEAD_BYTES
                || !readingAhead.isDone()
                || !chunks.mayReadAhead(segment, BLOCKS_PER_READ)) {
            return;
        }
        CompletableFuture<Object> done = new CompletableFuture<>();
        List<ChunkCache.Entry> entries = new ArrayList<>(BLOCKS_PER_READ);
        for (int i = 0; i < BLOCKS_PER_READ && aheadTo < index.end(); i++) {
            Block block = index.blockAt(aheadTo);
            aheadTo = block.end();
            ChunkCache.Entry entry = chunks.isOnlyOnDisk(segment, index, block)
                    ? chunks.cache.reserve(segment, block, dumpId, done)
                    : null;
            if (entry != null) {
                entries.add(entry);
            }
        }
        if (!entries.isEmpty()) {
            // A failure is left for the dump to meet when it gets there.
            readingAhead = done;
            int packets =
                    packetsBetween(segment, index, offset, entries.get(0).block.start());
            chunks.read(segment, index, entries, nextSequence + packets, done);
        }
    }

    /** Call about once a second. */
    public void closeUnusedFile() {
        noWait.closeIfUnused();
    }

    /** Call when the dump ends. */
    public void close() {
        stopWaiting();
        noWait.close();
    }

    private @Nullable Chunk takeStored(Segment segment, Block block, int nextSequence) {
        ChunkCache.Entry entry = chunks.cache.hold(segment, block, dumpId);
        if (entry == null && noWait.isOpen(segment)) {
            Chunk read = chunks.readNoWait(segment, block, noWait, nextSequence);
            entry = read == null ? null : chunks.cache.add(read, dumpId);
        }
        if (entry == null) {
            return null;
        }
        Chunk chunk = entry.chunk();
        if (chunk == null) {
            chunks.cache.letGo(entry, false);
            return null;
        }
        if (entry.firstDumpId != dumpId) {
            chunks.counters.increment(Counter.CACHE_HITS);
        }
        taken = entry;
        return chunk;
    }

    /** Of the chunks between two offsets that have been read. */
    private int packetsBetween(Segment segment, FileIndex index, long from, long to) {
        int packets = 0;
        for (long at = from; at < to; ) {
            Block block = index.blockAt(at);
            packets += chunks.cache.packetCount(segment, block);
            at = block.end();
        }
        return packets;
    }
}
