package io.binlogrelay.server.downstream.dump;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/** Hands searches to the disk threads in the order of their arrival, a few at a time. Thread-safe. */
final class SearchLane implements Executor {
    private final Executor disk;
    private final int maxRunning;

    /** At most one for each connection. A fenced session's search stays until its turn, and then reads nothing. */
    private final Deque<Runnable> waiting = new ArrayDeque<>();

    private int running;

    SearchLane(Executor disk, int maxRunning) {
        this.disk = disk;
        this.maxRunning = maxRunning;
    }

    @Override
    public void execute(Runnable search) {
        synchronized (this) {
            if (running == maxRunning) {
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
