package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.storage.index.Block;
import java.nio.ByteBuffer;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Direct pages, each large enough for any block. They are made when first needed, and then kept: Netty's pool would give
 * its memory back each time a lone reader has sent all that was read. Thread-safe.
 */
final class PagePool {
    static final int PAGE_BYTES = Framer.pageBytes(Block.MAX_BYTES);

    /** A smaller block would waste most of a page. */
    private static final int MIN_BLOCK_BYTES = Block.MAX_BYTES / 4;

    /** Last in, first out, because the page used last may still be in the processor's cache. */
    private final Deque<ByteBuffer> free = new ConcurrentLinkedDeque<>();

    private final AtomicLong pagesLeft;

    PagePool(long maxBytes) {
        pagesLeft = new AtomicLong(maxBytes / PAGE_BYTES);
    }

    /** The most that {@link #take} uses for the block. */
    static int bytesFor(Block block) {
        return block.length() < MIN_BLOCK_BYTES ? Framer.pageBytes(block.length()) : PAGE_BYTES;
    }

    /** The page is on the heap if the block is small, or the pool is used up. */
    Page take(Block block) {
        if (block.length() >= MIN_BLOCK_BYTES) {
            ByteBuffer used = free.poll();
            if (used != null || pagesLeft.getAndDecrement() > 0) {
                return new Page(used != null ? used : ByteBuffer.allocateDirect(PAGE_BYTES), free::push);
            }
        }
        return Page.onHeap(Framer.pageBytes(block.length()));
    }
}
