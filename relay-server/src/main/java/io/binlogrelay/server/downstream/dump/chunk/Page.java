package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.storage.index.Block;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.buffer.UnpooledDirectByteBuf;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The memory of one chunk. A page on the heap is left to the garbage collector. A direct page can be lent to one socket
 * at a time, which saves a copy, and is used again once both its chunk and that socket are done with it. Thread-safe.
 */
final class Page {
    private static final int OWNED = 1;
    private static final int LENT = 2;

    /** Little-endian. Threads share it, so only the methods that take an index may be used. */
    final ByteBuffer bytes;

    private final Consumer<ByteBuffer> reuse;
    private final AtomicInteger users = new AtomicInteger(OWNED);

    /** @param reuse gets the memory when nobody uses it any more */
    Page(ByteBuffer bytes, Consumer<ByteBuffer> reuse) {
        this.bytes = bytes.order(ByteOrder.LITTLE_ENDIAN);
        this.reuse = reuse;
    }

    static Page onHeap(int capacity) {
        return new Page(ByteBuffer.allocate(capacity), unused -> {});
    }

    /** Where to read the block to, so that it can be framed in this page. */
    ByteBuffer placeFor(Block block) {
        return bytes.slice(Framer.placeOfBlock(bytes, block.length()), block.length());
    }

    /**
     * Releasing the result ends the loan. It is read-only, so that no handler can append to it or compact it. Null if the
     * page is on the heap, or another socket has it.
     */
    @Nullable
    ByteBuf lend(int from, int length) {
        return bytes.isDirect() && users.compareAndSet(OWNED, OWNED | LENT)
                ? new Loan(bytes.slice(from, length)).asReadOnly()
                : null;
    }

    /** The chunk is gone, and nobody reads it any more. */
    void disown() {
        leave(OWNED);
    }

    private void leave(int user) {
        if (users.getAndUpdate(all -> all & ~user) == user) {
            reuse.accept(bytes);
        }
    }

    private final class Loan extends UnpooledDirectByteBuf {
        Loan(ByteBuffer range) {
            super(UnpooledByteBufAllocator.DEFAULT, range, range.remaining());
        }

        @Override
        protected void deallocate() {
            super.deallocate();
            leave(LENT);
        }
    }
}
