package io.binlogrelay.server.downstream.dump.filtered;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;

/**
 * Limits how many dumps are inside a large edited event at once, since each holds a block or two and zstd's working memory,
 * which is some megabytes. The others wait their turn before that event, and get heartbeats. Thread-safe.
 */
final class StreamSlots {
    static final int SLOTS = 16;

    /** At most one for each dump. */
    private final Deque<CompletableFuture<Boolean>> waiting = new ArrayDeque<>();

    private int taken;

    /** Once the result is complete the caller has a slot, and must give it back. */
    synchronized CompletableFuture<Boolean> take() {
        if (taken < SLOTS) {
            taken++;
            return CompletableFuture.completedFuture(true);
        }
        CompletableFuture<Boolean> turn = new CompletableFuture<>();
        waiting.add(turn);
        return turn;
    }

    void giveBack() {
        CompletableFuture<Boolean> next;
        synchronized (this) {
            next = waiting.poll();
            taken -= next == null ? 1 : 0;
        }
        if (next != null) {
            next.complete(true);
        }
    }
}
