package io.binlogrelay.storage.segment;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The store at one instant. Immutable, and no method waits.
 *
 * <p>The {@link Segment}s and {@link Generation}s that it lists are live, and their own getters follow the store. For
 * their values at this view's instant, use {@link #size} and {@link #manifest}.
 */
public final class StoreView {
    static final StoreView EMPTY = new StoreView(
            new Listing(ArchivedListing.NONE, List.of(), List.of(), List.of(), List.of(), Map.of(), Map.of(), Map.of()),
            Map.of(),
            null,
            GtidSet.EMPTY);

    /**
     * The part that grows with the number of files. A commit leaves it as it is, so successive views share it.
     *
     * @param closed the state of every local segment but the active one. The other two maps are of the local ones too
     */
    private record Listing(
            ArchivedListing archived,
            List<Segment> local,
            List<Segment> segments,
            List<Segment> damaged,
            List<Generation> generations,
            Map<String, Segment> byServedName,
            Map<Segment, SegmentState> closed,
            Map<Segment, Long> bytesBefore) {}

    private final Listing listing;
    private final Map<Generation, Manifest> manifests;
    private final @Nullable SegmentState activeState;

    /** {@link SegmentReader#purgedBefore} of {@link #historyStart}. */
    private final GtidSet beforeHistory;

    private StoreView(
            Listing listing,
            Map<Generation, Manifest> manifests,
            @Nullable SegmentState activeState,
            GtidSet beforeHistory) {
        this.listing = listing;
        this.manifests = manifests;
        this.activeState = activeState;
        this.beforeHistory = beforeHistory;
    }

    /** True until the first file has arrived; never again after that. */
    public boolean isEmpty() {
        return activeState == null;
    }

    /** Oldest first, across generations, wherever they are. */
    public List<Segment> segments() {
        return listing.segments();
    }

    /** The newest of the {@link #segments}: those that are {@link Place#LOCAL}. */
    public List<Segment> localSegments() {
        return listing.local();
    }

    /** The {@link #segments} before the local ones. */
    public List<Segment> archivedSegments() {
        return Collections.unmodifiableList(listing.archived().segments);
    }

    /** The segments that are {@link Place#ASIDE}, oldest first. */
    public List<Segment> aside() {
        return Collections.unmodifiableList(listing.archived().aside);
    }

    /** The segments that await a repair or are lost, oldest first. */
    public List<Segment> damaged() {
        return listing.damaged();
    }

    public List<Segment> segments(Generation generation) {
        return segments().subList(filesBefore(generation.number()), filesBefore(generation.number() + 1));
    }

    /**
     * Whether the current generation has had this name, or a later one with the same base. The manifest remembers the
     * bases that the source has left, unless an earlier release wrote it. The store must not be empty.
     */
    public boolean hasPassed(FileName name) {
        Generation current = active().generation();
        return Stream.concat(
                        manifest(current).formerFiles().stream(),
                        localSegments().stream()
                                .filter(file -> file.generation().equals(current))
                                .map(Segment::name))
                .map(used -> requireNonNull(FileName.parse(used)))
                .anyMatch(used -> used.equals(name) || used.isAfter(name));
    }

    /** The generations that have a file, oldest first. */
    public List<Generation> generations() {
        return listing.generations();
    }

    /** The generations since an admin last accepted a break in the history. GTIDs refer only to these. */
    public List<Generation> history() {
        List<Generation> generations = generations();
        int first = Math.max(0, generations.size() - 1);
        while (first > 0 && manifest(generations.get(first)).continuous()) {
            first--;
        }
        return generations.subList(first, generations.size());
    }

    /** The oldest file of the {@link #history}. The store must not be empty. */
    public Segment historyStart() {
        return segments(history().get(0)).get(0);
    }

    /** The newest file. The store must not be empty. */
    public Segment active() {
        return listing.local().get(listing.local().size() - 1);
    }

    /** The newest generation; null while the store is empty. */
    public @Nullable Generation current() {
        return isEmpty() ? null : active().generation();
    }

    public @Nullable Generation generation(int number) {
        return generations().stream()
                .filter(each -> each.number() == number)
                .findFirst()
                .orElse(null);
    }

    /** The generation that began where the one with that number ended; null if it has no file here. */
    public @Nullable Generation generationAfter(int number) {
        return generations().stream()
                .filter(each -> each.follows(number))
                .findFirst()
                .orElse(null);
    }

    /** For a generation with that number, if it began now. The store must not be empty. */
    public Manifest.Handover handoverTo(int number, boolean continuous) {
        FileIndex index = requireNonNull(activeIndex());
        return new Manifest.Handover(
                originEnd(),
                continuous ? executed() : GtidSet.EMPTY,
                continuous,
                index.ending().rotatesTo(),
                number - 1 - active().generation().number(),
                false,
                continuous ? manifest(active().generation()).unrepeated(index.logged()) : GtidSet.EMPTY);
    }

    /** By served name; generation 1 also answers to its qualified names. */
    public @Nullable Segment find(String name) {
        ServedName parsed = ServedName.parse(name);
        String served = parsed.generation() == 1 ? parsed.file() : name;
        Segment local = listing.byServedName().get(served);
        Segment found = local != null ? local : listing.archived().find(served);
        return found == null
                        || parsed.uuidPrefix() == null
                        || found.generation().qualifiedName(found.name()).equals(name)
                ? found
                : null;
    }

    /** {@link Generation#manifest} at this instant, for a generation of this view. */
    public Manifest manifest(Generation generation) {
        return requireNonNull(manifests.get(generation));
    }

    /** {@link Segment#size} at this instant, for a segment of this view. */
    public long size(Segment segment) {
        return listed(segment).size();
    }

    /** Null if the file was sound when this view was taken. */
    public Segment.@Nullable Damage damage(Segment segment) {
        return listed(segment).damage();
    }

    /**
     * When the source began the next file; null for the active file, or if that is unknown. A new source may have begun
     * its file long before the failover, so a generation's last file is closed no earlier than its last commit.
     */
    public @Nullable Instant closedAt(Segment segment) {
        Segment next = listed(segment).next();
        SegmentLink link = next == null ? null : listed(next).link();
        if (next == null || link == null) {
            return null;
        }
        Instant lastCommit = next.generation().equals(segment.generation())
                ? link.begun()
                : segment.generation().lastCommit();
        return lastCommit == null || lastCommit.isAfter(link.begun()) ? lastCommit : link.begun();
    }

    /** The visible end under its served name; null while the store is empty. */
    public @Nullable Position end() {
        return isEmpty() ? null : new Position(active().servedName(), size(active()));
    }

    /** The visible end under the origin's name for the file. The store must not be empty. */
    public Position originEnd() {
        return new Position(active().name(), size(active()));
    }

    /** The commit time of the newest transaction; null while the store is empty. */
    public @Nullable Instant endTime() {
        FileIndex index = activeIndex();
        return index == null ? null : index.ending().lastCommit();
    }

    /** The later of {@link #endTime} and the time at which the active file began. The store must not be empty. */
    public Instant newestTime() {
        FileIndex index = requireNonNull(activeIndex());
        Instant begun = index.head().description().time();
        return begun.isAfter(index.ending().lastCommit())
                ? begun
                : index.ending().lastCommit();
    }

    /** Of all files, wherever they are. */
    public long sizeBytes() {
        return isEmpty() ? 0 : bytesBefore(active()) + size(active());
    }

    /** Of the {@link #localSegments}. */
    public long localBytes() {
        return sizeBytes() - listing.archived().sizeBytes();
    }

    /** What {@code @@gtid_executed} is to a server: all that the relay has or has had. */
    public GtidSet executed() {
        FileIndex index = activeIndex();
        if (index == null) {
            return GtidSet.EMPTY;
        }
        Manifest manifest = manifest(active().generation());
        return index.logged().union(manifest.unlogged()).union(manifest.inherited());
    }

    /** The executed GTIDs that the relay cannot serve. While the oldest file's head is damaged, also that file's. */
    public GtidSet purged() {
        return beforeHistory.union(unlogged());
    }

    /**
     * As {@link #purged}, without any that a repair may yet bring back. A client that lacks one of these is refused. Behind a
     * missing file others may come back, even if that one is lost.
     */
    public GtidSet purgedForGood() {
        SegmentState start = isEmpty() ? null : listed(historyStart());
        return start != null && (start.awaitsRepair() || start.place() == Place.MISSING) ? unlogged() : purged();
    }

    /** The GTIDs that will either arrive or count as purged. A client that lacks one of these has to wait. */
    public GtidSet pending() {
        return isEmpty()
                ? GtidSet.EMPTY
                : manifest(active().generation())
                        .pendingGtids()
                        .minus(requireNonNull(activeIndex()).gtids());
    }

    private GtidSet unlogged() {
        GtidSet purged = GtidSet.EMPTY;
        List<Generation> history = history();
        for (int i = 0; i < history.size(); i++) {
            Manifest manifest = manifest(history.get(i));
            purged = purged.union(
                    i == 0 ? manifest.unlogged() : manifest.unlogged().minus(manifest.inherited()));
        }
        return purged;
    }

    GtidSet beforeHistory() {
        return beforeHistory;
    }

    /** The size of all files before a segment of this view. */
    public long bytesBefore(Segment segment) {
        Long local = listing.bytesBefore().get(segment);
        return local != null ? local : listing.archived().bytesBefore(segment);
    }

    Segment oldest() {
        return segments().get(0);
    }

    /** Null for a segment that this view does not list. */
    @Nullable
    SegmentState stateOf(Segment segment) {
        if (!isEmpty() && segment.equals(active())) {
            return activeState;
        }
        SegmentState archived = listing.archived().stateOf(segment);
        return archived != null ? archived : listing.closed().get(segment);
    }

    StoreView withActive(SegmentState state) {
        return new StoreView(listing, manifests, state, beforeHistory);
    }

    StoreView withBeforeHistory(GtidSet gtids) {
        return new StoreView(listing, manifests, activeState, gtids);
    }

    StoreView withManifest(Manifest current) {
        Map<Generation, Manifest> changed = new HashMap<>(manifests);
        changed.put(active().generation(), current);
        return new StoreView(listing, changed, activeState, beforeHistory);
    }

    /** Lists the files anew, by following each one's successor from {@code oldest} to the active file. */
    StoreView with(Segment oldest, Map<Segment, SegmentState> changed, GtidSet newBeforeHistory) {
        ArchivedListing archived = archivedFrom(oldest, changed);
        List<Segment> segments = new ArrayList<>();
        List<Segment> damaged = new ArrayList<>(archived.damaged);
        Map<String, Segment> byServedName = new HashMap<>();
        Map<Segment, SegmentState> closed = new HashMap<>();
        Map<Generation, Manifest> newManifests = new LinkedHashMap<>();
        archived.generations.forEach(generation -> newManifests.put(generation, generation.manifest()));
        Map<Segment, Long> bytesBefore = new HashMap<>();
        long bytes = archived.sizeBytes();
        Segment segment = archived.segments.isEmpty() ? oldest : archived.after(archived.segments.size());
        while (true) {
            SegmentState state = changed.containsKey(segment) ? changed.get(segment) : listed(segment);
            segments.add(segment);
            if (state.damage() != null) {
                damaged.add(segment);
            }
            bytesBefore.put(segment, bytes);
            bytes += state.size();
            byServedName.put(segment.servedName(), segment);
            newManifests.computeIfAbsent(segment.generation(), Generation::manifest);
            Segment next = state.next();
            if (next == null) {
                List<Segment> local = List.copyOf(segments);
                Listing files = new Listing(
                        archived,
                        local,
                        archived.followedBy(local),
                        List.copyOf(damaged),
                        List.copyOf(newManifests.keySet()),
                        byServedName,
                        closed,
                        bytesBefore);
                return new StoreView(files, newManifests, state, newBeforeHistory);
            }
            closed.put(segment, state);
            segment = next;
        }
    }

    /** The writer waits meanwhile. A rotation must not go through these files, nor the move of one more to the archive. */
    private ArchivedListing archivedFrom(Segment oldest, Map<Segment, SegmentState> changed) {
        boolean sameStart = !isEmpty() && oldest.equals(oldest());
        if (sameStart && changed.values().stream().allMatch(state -> state.place() == Place.LOCAL)) {
            return listing.archived();
        }
        ArchivedListing before = listing.archived();
        int same = sameStart ? before.countBeforeAny(changed.keySet()) : 0;
        List<Segment> segments = new ArrayList<>();
        List<SegmentState> states = new ArrayList<>();
        for (Segment segment = same == 0 ? oldest : before.after(same); ; ) {
            SegmentState state = changed.containsKey(segment) ? changed.get(segment) : listed(segment);
            if (state.place() == Place.LOCAL) {
                return before.replacedFrom(same, segments, states);
            }
            segments.add(segment);
            states.add(state);
            segment = requireNonNull(state.next());
        }
    }

    /** How many files belong to generations with a lower number. */
    private int filesBefore(int generation) {
        int low = 0;
        for (int high = segments().size(); low < high; ) {
            int middle = (low + high) >>> 1;
            if (segments().get(middle).generation().number() < generation) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    private SegmentState listed(Segment segment) {
        return requireNonNull(stateOf(segment), segment.servedName());
    }

    private @Nullable FileIndex activeIndex() {
        return activeState == null ? null : activeState.activeIndex();
    }
}
