package io.binlogrelay.server.limits;

import java.util.concurrent.atomic.AtomicLong;

/** Memory that many connections draw on. Thread-safe, but each {@link Share} belongs to one thread. */
public final class MemoryBudget {
    /** A share up to this size is not counted, so ordinary clients are served however full the budget is. */
    private static final int UNCOUNTED_BYTES = 4 * 1024;

    private final long maxBytes;
    private final AtomicLong usedBytes = new AtomicLong();

    /** @param maxBytes a share may take twice this while it is the only one that counts, so that a small heap still serves
     *     one large command */
    public MemoryBudget(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    public Share newShare() {
        return new Share();
    }

    /** What one connection holds. Resize it to 0 at the end. */
    public final class Share {
        private long countedBytes;

        private Share() {}

        /** Returns false, and changes nothing, if there is no room to grow. */
        public boolean resize(long bytes) {
            long wanted = Math.max(0, bytes - UNCOUNTED_BYTES);
            long growth = wanted - countedBytes;
            while (growth != 0) {
                long used = usedBytes.get();
                boolean alone = used == countedBytes;
                if (growth > 0 && used + growth > (alone ? 2 * maxBytes : maxBytes)) {
                    return false;
                }
                if (usedBytes.compareAndSet(used, used + growth)) {
                    break;
                }
            }
            countedBytes = wanted;
            return true;
        }
    }
}
