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

    private final SegmentReader reader;

    /** Newest last. Guarded by this; only framing happens under the lock. */
    private final List<Chunk> chunks = new ArrayList<>();

    private volatile @Nullable Chunk newest;

    TailChunks(SegmentReader reader) {
        this.reader = reader;
    }

    /** The chunk that holds the offset, which is below the index's end; null if its block is only on the disk. */
    @Nullable
    Chunk find(Segment segment, FileIndex index, long offset) {
        Chunk chunk = newest;
        if (chunk != null && !chunk.holds(segment, offset)) {
            chunk = null;
        }
        // One that ends before the index would cost each stream that is a few commits behind a second write.
        if (chunk != null && chunk.end >= index.end()) {
            return chunk;
        }
        BlockData data = reader.blockInMemory(segment, index, offset);
        return data == null ? chunk : frame(segment, data);
    }

    private synchronized Chunk frame(Segment segment, BlockData data) {
        for (int i = chunks.size() - 1; i >= 0; i--) {
            Chunk known = chunks.get(i);
            if (known.holds(segment, data.block().start())) {
                if (known.end < data.block().end()) {
                    chunks.set(i, noteNewest(known.extend(data)));
                }
                return chunks.get(i);
            }
        }
        if (chunks.size() == MAX_CHUNKS) {
            chunks.remove(0);
        }
        Chunk chunk = noteNewest(Chunk.frame(segment, data));
        chunks.add(chunk);
        return chunk;
    }

    private Chunk noteNewest(Chunk chunk) {
        if (chunk.end >= chunk.segment.size() && chunk.segment.next() == null) {
            newest = chunk;
        }
        return chunk;
    }
}
