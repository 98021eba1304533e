package io.binlogrelay.storage.lookup;

import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The outlines that were used last. They hold offsets and no bytes, so every read is still checked. Thread-safe. */
final class KeptOutlines {
    /** 8 GiB of transactions, in under 2 MiB of heap. The newest outline is kept even if it has more. */
    static final int MAX_MARKS = 32 * 1024;

    /** What the rest of an entry weighs. */
    private static final int ENTRY_MARKS = 8;

    /** It names the file, so as not to hold a purged segment and all after it in memory. */
    record Key(String servedName, int repairs, long start) {}

    private final Map<Key, Outline> byLastUse = new LinkedHashMap<>(16, 0.75f, true);
    private long marks;

    synchronized @Nullable Outline get(Key key) {
        return byLastUse.get(key);
    }

    synchronized void put(Key key, Outline outline) {
        if (byLastUse.putIfAbsent(key, outline) == null) {
            marks += weight(outline);
        }
        Iterator<Outline> oldest = byLastUse.values().iterator();
        while (marks > MAX_MARKS && byLastUse.size() > 1) {
            marks -= weight(oldest.next());
            oldest.remove();
        }
    }

    private static int weight(Outline outline) {
        return ENTRY_MARKS + outline.marks().size();
    }
}
