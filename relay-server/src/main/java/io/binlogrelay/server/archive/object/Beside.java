package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.BucketException;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;

/**
 * A request that another thread makes while its caller goes on working. If none has begun it when the caller needs it, the
 * caller makes it, and so never waits for a queue.
 */
public final class Beside<V> {
    private final FutureTask<V> task;

    public Beside(Executor threads, Callable<V> request) {
        task = new FutureTask<>(request);
        try {
            threads.execute(task);
        } catch (RejectedExecutionException e) {
            // The relay is stopping, and result() will make the request.
        }
    }

    /** The request is not made unless it has begun. */
    public void cancel() {
        task.cancel(false);
    }

    public V result() throws IOException {
        task.run();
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
}
