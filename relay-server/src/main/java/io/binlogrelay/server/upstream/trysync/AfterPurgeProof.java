package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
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
    private final Origin origin;
    private final boolean byGtids;

    AfterPurgeProof(BinlogStore store, Origin origin, boolean byGtids) {
        super(store, origin.firstFile());
        this.origin = origin;
        this.byGtids = byGtids;
    }

    @Override
    public void onFirstFile(Position named) throws IOException {
        Segment active = store.view().active();
        FileName ours = requireNonNull(FileName.parse(active.name()));
        FileName theirs = FileName.parse(named.file());
        String situation = "the source no longer has " + active + ", and its oldest file is " + named.file();
        if (theirs == null || ours.isAfter(theirs)) {
            throw SyncFailure.diverged(
                    Divergence.FILES_MISSING, named, situation + ": its binlog was reset, or restored from a backup");
        }
        FileIndex.Ending ending = store.reader().index(active).ending();
        boolean followsByName = named.file().equals(ending.rotatesTo())
                || (theirs.isAfter(ours) && theirs.number() == ours.number() + 1 && endsWithStop(active, ending));
        if (!followsByName && !byGtids) {
            throw SyncFailure.diverged(
                    Divergence.FILES_MISSING, named, situation + "; without GTIDs nothing shows what lay between");
        }
        // Even if the name fits, the store is told to check Previous_gtids exactly: a server that was reset, and has
        // rotated since, could have a file of that name.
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
