package io.binlogrelay.protocol.gtid;

import static java.util.Objects.requireNonNull;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Keeps many GTID sets within a limit on memory. Equal sets are kept once. A set that mostly agrees with an earlier one,
 * its <em>base</em>, uses the base's entries wherever they are the same. The replicas of one source differ in a uuid or
 * two, so each then costs one reference per uuid. A base counts for as long as any set uses it. Thread-safe.
 */
public final class SharedGtidSets {
    /** A set up to this size is neither shared nor counted. */
    private static final int SMALL_SET_BYTES = 1024;

    /** Each new set is compared with this many, which bounds the time for which the lock is held. */
    private static final int MAX_BASES = 4;

    private static final int REFERENCE_BYTES = 4;
    private static final int ARRAY_HEADER_BYTES = 16;
    /** A {@link GtidSource}, its uuid and its tag. */
    private static final int SOURCE_BYTES = 80;

    private static final class Kept {
        private final GtidSet set;
        private final @Nullable Kept base;
        /** Without what it shares with its base. */
        private final long heapBytes;
        /** Callers that have acquired it, and sets whose base it is. */
        private int users;

        Kept(GtidSet set, @Nullable Kept base, long heapBytes) {
            this.set = set;
            this.base = base;
            this.heapBytes = heapBytes;
        }
    }

    private final long maxBytes;
    private final Map<GtidSet, Kept> kept = new HashMap<>();
    /** The one that was used last comes first. */
    private final Deque<Kept> bases = new ArrayDeque<>();

    private long heapBytes;

    /** @param maxBytes a single set is kept even if it is larger */
    public SharedGtidSets(long maxBytes) {
        this.maxBytes = maxBytes;
    }

    /** Returns an equal set, to be used in its place and then {@linkplain #release released}; null if it does not fit. */
    public synchronized @Nullable GtidSet acquire(GtidSet set) {
        if (set.heapBytes() <= SMALL_SET_BYTES) {
            return set;
        }
        Kept entry = kept.get(set);
        if (entry == null) {
            entry = cheapestForm(set);
            if (!kept.isEmpty() && heapBytes + entry.heapBytes > maxBytes) {
                return null;
            }
            add(entry);
        }
        entry.users++;
        return entry.set;
    }

    public synchronized void release(GtidSet acquired) {
        if (acquired.heapBytes() > SMALL_SET_BYTES) {
            dropUser(requireNonNull(kept.get(acquired)));
        }
    }

    synchronized long heapBytes() {
        return heapBytes;
    }

    private void add(Kept entry) {
        kept.put(entry.set, entry);
        heapBytes += entry.heapBytes;
        if (entry.base != null) {
            entry.base.users++;
            bases.remove(entry.base);
        }
        bases.addFirst(entry.base != null ? entry.base : entry);
        if (bases.size() > MAX_BASES) {
            bases.removeLast();
        }
    }

    private void dropUser(Kept entry) {
        if (--entry.users == 0) {
            kept.remove(entry.set);
            bases.remove(entry);
            heapBytes -= entry.heapBytes;
            if (entry.base != null) {
                dropUser(entry.base);
            }
        }
    }

    /** A set that would save less than three quarters becomes a base itself, since more like it may follow. */
    private Kept cheapestForm(GtidSet set) {
        Kept alone = basedOn(null, set);
        Kept best = alone;
        for (Kept base : bases) {
            Kept form = basedOn(base, set);
            if (form.heapBytes < Math.min(best.heapBytes, alone.heapBytes / 4)) {
                best = form;
            }
        }
        return best;
    }

    private static Kept basedOn(@Nullable Kept base, GtidSet set) {
        GtidSet other = base == null ? GtidSet.EMPTY : base.set;
        boolean sameSources = Arrays.equals(set.sources, other.sources);
        GtidSource[] sources = sameSources ? other.sources : set.sources.clone();
        long[][] bounds = set.bounds.clone();
        long bytes = (sameSources ? 1L : 2L) * REFERENCE_BYTES * sources.length;
        int j = 0;
        for (int i = 0; i < sources.length; i++) {
            while (j < other.sources.length && other.sources[j].compareTo(sources[i]) < 0) {
                j++;
            }
            boolean known = j < other.sources.length && other.sources[j].equals(sources[i]);
            if (!known) {
                bytes += SOURCE_BYTES;
            } else if (!sameSources) {
                sources[i] = other.sources[j];
            }
            if (known && Arrays.equals(bounds[i], other.bounds[j])) {
                bounds[i] = other.bounds[j];
            } else {
                bytes += ARRAY_HEADER_BYTES + (long) Long.BYTES * bounds[i].length;
            }
        }
        return new Kept(new GtidSet(sources, bounds), base, bytes);
    }
}
