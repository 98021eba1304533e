package io.binlogrelay.protocol.gtid;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** An immutable set of GTIDs. The tests for membership and overlap allocate nothing. */
public final class GtidSet {
    public static final GtidSet EMPTY = new GtidSet(new GtidSource[0], new long[0][]);

    /**
     * The largest set, in its binary form, that the relay takes from a source or from a client. That is room for
     * 100,000 server uuids, or for 260,000 intervals of one uuid.
     */
    public static final int MAX_ENCODED_BYTES = 4 << 20;

    /** An entry's source, its uuid, its array's header and the two references to them. */
    private static final int ENTRY_HEAP_BYTES = 80;

    /** Sorted; {@code bounds[i]} belongs to {@code sources[i]} and is never empty. */
    final GtidSource[] sources;

    final long[][] bounds;

    /** Takes over both arrays. */
    GtidSet(GtidSource[] sources, long[][] bounds) {
        this.sources = sources;
        this.bounds = bounds;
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
        if (isEmpty() || other.isEmpty()) {
            return isEmpty() ? other : this;
        }
        Intervals.Rule either = (left, right) -> left || right;
        return sources.length >= other.sources.length ? changedBy(other, either) : other.changedBy(this, either);
    }

    public GtidSet minus(GtidSet other) {
        Intervals.Rule onlyMine = (mine, theirs) -> mine && !theirs;
        if (other.isEmpty()) {
            return this;
        }
        return sources.length > other.sources.length
                ? changedBy(other, onlyMine)
                : map(i -> Intervals.combine(bounds[i], other.boundsOf(sources[i]), onlyMine));
    }

    public GtidSet intersection(GtidSet other) {
        return sources.length > other.sources.length
                ? other.intersection(this)
                : map(i -> Intervals.combine(bounds[i], other.boundsOf(sources[i]), (mine, theirs) -> mine && theirs));
    }

    /** The GTIDs with this server uuid, under any tag. */
    public GtidSet from(UUID uuid) {
        return map(i -> sources[i].uuid().equals(uuid) ? bounds[i] : Intervals.NONE);
    }

    /** The GTIDs that are missing between the lowest and the highest number of each source. */
    public GtidSet gaps() {
        return map(i -> Arrays.copyOfRange(bounds[i], 1, bounds[i].length - 1));
    }

    /** About how much memory the set holds, if it shares nothing with another. */
    public long heapBytes() {
        long bytes = 0;
        for (long[] intervals : bounds) {
            bytes += ENTRY_HEAP_BYTES + (long) Long.BYTES * intervals.length;
        }
        return bytes;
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

    /** The set in which each entry has the intervals given for its place. */
    private GtidSet map(IntFunction<long[]> intervals) {
        Entries result = new Entries(sources.length);
        for (int i = 0; i < sources.length; i++) {
            result.add(sources[i], intervals.apply(i));
        }
        return result.toSet();
    }

    /**
     * Applies the rule to the sources that {@code few} has. The other entries are shared with the result and copied in
     * runs, so that adding a commit to a long history compares only a few uuids.
     */
    private GtidSet changedBy(GtidSet few, Intervals.Rule rule) {
        Entries result = new Entries(sources.length + few.sources.length);
        int copied = 0;
        for (int i = 0; i < few.sources.length; i++) {
            int found = Arrays.binarySearch(sources, copied, sources.length, few.sources[i]);
            int place = found < 0 ? -found - 1 : found;
            result.addAll(this, copied, place);
            result.add(
                    few.sources[i], Intervals.combine(found < 0 ? Intervals.NONE : bounds[found], few.bounds[i], rule));
            copied = found < 0 ? place : place + 1;
        }
        result.addAll(this, copied, sources.length);
        return result.toSet();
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
        private final Map<GtidSource, List<long[]>> pairs = new TreeMap<>();

        public Builder add(Gtid gtid) {
            return add(gtid.source(), gtid.number(), gtid.number() + 1);
        }

        /** Adds the numbers from {@code start} up to, and without, {@code end}. */
        public Builder add(GtidSource source, long start, long end) {
            if (start < 1 || end <= start) {
                throw new IllegalArgumentException("a GTID interval must start at 1 or above and not be empty");
            }
            List<long[]> list = pairs.computeIfAbsent(source, unused -> new ArrayList<>(1));
            if (!list.isEmpty() && list.get(list.size() - 1)[1] == start) {
                list.get(list.size() - 1)[1] = end;
            } else {
                list.add(new long[] {start, end});
            }
            return this;
        }

        public GtidSet build() {
            Entries entries = new Entries(pairs.size());
            pairs.forEach((source, list) -> entries.add(source, Intervals.merged(list)));
            return entries.toSet();
        }
    }

    /** The entries of a new set, added in order. */
    private static final class Entries {
        private final GtidSource[] sources;
        private final long[][] bounds;
        private int count;

        Entries(int capacity) {
            sources = new GtidSource[capacity];
            bounds = new long[capacity][];
        }

        void add(GtidSource source, long[] intervals) {
            if (intervals.length > 0) {
                sources[count] = source;
                bounds[count++] = intervals;
            }
        }

        void addAll(GtidSet set, int from, int to) {
            System.arraycopy(set.sources, from, sources, count, to - from);
            System.arraycopy(set.bounds, from, bounds, count, to - from);
            count += to - from;
        }

        GtidSet toSet() {
            return new GtidSet(Arrays.copyOf(sources, count), Arrays.copyOf(bounds, count));
        }
    }
}
