package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.storage.index.Block;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Limits the memory that stalled clients hold. The bytes of a session's last step stay in memory until its client takes
 * them. Once all sessions together hold more than the budget, each session's steps shrink to a thousandth of what it
 * has sent so far. Clients that never read then cost little, and those that do read stay fast. Each session has one
 * instance. Event loop only.
 */
final class StallBudget {
    private static final long MAX_BUDGET_BYTES = 32 << 20;
    private static final int MIN_STEP_BYTES = 8 * 1024;

    private final AtomicLong heldByAll;
    private final long budgetBytes;
    private int heldBytes;

    /** @param directBytes how much direct memory the process may have */
    StallBudget(AtomicLong heldByAll, long directBytes) {
        this.budgetBytes = Math.min(MAX_BUDGET_BYTES, directBytes / 4);
        this.heldByAll = heldByAll;
    }

    /** How many stored bytes the next step may send. */
    int stepBytes(long sentBytes) {
        return heldByAll.get() < budgetBytes
                ? Block.MAX_BYTES
                : (int) Math.min(Block.MAX_BYTES, Math.max(MIN_STEP_BYTES, sentBytes / 1024));
    }

    /** The client has stopped taking bytes, and this many wait for it in memory. */
    void hold(int bytes) {
        heldBytes += bytes;
        heldByAll.addAndGet(bytes);
    }

    void release() {
        if (heldBytes > 0) {
            heldByAll.addAndGet(-heldBytes);
            heldBytes = 0;
        }
    }
}
