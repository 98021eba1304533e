package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.session.SessionId;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/**
 * Runs the searches for where dumps start. A search for a place inside a transaction reads that whole transaction, and
 * after an outage thousands of clients ask at once. So only a few run at a time, which leaves disk threads to the
 * running dumps, and those of fenced sessions are dropped. Thread-safe.
 */
final class StartSearchQueue {
    private static final int MAX_RUNNING = 2;

    private final Executor disk;

    /** At most one for each connection. A fenced session's search stays until its turn, and then reads nothing. */
    private final Deque<Runnable> waiting = new ArrayDeque<>();

    private int running;

    StartSearchQueue(Executor disk) {
        this.disk = disk;
    }

    /** The result is empty if the session was fenced before the search had its turn. */
    <T> CompletableFuture<Optional<T>> submit(SessionId id, DiskJob<T> search) {
        return DiskJob.submit(this::enqueue, () -> id.isLive() ? Optional.of(search.run()) : Optional.empty());
    }

    private void enqueue(Runnable search) {
        synchronized (this) {
            if (running == MAX_RUNNING) {
                waiting.add(search);
                return;
            }
            running++;
        }
        try {
            start(search);
        } catch (RuntimeException | OutOfMemoryError e) {
            startNext(); // Passes on the place that this search has taken.
            throw e;
        }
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
