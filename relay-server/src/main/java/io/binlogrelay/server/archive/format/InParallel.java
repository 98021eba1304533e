package io.binlogrelay.server.archive.format;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.FutureTask;
import org.jspecify.annotations.Nullable;

/** Makes several requests at a time, and uses their results in order. */
public final class InParallel {
    public static final int REQUESTS = 16;

    public interface Request<K, V> {
        V make(K key) throws IOException;
    }

    public interface Use<K, V> {
        /**
         * @param result null if the object is missing or damaged
         * @return whether to go on
         */
        boolean take(K key, @Nullable V result) throws IOException;
    }

    private InParallel() {}

    /** The caller makes a request itself if no thread has begun it, so it never waits for a queue. */
    public static <K, V> void forEach(List<K> keys, Executor threads, Request<K, V> request, Use<K, V> use)
            throws IOException {
        Deque<FutureTask<V>> ahead = new ArrayDeque<>();
        try {
            for (int used = 0, begun = 0; used < keys.size(); used++) {
                for (; begun < keys.size() && ahead.size() < REQUESTS; begun++) {
                    K key = keys.get(begun);
                    FutureTask<V> task = new FutureTask<>(() -> request.make(key));
                    ahead.add(task);
                    if (begun > used) {
                        threads.execute(task);
                    }
                }
                if (!use.take(keys.get(used), resultOf(ahead.remove()))) {
                    return;
                }
            }
        } finally {
            ahead.forEach(task -> task.cancel(false));
        }
    }

    /** Runs the task if no thread has begun it. Null if its object is missing or damaged. */
    static <V> @Nullable V resultOf(FutureTask<V> task) throws IOException {
        task.run();
        try {
            return task.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new BucketException("the wait for the bucket was interrupted", e);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof DamagedObjectException) {
                return null;
            }
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw new IllegalStateException(e.getCause());
        }
    }
}
