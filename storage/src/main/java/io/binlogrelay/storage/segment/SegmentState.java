package io.binlogrelay.storage.segment;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import org.jspecify.annotations.Nullable;

/**
 * All that can change about a segment, as one immutable value. The methods are the legal moves, and each throws
 * {@link IllegalStateException} from any other state:
 *
 * <pre>
 * stage    Active --grew--> Active --closed--> Closed --purged--> Purged
 * damage   none --damaged--> awaiting repair --lost--> lost;  any --repaired, readable--> none
 * </pre>
 *
 * Only a new file starts as Active, and nothing moves once it is Purged. A Closed file also has a {@link Place}.
 *
 * @param series as in {@link FoundFile}
 * @param repairs how often this process has replaced the file by a new copy, or moved it
 */
record SegmentState(Stage stage, @Nullable SegmentLink link, int series, Segment.@Nullable Damage damage, int repairs) {
    sealed interface Stage {}

    /** The newest file. Its index ends at the last transaction that readers may see. */
    record Active(FileIndex index) implements Stage {}

    /** @param finalSize may be {@link FoundFile#UNKNOWN_SIZE} while the file is damaged */
    record Closed(long finalSize, Segment next, Place place) implements Stage {
        Closed(long finalSize, Segment next) {
            this(finalSize, next, Place.LOCAL);
        }
    }

    /** Remembers how the file ended, so that a reader who had reached that end can still go on to the next. */
    record Purged(Closed was) implements Stage {}

    static SegmentState of(Stage stage, FoundFile file) {
        BinlogFault fault = file.fault();
        return new SegmentState(
                stage, file.link(), file.series(), fault == null ? null : new Segment.Damage(fault, false), 0);
    }

    SegmentState grew(FileIndex index) {
        require(stage instanceof Active active && index.end() > active.index().end(), "grow");
        return with(new Active(index), damage, repairs);
    }

    SegmentState closed(Segment next) {
        require(stage instanceof Active, "close");
        return with(new Closed(size(), next), damage, repairs);
    }

    SegmentState purged() {
        require(stage instanceof Closed, "be purged");
        return with(new Purged((Closed) stage), damage, repairs);
    }

    SegmentState damaged(BinlogFault fault) {
        require(!isPurged() && damage == null, "be damaged");
        return with(stage, new Segment.Damage(fault, false), repairs);
    }

    SegmentState lost() {
        require(!isPurged() && awaitsRepair(), "be lost");
        return with(stage, new Segment.Damage(requireNonNull(damage).fault(), true), repairs);
    }

    /**
     * The active file takes the copy's index. Without event checksums its own may have been made from changed bytes, and
     * the sound copy would fail against that.
     */
    SegmentState repaired(FileIndex copy) {
        long sizeBytes = copy.end();
        require(!isPurged() && (size() == 0 || size() == sizeBytes), "be repaired to " + sizeBytes + " bytes");
        Stage mended = stage instanceof Closed closed
                ? new Closed(sizeBytes, closed.next(), closed.place() == Place.LOCAL ? Place.LOCAL : Place.ASIDE)
                : new Active(copy);
        return with(mended, null, repairs + 1);
    }

    /** The file is read from another place from now on, so what was wrong with it in the last one no longer counts. */
    SegmentState movedTo(Place place, long sizeBytes, Segment.@Nullable Damage damageThere) {
        require(
                stage instanceof Closed && place != Place.LOCAL && (size() == 0 || size() == sizeBytes),
                "move to " + place);
        return with(
                new Closed(sizeBytes > 0 ? sizeBytes : FoundFile.UNKNOWN_SIZE, ((Closed) stage).next(), place),
                damageThere,
                repairs + 1);
    }

    /** The disk has read a file that it could not read before. */
    SegmentState readable() {
        require(!isPurged() && damage != null, "become readable");
        return with(stage, null, repairs + 1);
    }

    /** A repair has shown that a missing file lies between this one and the next stored one. */
    SegmentState followedBy(Segment missing) {
        require(stage instanceof Closed && size() == 0 && place() == Place.LOCAL, "get another successor");
        return with(new Closed(FoundFile.UNKNOWN_SIZE, missing), damage, repairs);
    }

    /** A repair of the file before has written this file's link again. */
    SegmentState relinked(SegmentLink newLink) {
        require(!isPurged(), "be linked");
        return new SegmentState(stage, newLink, newLink.series(), damage, repairs);
    }

    /** Null for any file but the active one. */
    @Nullable
    FileIndex activeIndex() {
        return stage instanceof Active active ? active.index() : null;
    }

    /** Null for the active file. */
    @Nullable
    Closed ending() {
        return stage instanceof Purged purged ? purged.was() : stage instanceof Closed closed ? closed : null;
    }

    @Nullable
    Segment next() {
        Closed ending = ending();
        return ending == null ? null : ending.next();
    }

    long size() {
        return stage instanceof Active active
                ? active.index().end()
                : Math.max(0, requireNonNull(ending()).finalSize());
    }

    Place place() {
        Closed ending = ending();
        return ending == null ? Place.LOCAL : ending.place();
    }

    boolean isPurged() {
        return stage instanceof Purged;
    }

    boolean awaitsRepair() {
        return damage != null && !damage.lost();
    }

    private SegmentState with(Stage newStage, Segment.@Nullable Damage newDamage, int newRepairs) {
        return new SegmentState(newStage, link, series, newDamage, newRepairs);
    }

    private void require(boolean legal, String move) {
        if (!legal) {
            throw new IllegalStateException("a segment cannot %s: it is %s with %d bytes and damage %s"
                    .formatted(move, stage.getClass().getSimpleName(), size(), damage));
        }
    }
}
