package io.binlogrelay.storage.segment;

import static java.util.Objects.requireNonNull;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The files of a view that are older than the local ones. There may be 100,000 of them, so they lie in arrays, which
 * successive views share until one of these files changes. Immutable.
 */
final class ArchivedListing {
    static final ArchivedListing NONE = new ArchivedListing(List.of(), List.of(), Map.of());

    final List<Segment> segments;
    final List<Segment> damaged = new ArrayList<>();
    final List<Segment> aside = new ArrayList<>();
    final List<Generation> generations = new ArrayList<>();
    private final List<SegmentState> states;

    /** One longer than {@link #segments}. */
    private final long[] bytesBefore;

    private final int firstOrdinal;

    /** Shared with the listings before and after this one, so an entry may be of a file that this one lacks. */
    private final Map<String, Segment> byServedName;

    private ArchivedListing(List<Segment> segments, List<SegmentState> states, Map<String, Segment> byServedName) {
        this.segments = segments;
        this.states = states;
        this.byServedName = byServedName;
        this.bytesBefore = new long[segments.size() + 1];
        this.firstOrdinal = IntStream.range(0, segments.size())
                .filter(i -> segments.get(i).ordinal != Segment.NO_ORDINAL)
                .map(i -> segments.get(i).ordinal - i)
                .findFirst()
                .orElse(0);
        for (int i = 0; i < segments.size(); i++) {
            Segment segment = segments.get(i);
            if (segment.ordinal == Segment.NO_ORDINAL) {
                segment.ordinal = firstOrdinal + i;
                byServedName.put(segment.servedName(), segment);
            }
            bytesBefore[i + 1] = bytesBefore[i] + states.get(i).size();
            if (states.get(i).damage() != null) {
                damaged.add(segment);
            }
            if (states.get(i).place() == Place.ASIDE) {
                aside.add(segment);
            }
            if (i == 0 || !segments.get(i - 1).generation().equals(segment.generation())) {
                generations.add(segment.generation());
            }
        }
    }

    /** Files may have come or gone at either end, and nowhere else. Hold the catalog's monitor. */
    ArchivedListing replacedBy(List<Segment> newSegments, List<SegmentState> newStates) {
        ArchivedListing next = new ArchivedListing(
                newSegments, newStates, segments.isEmpty() ? new ConcurrentHashMap<>() : byServedName);
        segments.stream()
                .takeWhile(segment -> next.stateOf(segment) == null)
                .forEach(gone -> byServedName.remove(gone.servedName()));
        return next;
    }

    @Nullable
    SegmentState stateOf(Segment segment) {
        long at = (long) segment.ordinal - firstOrdinal;
        return at >= 0 && at < segments.size() && segments.get((int) at).equals(segment) ? states.get((int) at) : null;
    }

    @Nullable
    Segment find(String servedName) {
        Segment found = byServedName.get(servedName);
        return found == null || stateOf(found) == null ? null : found;
    }

    long bytesBefore(Segment listed) {
        return bytesBefore[listed.ordinal - firstOrdinal];
    }

    /** There must be a file before it. */
    Segment firstLocal() {
        return requireNonNull(states.get(states.size() - 1).next());
    }

    long sizeBytes() {
        return bytesBefore[segments.size()];
    }

    /** These files and then the local ones, without a copy of either list. */
    List<Segment> followedBy(List<Segment> local) {
        if (segments.isEmpty()) {
            return local;
        }
        return new AbstractList<>() {
            @Override
            public Segment get(int index) {
                return index < segments.size() ? segments.get(index) : local.get(index - segments.size());
            }

            @Override
            public int size() {
                return segments.size() + local.size();
            }

            @Override
            public int indexOf(@Nullable Object wanted) {
                int at = local.indexOf(wanted);
                return at >= 0 ? segments.size() + at : segments.indexOf(wanted);
            }
        };
    }
}
