package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.Divergence;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpError;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Shows that a restored source has the stored transactions under the stored GTIDs. Their bytes differ once they have
 * been applied again, but replication and mysqlbinlog both keep the time of the first commit. A new transaction that was
 * given an old GTID has a new time. Writer thread only.
 */
final class TransactionComparison extends GtidReader {
    /**
     * MySQL 5.7 logs no commit time. Its GTID event has the second of the last statement, which mysqlbinlog does not keep;
     * the event after it has that of the first.
     */
    private record Opening(Gtid gtid, Position place, long storedSecond) {}

    private final StoreView view;
    private final SegmentReader reader;
    private final SourceFacts facts;
    private GtidSet remaining;

    /**
     * The source's own GTIDs that its files hold and the relay has purged. They are the first that it would have given out
     * again.
     */
    private GtidSet unchecked;

    private boolean hasFirstHead;
    private boolean inStoredFile;

    /** The transaction whose next event has still to be compared. */
    private @Nullable Opening opening;

    /** Stands behind the stored GTID event that was compared last. The next one is usually the next to compare. */
    private @Nullable EventCursor cursor;

    /** @param gtids the stored ones that the source's files hold */
    TransactionComparison(StoreView view, SegmentReader reader, SourceFacts facts, GtidSet gtids) throws IOException {
        super(true);
        this.view = view;
        this.reader = reader;
        this.facts = facts;
        GtidSet purged = view.purged().union(onlyInArchive(view, reader));
        this.remaining = gtids.minus(purged);
        this.unchecked = gtids.intersection(purged).from(facts.newest().uuid());
    }

    /** The syncer never waits for the archive, so to this comparison those GTIDs are purged. */
    private static GtidSet onlyInArchive(StoreView view, SegmentReader reader) throws IOException {
        Segment oldest = view.localSegments().get(0);
        boolean inHistory = !view.archivedSegments().isEmpty() && view.history().contains(oldest.generation());
        return inHistory
                ? reader.purgedBefore(oldest)
                        .union(
                                oldest.equals(view.historyStart())
                                        ? GtidSet.EMPTY
                                        : view.manifest(oldest.generation()).inherited())
                : GtidSet.EMPTY;
    }

    /** The set for the dump request. Call before the dump begins. */
    GtidSet excluded() {
        return facts.executed().minus(remaining);
    }

    @Override
    public void onDescription(FormatDescription description) throws IOException {
        super.onDescription(description);
        Segment stored = unchecked.isEmpty()
                ? null
                : view.find(view.active().generation().servedName(reached().file()));
        inStoredFile = stored != null
                && stored.place() == Place.LOCAL
                && stored.damage() == null
                && description.sameFileAs(reader.index(stored).head().description());
    }

    /** A source that still has a stored file has lost only what came later, so its earlier files need no comparing. */
    @Override
    void onPreviousGtids(GtidSet previous) {
        GtidSet passed = remaining.intersection(previous);
        if (!passed.isEmpty()) {
            throw SyncFailure.diverged(
                    Divergence.OTHER_TRANSACTION,
                    eventStart(),
                    "the source's files lack " + passed + ", which it counts as logged" + SyncFailure.REPLACED);
        }
        unchecked = inStoredFile ? unchecked.minus(previous) : unchecked;
        hasFirstHead = true;
        requireNoneUnchecked();
    }

    @Override
    void onTransaction(TransactionHead theirs) throws IOException {
        Gtid gtid = theirs.gtid();
        if (gtid == null || !remaining.contains(gtid)) {
            return;
        }
        try {
            TransactionHead ours = stored(gtid);
            if (ours == null) {
                // The search passes over a file whose head cannot be read.
                Segment.Damage damage = firstDamage();
                throw damage == null
                        ? cannotCompareYet("the relay does not find its copy of " + gtid)
                        : unreadable(damage.fault());
            }
            if (ours.wholeSeconds()) {
                opening = new Opening(
                        gtid,
                        eventStart(),
                        requireNonNull(requireNonNull(cursor).next()).timestamp());
            } else {
                judge(gtid, eventStart(), ours.originalMicros() == theirs.originalMicros());
            }
        } catch (BinlogFault e) {
            throw unreadable(e);
        }
    }

    @Override
    void onOtherEvent(EventView event) {
        if (opening != null) {
            judge(opening.gtid(), opening.place(), opening.storedSecond() == event.timestamp());
            opening = null;
        }
    }

    private void judge(Gtid gtid, Position place, boolean isSame) {
        if (!isSame) {
            throw SyncFailure.diverged(
                    Divergence.OTHER_TRANSACTION,
                    place,
                    "the source's " + gtid + " at " + place + " is not the stored transaction" + SyncFailure.REPLACED);
        }
        remaining = remaining.minus(GtidSet.of(gtid));
        requireNoneUnchecked();
    }

    /** This comes last, so that no admin is asked to vouch for a source that the relay can show to be wrong. */
    private void requireNoneUnchecked() {
        if (remaining.isEmpty() && !unchecked.isEmpty()) {
            throw cannotCompare("the relay has purged " + unchecked);
        }
    }

    @Override
    public void onEnd(@Nullable ServerError error) {
        if (error == null) {
            // KILL QUERY also ends a dump with EOF, and a dump by GTID set does not show how far it got.
            throw cannotCompareYet("the dump ended before " + remaining);
        }
        if (DumpError.of(error) != DumpError.TEMPORARY) {
            throw SyncFailure.diverged(
                    Divergence.OTHER_TRANSACTION,
                    reached(),
                    "the source does not send " + remaining + ", which the relay has to compare with its own ("
                            + error.message() + ")" + SyncFailure.REPLACED);
        }
    }

    @Override
    public boolean isDone() {
        return hasFirstHead && remaining.isEmpty();
    }

    /** No repair can help, since the source no longer has the stored files. */
    private SyncFailure unreadable(BinlogFault fault) {
        return ReadFaults.includes(fault)
                ? cannotCompareYet(fault.getMessage() + ". Check the relay's disk")
                : cannotCompare("the relay's copy is damaged: " + fault.getMessage());
    }

    /** For a cause that may pass, so the syncer tries again. */
    private static SyncFailure cannotCompareYet(String why) {
        return SyncFailure.unfit("the comparison of the source's new binlog with the stored one broke off: " + why);
    }

    private SyncFailure cannotCompare(String why) {
        return SyncFailure.cannotCompare(why, facts.executed().minus(view.executed()));
    }

    private Segment.@Nullable Damage firstDamage() {
        for (Segment segment : view.localSegments()) {
            Segment.Damage damage = segment.damage();
            if (damage != null) {
                return damage;
            }
        }
        return null;
    }

    private @Nullable TransactionHead stored(Gtid gtid) throws IOException {
        TransactionHead next = nextStored();
        if (next != null && gtid.equals(next.gtid())) {
            return next;
        }
        List<Lookup.Found> places = new Lookup(reader).findOnDisk(view, gtid);
        if (places.isEmpty()) {
            return null;
        }
        // An older copy may lie before a break in the history.
        Lookup.Found newest = places.get(places.size() - 1);
        cursor = reader.events(newest.segment(), newest.start());
        return nextStored();
    }

    private @Nullable TransactionHead nextStored() throws IOException {
        for (EventView event; cursor != null && (event = cursor.next()) != null; ) {
            if (EventType.beginsTransaction(event.type())) {
                return event.transactionHead();
            }
        }
        return null;
    }
}
