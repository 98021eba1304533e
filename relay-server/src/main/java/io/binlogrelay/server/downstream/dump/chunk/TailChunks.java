package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The chunks of the newest blocks, framed from the store's write buffers with no disk read. They are apart from the
 * {@link ChunkCache}, so readers of old files can neither evict nor delay them. They live on the heap, and stay valid
 * for as long as anyone has them. Thread-safe.
 */
final class TailChunks {
    private static final int MAX_CHUNKS = 18;

    /**
     * The store only appends to a buffer, so a chunk stands for as long as the store uses that very one. A repair brings
     * new buffers, and without event checksums it may bring other bytes for the same offsets.
     */
    private record Framed(Chunk chunk, BlockData from) {}

    private final SegmentReader reader;

    /** Newest last. Guarded by this; only framing happens under the lock. */
    private final List<Framed> chunks = new ArrayList<>();

    private volatile @Nullable Framed newest;

    TailChunks(SegmentReader reader) {
        this.reader = reader;
    }

    /** The chunk that holds the offset, which is below the index's end; null if its block is only on the disk. */
    @Nullable
    Chunk find(Segment segment, FileIndex index, long offset) {
        Framed known = newest;
        if (known != null && !known.chunk().holds(segment, offset)) {
            known = null;
        }
        // One that ends before the index would cost each stream that is a few commits behind a second write.
        if (known != null && known.from().bytes() == index.lastBytes() && known.chunk().end >= index.end()) {
            return known.chunk();
        }
        BlockData data = reader.blockInMemory(segment, index, offset);
        if (data != null) {
            return frame(segment, data);
        }
        // A failed fsync can spoil the rest of this block on the disk. What came before it can still be served.
        return known != null && segment.repairs() == 0 ? known.chunk() : null;
    }

    private synchronized Chunk frame(Segment segment, BlockData data) {
        for (int i = chunks.size() - 1; i >= 0; i--) {
            Framed known = chunks.get(i);
            if (known.from().bytes() == data.bytes()
                    && known.chunk().holds(segment, data.block().start())) {
                if (known.chunk().end < data.block().end()) {
                    chunks.set(i, noteNewest(new Framed(known.chunk().extend(data), data)));
                }
                return chunks.get(i).chunk();
            }
        }
        if (chunks.size() == MAX_CHUNKS) {
            chunks.remove(0);
        }
        Framed framed = noteNewest(new Framed(Chunk.frame(segment, data), data));
        chunks.add(framed);
        return framed.chunk();
    }

    private Framed noteNewest(Framed framed) {
        Segment segment = framed.chunk().segment;
        if (framed.chunk().end >= segment.size() && segment.next() == null) {
            newest = framed;
        }
        return framed;
    }
}
