package io.binlogrelay.storage.segment;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Owns the set of segments and the state of each. Every change is a method here, which replaces the {@link StoreView}
 * with one volatile write; readers take no lock. It does no I/O: callers change the disk, and report what happened.
 * Thread-safe. The store hands its catalog to no other module.
 *
 * <p>The store has two locks, taken in this order:
 *
 * <ol>
 *   <li>{@code BinlogStore.removalLock} keeps purges and the last step of a repair apart. It is held across I/O.
 *   <li>This object's monitor. It is never held across I/O, another lock or a listener.
 * </ol>
 *
 * Listeners run on the thread that made the change, which may hold the first lock. They must not wait, purge or throw.
 */
public final class Catalog {
    private final List<Runnable> changeListeners = new CopyOnWriteArrayList<>();
    private final List<Consumer<Segment>> closeListeners = new CopyOnWriteArrayList<>();
    private volatile StoreView view = StoreView.EMPTY;

    /**
     * @param files oldest first
     * @param activeIndex of the last file; null if there is none
     */
    public Catalog(List<FoundFile> files, @Nullable FileIndex activeIndex) {
        Map<Segment, SegmentState> states = new HashMap<>();
        Segment next = null;
        for (int i = files.size() - 1; i >= 0; i--) {
            FoundFile file = files.get(i);
            SegmentState.Stage stage = next == null
                    ? new SegmentState.Active(requireNonNull(activeIndex).after(file.omitted()))
                    : new SegmentState.Closed(file.sizeBytes(), next);
            next = new Segment(this, file.generation(), file.name(), file.omitted());
            states.put(next, SegmentState.of(stage, file));
        }
        if (next != null) {
            view = view.with(next, states, GtidSet.EMPTY);
        }
    }

    public StoreView view() {
        return view;
    }

    public void onChange(Runnable listener) {
        changeListeners.add(listener);
    }

    public void onSegmentClosed(Consumer<Segment> listener) {
        closeListeners.add(listener);
    }

    /** With {@link SegmentReader#purgedBefore} of the file. Ignored unless that is still {@link StoreView#historyStart}. */
    public void historyStartRead(Segment start, GtidSet previousGtids) {
        change(old -> start.equals(old.historyStart()) ? old.withBeforeHistory(previousGtids) : old);
    }

    /** For a file that {@link Segment#endsGeneration}. */
    public void generationEndRead(Segment last, Instant lastCommit) {
        last.generation().endsAt(lastCommit);
    }

    /** The fault of a file that is {@link Place#MISSING}. */
    public static BinlogFault gapAt(Segment segment) {
        return new BinlogFault(segment.servedName(), 0, "the file is neither on the disk nor in the archive");
    }

    /** Lists archived files, oldest first, before the oldest file. Hold the removal lock. */
    public void listEarlier(List<ArchivedFile> files) {
        Map<Segment, SegmentState> states = new HashMap<>();
        Segment next = view.oldest();
        for (int i = files.size() - 1; i >= 0; i--) {
            ArchivedFile file = files.get(i);
            Segment segment = new Segment(this, file.generation(), file.name(), GtidSet.EMPTY);
            long size = file.sizeBytes() > 0 ? file.sizeBytes() : FoundFile.UNKNOWN_SIZE;
            SegmentLink link = file.link();
            states.put(
                    segment,
                    new SegmentState(
                            new SegmentState.Closed(size, next, file.place()),
                            link,
                            link == null ? 0 : link.series(),
                            damageOf(segment, file.place()),
                            0));
            next = segment;
        }
        Segment oldest = next;
        change(old -> old.with(oldest, states, old.beforeHistory()));
    }

    /** The oldest local files are about to be deleted, and stay listed. Hold the removal lock. */
    public void movedOut(Map<Segment, Place> places) {
        change(old -> {
            Map<Segment, SegmentState> moved = new HashMap<>();
            places.forEach((file, place) -> moved.put(
                    file,
                    file.state()
                            .movedTo(
                                    place, file.size(), place == Place.ASIDE ? file.damage() : damageOf(file, place))));
            return old.with(old.oldest(), moved, old.beforeHistory());
        });
    }

    /**
     * Ignores those of the files that are purged or local. Hold the removal lock.
     *
     * @param beforeHistory the previous GTIDs of {@link StoreView#historyStart} if that is one of the files, else null
     */
    public void nowArchived(Map<Segment, ArchivedFile> files, @Nullable GtidSet beforeHistory) {
        Segment start = view.historyStart();
        change(old -> {
            Map<Segment, SegmentState> moved = new HashMap<>();
            files.forEach((file, found) -> {
                SegmentState state = old.stateOf(file);
                if (state != null && state.place() != Place.LOCAL) {
                    SegmentState archived = state.movedTo(Place.ARCHIVE, found.sizeBytes(), null);
                    moved.put(file, found.link() == null ? archived : archived.relinked(found.link()));
                }
            });
            return old.with(
                    old.oldest(),
                    moved,
                    beforeHistory != null && start.equals(old.historyStart()) ? beforeHistory : old.beforeHistory());
        });
    }

    /** For a file that is not local. Hold the removal lock. */
    public void linkFound(Segment file, SegmentLink link) {
        move(file, state -> state.place() != Place.LOCAL ? state.relinked(link) : null);
    }

    /** The active file has more whole transactions. This runs at every commit, and does not look at other files. */
    public void grew(FileIndex index) {
        change(old -> {
            SegmentState state = old.active().state();
            // The head that is kept here has the GTIDs that Previous_gtids omits, and the writer's may not.
            FileHead head = requireNonNull(state.activeIndex()).head();
            return old.withActive(state.grew(index.withHead(head)));
        });
    }

    /** A new file is on disk and becomes the active one. That closes the file before it. Writer thread only. */
    public void began(Generation generation, String name, SegmentLink link, FileIndex scanned) {
        FileIndex head = scanned.after(link.omitted());
        Segment segment = new Segment(this, generation, name, link.omitted());
        SegmentState state = new SegmentState(new SegmentState.Active(head), link, link.series(), null, 0);
        GtidSet previous = head.head().previousGtids();
        if (view.isEmpty()) {
            change(old -> old.with(segment, Map.of(segment, state), previous));
            return;
        }
        Segment before = view.active();
        if (!before.generation().equals(generation)) {
            before.generation()
                    .endsAt(requireNonNull(before.activeIndex()).ending().lastCommit());
        }
        boolean breaksHistory = !before.generation().equals(generation)
                && !generation.manifest().continuous();
        change(old -> old.with(
                old.oldest(),
                Map.of(before, before.state().closed(segment), segment, state),
                breaksHistory ? previous : old.beforeHistory()));
        closeListeners.forEach(listener -> listener.accept(before));
    }

    /** The current generation's manifest or variables have been saved anew. */
    public void sourceChanged(Manifest manifest, Map<String, String> variables) {
        synchronized (this) {
            // The view first. Otherwise a reader could find a GTID in the generation's unlogged set that the view
            // lacks.
            view = view.withManifest(manifest);
            view.active().generation().update(manifest, variables);
        }
        changeListeners.forEach(Runnable::run);
    }

    /**
     * A reader found a fault on the disk. It is ignored if the file is purged or marked already, or if a repair has replaced the
     * copy that the reader was reading.
     *
     * @param repairsBefore {@link Segment#repairs} before the read began
     */
    public void damaged(Segment segment, int repairsBefore, BinlogFault fault) {
        move(segment, state -> state.place().isOnDisk() ? marked(state, repairsBefore, fault) : null);
    }

    /** As {@link #damaged}, for a file that has no copy on the disk, and no sound one in the archive. */
    public void damagedInArchive(Segment segment, int repairsBefore, BinlogFault fault) {
        move(segment, state -> marked(state, repairsBefore, fault));
    }

    /** The source cannot supply the files again. Ignores those that do not await a repair. */
    public void lost(List<Segment> segments) {
        change(old -> {
            Map<Segment, SegmentState> lost = new HashMap<>();
            for (Segment segment : segments) {
                SegmentState state = old.stateOf(segment);
                if (state != null && state.awaitsRepair()) {
                    lost.put(segment, state.lost());
                }
            }
            return lost.isEmpty() ? old : old.with(old.oldest(), lost, old.beforeHistory());
        });
    }

    /** The disk has read all of a damaged file up to where it ended a moment ago, and it is sound. */
    public void readable(Segment segment) {
        move(segment, state -> state.damage() == null ? null : state.readable());
    }

    /**
     * The repair of a file of unknown size has shown which file follows it, and has written that file's link. If that
     * is not the next stored file, it is listed as missing, to be fetched in its turn. Hold the removal lock.
     */
    public void relinked(Segment segment, String nextFile, SegmentLink link) {
        Segment stored = requireNonNull(segment.next());
        if (stored.name().equals(nextFile)) {
            move(stored, state -> withOmitted(state.relinked(link), link.omitted()));
            return;
        }
        SegmentLink onward = stored.link();
        Position end = onward == null ? null : onward.previousEnd();
        long sizeBytes = end != null && end.file().equals(nextFile) ? end.offset() : FoundFile.UNKNOWN_SIZE;
        Segment missing = new Segment(this, segment.generation(), nextFile, link.omitted());
        SegmentState state = new SegmentState(new SegmentState.Closed(sizeBytes, stored), link, link.series(), null, 0)
                .damaged(new BinlogFault(missing.servedName(), 0, "the file is missing"));
        change(old -> old.with(
                old.oldest(),
                Map.of(segment, segment.state().followedBy(missing), missing, state),
                old.beforeHistory()));
    }

    /**
     * A whole copy with this index has replaced the file. For a closed file, hold the removal lock. For the active one,
     * only the writer may call this, with an index that is not sealed.
     */
    public void repaired(Segment segment, FileIndex index) {
        FileIndex copy = segment.withHistory(index);
        GtidSet previous = copy.head().previousGtids();
        if (segment.endsGeneration()) {
            segment.generation().endsAt(index.ending().lastCommit());
        }
        change(old -> old.with(
                old.oldest(),
                Map.of(segment, segment.state().repaired(copy)),
                segment.equals(old.historyStart()) ? previous : old.beforeHistory()));
    }

    /**
     * Every file older than {@code keep} is about to be deleted. Hold the removal lock.
     *
     * @param previousGtids of {@code keep}; used only if it lies in the {@link StoreView#history}
     */
    public void purgedBefore(Segment keep, GtidSet previousGtids) {
        change(old -> {
            old.segments().subList(0, old.segments().indexOf(keep)).forEach(Segment::purged);
            return old.with(
                    keep, Map.of(), old.history().contains(keep.generation()) ? previousGtids : old.beforeHistory());
        });
    }

    private static @Nullable SegmentState marked(SegmentState state, int repairsBefore, BinlogFault fault) {
        return state.damage() == null && state.repairs() == repairsBefore ? state.damaged(fault) : null;
    }

    private static Segment.@Nullable Damage damageOf(Segment file, Place place) {
        return place == Place.MISSING ? new Segment.Damage(gapAt(file), false) : null;
    }

    private static SegmentState withOmitted(SegmentState state, GtidSet omitted) {
        FileIndex index = state.activeIndex();
        return index == null
                ? state
                : new SegmentState(
                        new SegmentState.Active(index.after(omitted)),
                        state.link(),
                        state.series(),
                        state.damage(),
                        state.repairs());
    }

    /** Does nothing if the segment has been purged, or if {@code move} returns null. */
    private void move(Segment segment, Function<SegmentState, @Nullable SegmentState> move) {
        change(old -> {
            SegmentState state = old.stateOf(segment);
            SegmentState moved = state == null ? null : move.apply(state);
            return moved == null ? old : old.with(old.oldest(), Map.of(segment, moved), old.beforeHistory());
        });
    }

    private void change(UnaryOperator<StoreView> change) {
        synchronized (this) {
            StoreView changed = change.apply(view);
            if (changed.equals(view)) {
                return;
            }
            view = changed;
        }
        changeListeners.forEach(Runnable::run);
    }
}
