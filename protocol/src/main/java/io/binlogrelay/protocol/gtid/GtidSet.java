package io.binlogrelay.protocol.gtid;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** An immutable set of GTIDs. The tests for membership and overlap allocate nothing. */
public final class GtidSet {
    public static final GtidSet EMPTY = new GtidSet(new TreeMap<>());

    /** Sorted; {@code bounds[i]} belongs to {@code sources[i]} and is never empty. */
    final GtidSource[] sources;

    final long[][] bounds;

    private GtidSet(SortedMap<GtidSource, long[]> entries) {
        sources = entries.keySet().toArray(GtidSource[]::new);
        bounds = entries.values().toArray(long[][]::new);
    }

    public static GtidSet of(Gtid gtid) {
        return new Builder().add(gtid).build();
    }

    /**
     * Reads MySQL's text form, such as {@code uuid:1-5:9:tag:1-2,uuid:7}.
     *
     * @throws IllegalArgumentException if the text is malformed
     */
    public static GtidSet parse(String text) {
        return GtidText.parse(text);
    }

    /**
     * Reads the binary form of COM_BINLOG_DUMP_GTID and Previous_gtids, classic or tagged.
     *
     * @throws IllegalArgumentException if the range is not exactly one well-formed set
     */
    public static GtidSet decode(byte[] bytes, int offset, int length) {
        return GtidBinary.decode(ByteBuffer.wrap(bytes, offset, length));
    }

    /** The binary form; tagged only if the set has a tag. */
    public byte[] encode() {
        return GtidBinary.encode(this);
    }

    public boolean isEmpty() {
        return sources.length == 0;
    }

    public boolean contains(Gtid gtid) {
        return Intervals.contains(boundsOf(gtid.source()), gtid.number());
    }

    public boolean containsAll(GtidSet other) {
        for (int i = 0; i < other.sources.length; i++) {
            long[] mine = boundsOf(other.sources[i]);
            for (int j = 0; j < other.bounds[i].length; j += 2) {
                if (!Intervals.covers(mine, other.bounds[i][j], other.bounds[i][j + 1])) {
                    return false;
                }
            }
        }
        return true;
    }

    /** Quickest with the smaller set as the argument. */
    public boolean intersects(GtidSet other) {
        for (int i = 0; i < other.sources.length; i++) {
            long[] mine = boundsOf(other.sources[i]);
            for (int j = 0; j < other.bounds[i].length; j += 2) {
                if (Intervals.overlaps(mine, other.bounds[i][j], other.bounds[i][j + 1])) {
                    return true;
                }
            }
        }
        return false;
    }

    public GtidSet union(GtidSet other) {
        return other.isEmpty() ? this : combine(other, (mine, theirs) -> mine || theirs);
    }

    public GtidSet minus(GtidSet other) {
        return other.isEmpty() ? this : combine(other, (mine, theirs) -> mine && !theirs);
    }

    public GtidSet intersection(GtidSet other) {
        return combine(other, (mine, theirs) -> mine && theirs);
    }

    /** The GTIDs with this server uuid, under any tag. */
    public GtidSet from(UUID uuid) {
        SortedMap<GtidSource, long[]> entries = new TreeMap<>();
        for (int i = 0; i < sources.length; i++) {
            if (sources[i].uuid().equals(uuid)) {
                entries.put(sources[i], bounds[i]);
            }
        }
        return new GtidSet(entries);
    }

    /** The number of GTIDs, capped at {@link Long#MAX_VALUE}. */
    public long count() {
        long count = 0;
        for (long[] intervals : bounds) {
            for (int i = 0; i < intervals.length; i += 2) {
                count += Math.min(intervals[i + 1] - intervals[i], Long.MAX_VALUE - count);
            }
        }
        return count;
    }

    private long[] boundsOf(GtidSource source) {
        int found = Arrays.binarySearch(sources, source);
        return found < 0 ? Intervals.NONE : bounds[found];
    }

    private GtidSet combine(GtidSet other, Intervals.Rule rule) {
        Set<GtidSource> all = new TreeSet<>(Arrays.asList(sources));
        Collections.addAll(all, other.sources);
        SortedMap<GtidSource, long[]> entries = new TreeMap<>();
        for (GtidSource source : all) {
            long[] combined = Intervals.combine(boundsOf(source), other.boundsOf(source), rule);
            if (combined.length > 0) {
                entries.put(source, combined);
            }
        }
        return new GtidSet(entries);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof GtidSet set
                && Arrays.equals(sources, set.sources)
                && Arrays.deepEquals(bounds, set.bounds);
    }

    @Override
    public int hashCode() {
        return 31 * Arrays.hashCode(sources) + Arrays.deepHashCode(bounds);
    }

    /** MySQL's text form on one line. The server itself puts a line break after each comma. */
    @Override
    public String toString() {
        return GtidText.format(this);
    }

    /** Collects GTIDs; a run of consecutive ones takes constant space. Not thread-safe. */
    public static final class Builder {
        private final Map<GtidSource, List<long[]>> pairs = new HashMap<>();

        public Builder add(Gtid gtid) {
            return add(gtid.source(), gtid.number(), gtid.number() + 1);
        }

        /** Adds the numbers from {@code start} up to, and without, {@code end}. */
        public Builder add(GtidSource source, long start, long end) {
            if (start < 1 || end <= start) {
                throw new IllegalArgumentException("a GTID interval must start at 1 or above and not be empty");
            }
            List<long[]> list = pairs.computeIfAbsent(source, unused -> new ArrayList<>());
            if (!list.isEmpty() && list.get(list.size() - 1)[1] == start) {
                list.get(list.size() - 1)[1] = end;
            } else {
                list.add(new long[] {start, end});
            }
            return this;
        }

        public GtidSet build() {
            SortedMap<GtidSource, long[]> entries = new TreeMap<>();
            pairs.forEach((source, list) -> entries.put(source, Intervals.merged(list)));
            return new GtidSet(entries);
        }
    }
}
