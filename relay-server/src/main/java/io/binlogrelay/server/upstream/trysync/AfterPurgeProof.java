package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.Divergence;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;

/** The source has purged the active file. Its oldest file may follow that one only if nothing can lie between them. */
final class AfterPurgeProof extends FileHeadProof {
    /**
     * What the source's GTIDs show of the files that it no longer has.
     *
     * @param oldestFile the file that this holds for; empty if it was not named
     * @param forgotten stored GTIDs that the source lacks, or has given to later transactions
     * @param missed GTIDs that the relay lacks, and the source logged before its oldest file
     * @param purged GTIDs that the relay lacks, and the source has purged or never logged
     * @param undecided GTIDs that the relay lacks, and the source is committing and may have logged in a purged file
     */
    record Evidence(String oldestFile, GtidSet forgotten, GtidSet missed, GtidSet purged, GtidSet undecided) {}

    private final Origin origin;
    private final boolean byGtids;
    private final Evidence evidence;

    AfterPurgeProof(BinlogStore store, Origin origin, boolean byGtids, Evidence evidence) {
        super(store, origin.firstFile());
        this.origin = origin;
        this.byGtids = byGtids;
        this.evidence = evidence;
    }

    @Override
    public void onFirstFile(Position named) throws IOException {
        Segment active = store.view().active();
        FileName ours = requireNonNull(FileName.parse(active.name()));
        FileName theirs = FileName.parse(named.file());
        String situation = "the source no longer has " + active + ", and its oldest file is " + named.file();
        if (theirs == null) {
            throw SyncFailure.diverged(Divergence.BROKEN_BINLOG, named, situation + ", but " + FileName.RULE);
        }
        if (ours.isAfter(theirs)) {
            throw SyncFailure.diverged(
                    Divergence.NUMBERED_ANEW, named, situation + ": its binlog was reset, or restored from a backup");
        }
        FileIndex.Ending ending = store.reader().index(active).ending();
        boolean followsByName = named.file().equals(ending.rotatesTo())
                || (theirs.isAfter(ours) && theirs.number() == ours.number() + 1 && endsWithStop(active, ending));
        if (!followsByName && !byGtids) {
            throw SyncFailure.diverged(
                    Divergence.FILES_MISSING, named, situation + "; without GTIDs nothing shows what lay between");
        }
        if (!evidence.oldestFile().isEmpty() && !evidence.oldestFile().equals(named.file())) {
            throw SyncFailure.linkLost("the source has just purged " + evidence.oldestFile());
        }
        // Even if the name fits, GTIDs are checked: a server that was reset, and has rotated since, could have a file
        // of that name.
        if (!evidence.forgotten().isEmpty()) {
            throw SyncFailure.diverged(
                    Divergence.GTIDS_ANEW,
                    named,
                    situation + ". What it logged before that lacks " + evidence.forgotten()
                            + ", which the relay has: its binlog was reset, or restored from a backup");
        }
        GtidSet lacking = followsByName ? evidence.missed() : evidence.missed().union(evidence.purged());
        if (!lacking.isEmpty()) {
            throw SyncFailure.diverged(
                    Divergence.FILES_MISSING,
                    named,
                    situation + ": the source has purged " + lacking + ", which the relay lacks");
        }
        if (!followsByName && !evidence.undecided().isEmpty()) {
            throw SyncFailure.unfit(situation + ". It has not finished " + evidence.undecided()
                    + ", which may lie in a purged file. The relay waits until that has committed or rolled back;"
                    + " @@gtid_owned on the source names the session");
        }
        store.writer().beginFile(named.file(), false);
    }

    @Override
    public TrySyncOutcome onRefusal(ServerError error) {
        throw SyncFailure.diverged(
                Divergence.REFUSED, start(), "server " + origin.uuid() + " cannot serve its oldest file: " + error);
    }

    private boolean endsWithStop(Segment active, FileIndex.Ending ending) throws IOException {
        EventView event = store.reader().events(active, ending.lastEventStart()).next();
        return event != null && event.type() == EventType.STOP;
    }
}
