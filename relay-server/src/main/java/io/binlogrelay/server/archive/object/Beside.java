package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.BucketException;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * A request that another thread makes while its caller goes on working. If none has begun it when the caller needs it, the
 * caller makes it, and so never waits for a queue.
 */
public final class Beside<V> {
    private final FutureTask<V> task;

    /** All that the threads' queue refers to. Otherwise a queue that stands still would keep every result on the heap. */
    private final AtomicReference<@Nullable Runnable> unbegun;

    public Beside(Executor threads, Callable<V> request) {
        task = new FutureTask<>(request);
        AtomicReference<@Nullable Runnable> queued = new AtomicReference<>(task);
        unbegun = queued;
        try {
            threads.execute(() -> runIfUnbegun(queued));
        } catch (RejectedExecutionException e) {
            // The relay is stopping, and result() will make the request.
        }
    }

    /** The request is not made unless it has begun. */
    public void cancel() {
        unbegun.set(null);
        task.cancel(false);
    }

    public V result() throws IOException {
        runIfUnbegun(unbegun);
        try {
            return task.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new BucketException("the wait for the bucket was interrupted", e);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw new IllegalStateException(e.getCause());
        }
    }

    private static void runIfUnbegun(AtomicReference<@Nullable Runnable> unbegun) {
        Runnable task = unbegun.getAndSet(null);
        if (task != null) {
            task.run();
        }
    }
}
