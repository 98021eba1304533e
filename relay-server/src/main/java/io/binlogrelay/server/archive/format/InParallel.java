package io.binlogrelay.server.archive.format;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.object.Beside;
import io.binlogrelay.server.archive.object.ObjectReader;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Executor;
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
        Deque<Beside<V>> ahead = new ArrayDeque<>();
        try {
            for (int used = 0, begun = 0; used < keys.size(); used++) {
                for (; begun < keys.size() && ahead.size() < REQUESTS; begun++) {
                    K key = keys.get(begun);
                    ahead.add(new Beside<>(begun > used ? threads : ObjectReader.NO_THREADS, () -> request.make(key)));
                }
                if (!use.take(keys.get(used), unlessDamaged(ahead.remove()))) {
                    return;
                }
            }
        } finally {
            ahead.forEach(Beside::cancel);
        }
    }

    private static <V> @Nullable V unlessDamaged(Beside<V> request) throws IOException {
        try {
            return request.result();
        } catch (DamagedObjectException e) {
            return null;
        }
    }
}
