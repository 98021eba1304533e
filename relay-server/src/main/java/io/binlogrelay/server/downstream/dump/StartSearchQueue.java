package io.binlogrelay.server.downstream.dump;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BooleanSupplier;

/**
 * Runs the searches for where dumps start. One inside a transaction reads all of that transaction, and after an outage
 * thousands of clients ask at once. So only a few run at a time, which leaves disk threads to the running dumps, and
 * those of clients that have left are dropped. Thread-safe.
 */
final class StartSearchQueue {
    private static final int MAX_RUNNING = 2;

    private final Executor disk;

    /** At most one for each connection that was open when the oldest came. */
    private final Deque<Runnable> waiting = new ArrayDeque<>();

    private int running;

    StartSearchQueue(Executor disk) {
        this.disk = disk;
    }

    /** The result is empty if the search was abandoned before its turn. */
    <T> CompletableFuture<Optional<T>> submit(DiskJob<Optional<T>> search, BooleanSupplier abandoned) {
        return DiskJob.submit(this::enqueue, () -> abandoned.getAsBoolean() ? Optional.empty() : search.run());
    }

    private void enqueue(Runnable search) {
        synchronized (this) {
            if (running == MAX_RUNNING) {
                waiting.add(search);
                return;
            }
            running++;
        }
        start(search);
    }

    private void start(Runnable search) {
        disk.execute(() -> {
            try {
                search.run();
            } finally {
                startNext();
            }
        });
    }

    private void startNext() {
        Runnable next;
        synchronized (this) {
            next = waiting.poll();
            if (next == null) {
                running--;
                return;
            }
        }
        try {
            start(next);
        } catch (RejectedExecutionException expected) {
            // The relay is stopping, and has closed the clients.
        }
    }
}
