package io.binlogrelay.storage.segment;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import org.jspecify.annotations.Nullable;

/**
 * One mirrored binlog file. Its bytes are read through {@link SegmentReader}. Thread-safe, and no method waits.
 *
 * <p>Each getter answers from the store's newest {@link StoreView}, so a segment is never ahead of that view or behind
 * it. Two calls may see two instants; for facts that must agree, ask one view.
 */
public final class Segment {
    /**
     * Some of the file is wrong or missing.
     *
     * @param lost the source cannot supply it again; false while that is still to be tried
     */
    public record Damage(BinlogFault fault, boolean lost) {}

    static final int NO_ORDINAL = Integer.MIN_VALUE;

    /** Its number in the {@link ArchivedListing}. Set once, before the first view that lists it there is published. */
    volatile int ordinal = NO_ORDINAL;

    private final Catalog catalog;
    private final Generation generation;
    private final String name;
    private final String servedName;

    /**
     * Stands in for {@link SegmentLink#omitted} while the link is missing. If the file was damaged at start-up, this may
     * have some of the file's own GTIDs too.
     */
    private final GtidSet omittedWithoutLink;

    /** The state for views that no longer list this segment. Set before the first of them is published. */
    private volatile @Nullable SegmentState afterPurge;

    Segment(Catalog catalog, Generation generation, String name, GtidSet omittedWithoutLink) {
        this.catalog = catalog;
        this.generation = generation;
        this.name = name;
        this.servedName = generation.servedName(name);
        this.omittedWithoutLink = omittedWithoutLink;
    }

    public Generation generation() {
        return generation;
    }

    /** The source's name for the file. */
    public String name() {
        return name;
    }

    /** The name that clients use; see {@link ServedName}. */
    public String servedName() {
        return servedName;
    }

    /** The visible end of the active file, the final size of any other; 0 for a damaged file of unknown size. */
    public long size() {
        return state().size();
    }

    /** The size of this file and of all after it. Its cost does not grow with the number of stored files. */
    public long bytesToStoreEnd() {
        StoreView view = catalog.view();
        long purgedBytes = 0;
        Segment segment = this;
        for (; view.stateOf(segment) == null; segment = requireNonNull(segment.next())) {
            purgedBytes += segment.size();
        }
        return purgedBytes + view.sizeBytes() - view.bytesBefore(segment);
    }

    /** The index up to the visible end; null once the file is closed. */
    public @Nullable FileIndex activeIndex() {
        return state().activeIndex();
    }

    /** The file after this one, maybe in the next generation. Once there is one, this file has stopped growing. */
    public @Nullable Segment next() {
        return state().next();
    }

    /** Whether this is its generation's last file, and another generation follows. */
    public boolean endsGeneration() {
        Segment next = next();
        return next != null && !next.generation().equals(generation);
    }

    /** Null if it is missing or damaged. */
    public @Nullable SegmentLink link() {
        return state().link();
    }

    /** Adds to an index of this file's bytes what those do not say: the GTIDs that its Previous_gtids omits. */
    public FileIndex withHistory(FileIndex scanned) {
        SegmentLink link = link();
        return scanned.after(link == null ? omittedWithoutLink.minus(scanned.gtids()) : link.omitted());
    }

    public @Nullable Damage damage() {
        return state().damage();
    }

    /** Whether the file is damaged, and fetching it again is still to be tried. */
    public boolean awaitsRepair() {
        return state().awaitsRepair();
    }

    /** Rises each time that a repair replaces the file, and when the file changes its {@link #place}. */
    public int repairs() {
        return state().repairs();
    }

    /** Of a purged file, where it was last. */
    public Place place() {
        return state().place();
    }

    /** Whether it is at {@link Place#LOCAL} and not purged. */
    public boolean isLocal() {
        return !isPurged() && place() == Place.LOCAL;
    }

    public boolean isPurged() {
        return state().isPurged();
    }

    /** Whether the file is closed and this is its final size, so that a reader here may go on to the next file. */
    public boolean endsAt(long offset) {
        SegmentState.Closed ending = state().ending();
        return ending != null && ending.finalSize() == offset;
    }

    @Override
    public String toString() {
        return servedName;
    }

    SegmentState state() {
        SegmentState listed = catalog.view().stateOf(this);
        return listed != null ? listed : requireNonNull(afterPurge);
    }

    void purged() {
        afterPurge = state().purged();
    }
}
