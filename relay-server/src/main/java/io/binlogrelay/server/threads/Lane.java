package io.binlogrelay.server.threads;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/** Hands jobs to a pool of threads in the order of their arrival, a few at a time. Thread-safe. */
public final class Lane implements Executor {
    private final Executor pool;
    private final int maxRunning;

    /** At most one for each connection. That of a fenced session stays until its turn. */
    private final Deque<Runnable> waiting = new ArrayDeque<>();

    private int running;

    public Lane(Executor pool, int maxRunning) {
        this.pool = pool;
        this.maxRunning = maxRunning;
    }

    @Override
    public void execute(Runnable job) {
        synchronized (this) {
            if (running == maxRunning) {
                waiting.add(job);
                return;
            }
            running++;
        }
        try {
            start(job);
        } catch (RuntimeException | OutOfMemoryError e) {
            startNext(); // Passes on the place that this job has taken.
            throw e;
        }
    }

    private void start(Runnable job) {
        pool.execute(() -> {
            try {
                job.run();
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
