package io.binlogrelay.server.downstream.dump.chunk;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Decides which chunks from the disk stay in memory. A chunk that one dump alone has asked for stays only until that dump
 * has sent it, so a replica that catches up by itself goes round a few pages and evicts nothing. A chunk is cached once
 * a second dump asks for it, either while it is in memory or soon after.
 *
 * <p>Thread-safe. No method waits, and nothing is read or framed under the lock.
 */
final class ChunkCache {
    /** The dump for which such a chunk was read has probably gone. */
    private static final long UNUSED_MILLIS = Duration.ofSeconds(10).toMillis();

    private static final CompletableFuture<?> READ = CompletableFuture.completedFuture(null);

    /** With the CRC, because a repair can change the bytes of a file whose events have no checksums. */
    private record Key(Segment segment, long start, long end, int crc) {
        Key(Segment segment, Block block) {
            this(segment, block.start(), block.end(), block.crc());
        }
    }

    /** A chunk that is in memory or being read. It is not dropped, and its page not reused, while anyone holds it. */
    static final class Entry {
        final Block block;

        /** Completes when the read has ended, whether or not it gave a chunk. */
        final CompletableFuture<?> read;

        private final Key key;
        final long firstDumpId;
        private volatile @Nullable Chunk chunk;

        /** Null once the entry is dropped. */
        private @Nullable Shelf shelf;

        /** A second dump has asked for it. */
        private boolean shared;

        private int holders = 1;
        private long bytes;
        private long usedMillis;

        private Entry(Key key, Block block, long firstDumpId, CompletableFuture<?> read) {
            this.key = key;
            this.block = block;
            this.firstDumpId = firstDumpId;
            this.read = read;
        }

        /** Null until it has been read. */
        @Nullable
        Chunk chunk() {
            return chunk;
        }
    }

    /** Entries with a limit on their memory, the one that was used longest ago first. */
    private static final class Shelf {
        final Map<Key, Entry> entries = new LinkedHashMap<>();
        final long maxBytes;
        long bytes;

        Shelf(long maxBytes) {
            this.maxBytes = maxBytes;
        }
    }

    /** Chunks that no dump has sent to their end: those read ahead, and those that a dump is in the middle of. */
    private final Shelf unsent;

    /** Shared chunks that a dump has sent. Its limit is {@code cache_size}. */
    private final Shelf cached;

    private final InstantSource clock;

    /** The latest chunks that were dropped without being cached, as many as would fill the cache, each with the dump it served. */
    private final Map<Key, Long> dropped = new LinkedHashMap<>();

    ChunkCache(long cacheBytes, long unsentBytes, InstantSource clock) {
        this.cached = new Shelf(cacheBytes);
        this.unsent = new Shelf(unsentBytes);
        this.clock = clock;
    }

    /** The block's entry, which the caller now holds; null if there is none. */
    synchronized @Nullable Entry hold(Segment segment, Block block, long dumpId) {
        Entry entry = find(new Key(segment, block), dumpId);
        if (entry != null) {
            entry.holders++;
        }
        return entry;
    }

    /**
     * Makes an entry for the block, unless it has one. The caller holds the new entry and must read the block, then call
     * {@link #fill} or {@link #abandon}, and then complete {@code read}.
     */
    synchronized @Nullable Entry reserve(Segment segment, Block block, long dumpId, CompletableFuture<?> read) {
        Key key = new Key(segment, block);
        if (find(key, dumpId) != null) {
            return null;
        }
        Long before = dropped.remove(key);
        Entry entry = new Entry(key, block, dumpId, read);
        entry.bytes = PagePool.bytesFor(block);
        entry.shared = before != null && before != dumpId;
        shelve(entry, unsent);
        return entry;
    }

    /**
     * As {@link #hold}, but makes the entry if there is none. Its {@link Entry#read} is then the given one, and the caller
     * must also do what follows a {@link #reserve}.
     */
    synchronized Entry holdOrReserve(Segment segment, Block block, long dumpId, CompletableFuture<?> read) {
        reserve(segment, block, dumpId, read);
        return requireNonNull(hold(segment, block, dumpId));
    }

    /**
     * As {@link #hold}, for a block that the caller has read itself. If another dump has been quicker, the entry is that
     * dump's, and the caller's chunk is dropped.
     */
    synchronized Entry add(Chunk chunk, long dumpId) {
        Entry entry = reserve(chunk.segment, chunk.block, dumpId, READ);
        if (entry != null) {
            entry.chunk = chunk;
            return entry;
        }
        chunk.page().disown();
        return requireNonNull(hold(chunk.segment, chunk.block, dumpId));
    }

    /** 0 unless the block has been read, and not yet sent. */
    synchronized int packetCount(Segment segment, Block block) {
        Entry entry = unsent.entries.get(new Key(segment, block));
        Chunk chunk = entry == null ? null : entry.chunk;
        return chunk == null ? 0 : chunk.packetCount();
    }

    /** The rest of the room is for the chunks that dumps wait for or are in the middle of. */
    synchronized boolean hasRoomToReadAhead(int blocks) {
        trim();
        return unsent.bytes + (long) blocks * PagePool.PAGE_BYTES <= unsent.maxBytes * 7 / 8;
    }

    /** Ends the hold that came with {@link #reserve}. */
    synchronized void fill(Entry entry, Chunk chunk) {
        entry.chunk = chunk;
        letGo(entry, false);
    }

    /** The read failed. The next dump that wants the block reads it again. */
    synchronized void abandon(Entry entry) {
        unshelve(entry);
        entry.holders--;
    }

    /** @param finished the dump has reached the chunk's end */
    synchronized void letGo(Entry entry, boolean finished) {
        entry.holders--;
        Shelf shelf = entry.shelf;
        Chunk chunk = entry.chunk;
        if (shelf == null || chunk == null) {
            return;
        }
        unshelve(entry);
        if (finished && entry.holders == 0 && !entry.shared) {
            drop(entry, shelf);
        } else {
            entry.bytes =
                    (long) PagePool.bytesFor(entry.block) + chunk.compressed().bytes();
            shelve(entry, finished && entry.shared ? cached : shelf);
            trim();
        }
    }

    private @Nullable Entry find(Key key, long dumpId) {
        Entry entry = unsent.entries.get(key);
        if (entry == null) {
            return cached.entries.get(key);
        }
        entry.shared |= entry.firstDumpId != dumpId;
        return entry;
    }

    private void shelve(Entry entry, Shelf shelf) {
        entry.shelf = shelf;
        entry.usedMillis = clock.millis();
        shelf.entries.put(entry.key, entry);
        shelf.bytes += entry.bytes;
    }

    private void unshelve(Entry entry) {
        Shelf shelf = entry.shelf;
        if (shelf != null) {
            entry.shelf = null;
            shelf.entries.remove(entry.key);
            shelf.bytes -= entry.bytes;
        }
    }

    /** Unsent chunks may have the room that the cache leaves, since a dump in the middle of one will be back for it. */
    synchronized void trim() {
        trim(cached, cached.maxBytes, Long.MIN_VALUE);
        trim(unsent, unsent.maxBytes + Math.max(0, cached.maxBytes - cached.bytes), clock.millis() - UNUSED_MILLIS);
    }

    private void trim(Shelf shelf, long maxBytes, long unusedSinceMillis) {
        for (Iterator<Entry> oldestFirst = shelf.entries.values().iterator(); oldestFirst.hasNext(); ) {
            Entry entry = oldestFirst.next();
            if (shelf.bytes <= maxBytes && entry.usedMillis >= unusedSinceMillis) {
                return;
            }
            if (entry.holders == 0) {
                oldestFirst.remove();
                entry.shelf = null;
                shelf.bytes -= entry.bytes;
                drop(entry, shelf);
            }
        }
    }

    private void drop(Entry entry, Shelf from) {
        requireNonNull(entry.chunk).page().disown();
        if (from == unsent) {
            dropped.put(entry.key, entry.firstDumpId);
            if (dropped.size() > cached.maxBytes / PagePool.PAGE_BYTES) {
                dropped.remove(dropped.keySet().iterator().next());
            }
        }
    }
}
