package io.binlogrelay.server.downstream.dump.filtered;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A cache that drops what was used longest ago, and never the newest entry. Caffeine would turn a new block away in
 * favour of old ones that many dumps have read, and those are the very ones that nobody needs again. Thread-safe.
 */
final class RecentlyUsed<K, V> {
    private final Map<K, V> entries = new LinkedHashMap<>(16, 0.75f, true);
    private final long maxBytes;
    private final ToLongFunction<V> weigher;
    private long bytes;

    RecentlyUsed(long maxBytes, ToLongFunction<V> weigher) {
        this.maxBytes = maxBytes;
        this.weigher = weigher;
    }

    synchronized @Nullable V get(K key) {
        return entries.get(key);
    }

    synchronized void put(K key, V value) {
        V replaced = entries.put(key, value);
        bytes += weigher.applyAsLong(value) - (replaced == null ? 0 : weigher.applyAsLong(replaced));
        for (Iterator<V> oldest = entries.values().iterator(); bytes > maxBytes && entries.size() > 1; ) {
            bytes -= weigher.applyAsLong(oldest.next());
            oldest.remove();
        }
    }
}
