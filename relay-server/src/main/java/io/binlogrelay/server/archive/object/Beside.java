package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;

/**
 * A request that another thread makes while its caller goes on working. If none has begun it when the caller needs it, the
 * caller makes it, and so never waits for a queue.
 */
final class Beside<V> {
    private final FutureTask<V> task;

    Beside(Executor threads, Callable<V> request) {
        task = new FutureTask<>(request);
        try {
            threads.execute(task);
        } catch (RejectedExecutionException e) {
            // The relay is stopping, and result() will make the request.
        }
    }

    V result() throws BucketException, DamagedObjectException {
        task.run();
        try {
            return task.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new BucketException("the wait for the bucket was interrupted", e);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof BucketException failure) {
                throw failure;
            }
            if (e.getCause() instanceof DamagedObjectException damage) {
                throw damage;
            }
            throw new IllegalStateException(e.getCause());
        }
    }
}
