package io.binlogrelay.server.upstream.threads;

import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The syncer's two threads. The <em>loop</em> owns the source's sockets, the timers and the syncer's state, and never
 * waits for the disk. The <em>writer</em> owns the store's writer and runs its tasks in order, so a task that is stuck
 * in the disk holds back all that were handed over after it. Thread-safe.
 */
public final class SyncerThreads {
    /** Work for the writer. */
    public interface Action {
        void run() throws IOException;
    }

    /** Work for the writer that has a result. */
    public interface Job<T> {
        T call() throws IOException;
    }

    private final EventExecutor loop;
    private final Executor writer;

    /** The writer's thread while it runs a task; null between tasks. */
    private volatile @Nullable Thread writing;

    /** @param writer runs one task at a time, in order */
    public SyncerThreads(EventExecutor loop, Executor writer) {
        this.loop = loop;
        this.writer = task -> writer.execute(() -> {
            writing = Thread.currentThread();
            try {
                task.run();
            } finally {
                writing = null;
            }
        });
    }

    public EventExecutor loop() {
        return loop;
    }

    public Executor writer() {
        return writer;
    }

    public boolean inLoop() {
        return loop.inEventLoop();
    }

    public boolean inWriter() {
        return Thread.currentThread().equals(writing);
    }

    /** The monotonic clock that the loop's timers follow. */
    public long nanoTime() {
        return loop.ticker().nanoTime();
    }

    /** A disk error fails the result with a {@link SyncFailure}. */
    public <T> CompletableFuture<T> callOnWriter(Job<T> job) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return job.call();
                    } catch (IOException e) {
                        throw SyncFailure.ofStore(e);
                    }
                },
                writer);
    }

    /** The job is not run, and the result fails, if the session is fenced before the writer gets to it. */
    public <T> CompletableFuture<T> callOnWriter(SessionId session, Job<T> job) {
        return callOnWriter(() -> {
            if (!session.isLive()) {
                throw SyncFailure.fenced();
            }
            return job.call();
        });
    }

    public CompletableFuture<Void> runOnWriter(Action action) {
        return callOnWriter(asJob(action));
    }

    public CompletableFuture<Void> runOnWriter(SessionId session, Action action) {
        return callOnWriter(session, asJob(action));
    }

    /** NullAway does not know that null is the only value of Void. */
    @SuppressWarnings("NullAway")
    private static Job<Void> asJob(Action action) {
        return () -> {
            action.run();
            return null;
        };
    }
}
