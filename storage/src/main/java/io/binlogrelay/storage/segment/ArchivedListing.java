package io.binlogrelay.storage.segment;

import static java.util.Objects.requireNonNull;

import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The files of a view that are older than the local ones. There may be 100,000 of them, so they lie in arrays, which
 * successive views share until one of these files changes. Immutable.
 */
final class ArchivedListing {
    static final ArchivedListing NONE = new ArchivedListing();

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

    private ArchivedListing() {
        segments = List.of();
        states = List.of();
        bytesBefore = new long[1];
        firstOrdinal = 0;
        byServedName = Map.of();
    }

    private ArchivedListing(ArchivedListing old, int same, List<Segment> rest, List<SegmentState> restStates) {
        segments = joined(old.segments, same, rest);
        states = joined(old.states, same, restStates);
        byServedName = old.segments.isEmpty() ? new ConcurrentHashMap<>() : old.byServedName;
        bytesBefore = Arrays.copyOf(old.bytesBefore, segments.size() + 1);
        firstOrdinal = IntStream.range(0, segments.size())
                .filter(i -> segments.get(i).ordinal != Segment.NO_ORDINAL)
                .map(i -> segments.get(i).ordinal - i)
                .findFirst()
                .orElse(0);
        old.damaged.stream()
                .filter(file -> file.ordinal - old.firstOrdinal < same)
                .forEach(damaged::add);
        old.aside.stream()
                .filter(file -> file.ordinal - old.firstOrdinal < same)
                .forEach(aside::add);
        if (same > 0) {
            generations.addAll(old.generations.subList(
                    0, old.generations.indexOf(segments.get(same - 1).generation()) + 1));
        }
        for (int i = same; i < segments.size(); i++) {
            note(i);
        }
    }

    /**
     * Keeps that many of the oldest files as they are. Files may have come or gone at either end, and nowhere else. Hold the
     * catalog's monitor.
     */
    ArchivedListing replacedFrom(int same, List<Segment> rest, List<SegmentState> restStates) {
        ArchivedListing next = new ArchivedListing(this, same, rest, restStates);
        segments.stream()
                .takeWhile(segment -> next.stateOf(segment) == null)
                .forEach(gone -> byServedName.remove(gone.servedName()));
        return next;
    }

    /** How many of the oldest files are none of those. */
    int countBeforeAny(Set<Segment> files) {
        return files.stream()
                .filter(file -> stateOf(file) != null)
                .mapToInt(file -> file.ordinal - firstOrdinal)
                .min()
                .orElse(segments.size());
    }

    /** The file that follows that many, which is at least one. */
    Segment after(int count) {
        return requireNonNull(states.get(count - 1).next());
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

    long sizeBytes() {
        return bytesBefore[segments.size()];
    }

    private void note(int at) {
        Segment segment = segments.get(at);
        SegmentState state = states.get(at);
        if (segment.ordinal == Segment.NO_ORDINAL) {
            segment.ordinal = firstOrdinal + at;
            byServedName.put(segment.servedName(), segment);
        }
        bytesBefore[at + 1] = bytesBefore[at] + state.size();
        if (state.damage() != null) {
            damaged.add(segment);
        }
        if (state.place() == Place.ASIDE) {
            aside.add(segment);
        }
        if (at == 0 || !segments.get(at - 1).generation().equals(segment.generation())) {
            generations.add(segment.generation());
        }
    }

    private static <T> List<T> joined(List<T> old, int same, List<T> rest) {
        List<T> all = new ArrayList<>(same + rest.size());
        all.addAll(old.subList(0, same));
        all.addAll(rest);
        return all;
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
