package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.storage.index.Block;
import java.nio.ByteBuffer;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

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
    private final AtomicLong inUse = new AtomicLong();

    PagePool(long maxBytes) {
        pagesLeft = new AtomicLong(maxBytes / PAGE_BYTES);
    }

    static boolean isSmall(Block block) {
        return block.length() < MIN_BLOCK_BYTES;
    }

    /** The most that {@link #take} uses for the block. */
    static int bytesFor(Block block) {
        return isSmall(block) ? Framer.pageBytes(block.length()) : PAGE_BYTES;
    }

    /** The page is on the heap if the block is small, or the pool is used up. */
    Page take(Block block) {
        ByteBuffer direct = isSmall(block) ? null : usedOrNew();
        return direct == null ? Page.onHeap(Framer.pageBytes(block.length())) : pageOf(direct);
    }

    /** For an event loop, which must not make a direct page: at the limit of direct memory that takes half a second. */
    @Nullable
    Page takeFree() {
        ByteBuffer direct = free.poll();
        return direct == null ? null : pageOf(direct);
    }

    boolean hasFree() {
        return !free.isEmpty();
    }

    long inUse() {
        return inUse.get();
    }

    private @Nullable ByteBuffer usedOrNew() {
        ByteBuffer used = free.poll();
        if (used != null || pagesLeft.getAndDecrement() <= 0) {
            return used;
        }
        try {
            return ByteBuffer.allocateDirect(PAGE_BYTES);
        } catch (OutOfMemoryError e) {
            // The sockets have taken the rest. They need it more, and each further try would stall a disk thread.
            pagesLeft.set(0);
            return null;
        }
    }

    private Page pageOf(ByteBuffer direct) {
        inUse.incrementAndGet();
        return new Page(direct, this::takeBack);
    }

    private void takeBack(ByteBuffer page) {
        inUse.decrementAndGet();
        free.push(page);
    }
}
