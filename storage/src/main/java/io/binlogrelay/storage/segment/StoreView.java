package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The store's files at one moment. No method waits. The active file goes on growing, and the ends here follow it. */
public final class StoreView {
    private final List<Segment> segments;
    private final List<Generation> generations;
    private final Map<String, Segment> byServedName = new HashMap<>();
    private final GtidSet beforeHistory;

    /** The newest file's index when it was last seen, for a view that is outdated by a rotation. */
    private final @Nullable FileIndex activeAtStart;

    public StoreView(List<Segment> segments, GtidSet beforeHistory) {
        this.segments = List.copyOf(segments);
        this.generations = segments.stream().map(Segment::generation).distinct().toList();
        this.beforeHistory = beforeHistory;
        this.activeAtStart = segments.isEmpty() ? null : active().liveIndex;
        segments.forEach(segment -> byServedName.put(segment.servedName(), segment));
    }

    /** True until the first file has arrived; never again after that. */
    public boolean isEmpty() {
        return segments.isEmpty();
    }

    /** Oldest first, across generations. */
    public List<Segment> segments() {
        return segments;
    }

    public List<Segment> segments(Generation generation) {
        return segments.stream()
                .filter(segment -> segment.generation().equals(generation))
                .toList();
    }

    /** Those that have a file, oldest first. */
    public List<Generation> generations() {
        return generations;
    }

    /** The generations since the last break: the ones that GTIDs refer to. */
    public List<Generation> history() {
        int first = Math.max(0, generations.size() - 1);
        while (first > 0 && generations.get(first).manifest().continuous()) {
            first--;
        }
        return generations.subList(first, generations.size());
    }

    /** The newest file. The store must not be empty. */
    public Segment active() {
        return segments.get(segments.size() - 1);
    }

    /** The newest generation; null while the store is empty. */
    public @Nullable Generation current() {
        return isEmpty() ? null : active().generation();
    }

    public @Nullable Generation generation(int number) {
        return generations.stream()
                .filter(each -> each.number() == number)
                .findFirst()
                .orElse(null);
    }

    /** By served name; generation 1 also answers to its qualified names. */
    public @Nullable Segment find(String name) {
        ServedName parsed = ServedName.parse(name);
        Segment found = byServedName.get(parsed.generation() == 1 ? parsed.file() : name);
        return found == null
                        || parsed.uuidPrefix() == null
                        || found.generation().qualifiedName(found.name()).equals(name)
                ? found
                : null;
    }

    /** The visible end under its served name; null while the store is empty. */
    public @Nullable Position end() {
        return isEmpty() ? null : new Position(active().servedName(), active().size());
    }

    /** The commit time of the newest transaction; null while the store is empty. */
    public @Nullable Instant endTime() {
        FileIndex index = activeIndex();
        return index == null ? null : Instant.ofEpochMilli(index.ending().lastMicros() / 1000);
    }

    public long sizeBytes() {
        return segments.stream().mapToLong(Segment::size).sum();
    }

    /** What {@code @@gtid_executed} is to a server: all that the relay has or has had. */
    public GtidSet executed() {
        FileIndex index = activeIndex();
        if (index == null) {
            return GtidSet.EMPTY;
        }
        Manifest manifest = active().generation().manifest();
        return index.logged().union(manifest.unlogged()).union(manifest.inherited());
    }

    /** The executed GTIDs that the relay cannot serve. */
    public GtidSet purged() {
        GtidSet purged = beforeHistory;
        List<Generation> history = history();
        for (int i = 0; i < history.size(); i++) {
            Manifest manifest = history.get(i).manifest();
            purged = purged.union(
                    i == 0 ? manifest.unlogged() : manifest.unlogged().minus(manifest.inherited()));
        }
        return purged;
    }

    public GtidSet beforeHistory() {
        return beforeHistory;
    }

    private @Nullable FileIndex activeIndex() {
        for (Segment segment = isEmpty() ? null : active(); segment != null; segment = segment.next) {
            FileIndex live = segment.liveIndex;
            if (live != null) {
                return segment.generation().equals(current()) ? live : activeAtStart;
            }
        }
        return activeAtStart;
    }
}
