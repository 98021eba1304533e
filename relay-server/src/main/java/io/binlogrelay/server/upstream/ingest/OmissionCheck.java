package io.binlogrelay.server.upstream.ingest;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Tells a Previous_gtids that omits GTIDs from one of another history. A dump that lags while the source's binlog is
 * reset reads the deleted file to its end, and goes on into the new history's file of the next name. Only a proof shows
 * that. But a proof needs a new login, which a commit that waits for the relay can block, so an omission that looks like
 * commits under way passes without one. Writer thread only.
 */
final class OmissionCheck implements StoreWriter.HeadCheck {
    private final BinlogStore store;
    private final @Nullable Position provenEnd;

    /** Call when the session's proof has just been completed. */
    OmissionCheck(BinlogStore store) {
        this.store = store;
        this.provenEnd = store.view().end();
    }

    @Override
    public void check(FileHead next) throws IOException {
        Segment active = store.view().active();
        FileIndex index = requireNonNull(active.activeIndex());
        SegmentLink link = active.link();
        GtidSet omitted =
                index.logged().minus(next.previousGtids()).minus(link == null ? GtidSet.EMPTY : link.omitted());
        if (!omitted.isEmpty()
                && !Objects.equals(store.view().end(), provenEnd)
                && !(index.gtids().containsAll(omitted) && wereUnderWay(active, index, next))) {
            throw SyncFailure.linkLost("the file after " + active + " omits GTIDs of earlier files, so the relay"
                    + " reconnects to make sure that the source's binlog was not reset");
        }
    }

    /** A rotation waits for every transaction with an Xid, and one statement writes the Rotate and the next head. */
    private boolean wereUnderWay(Segment active, FileIndex index, FileHead next) throws IOException {
        Lookup.Found first = new Lookup(store.reader()).firstNotIn(active, index, next.previousGtids());
        EventCursor events = store.reader().events(active, requireNonNull(first).start());
        for (EventView event; (event = events.next()) != null; ) {
            if (event.type() == EventType.XID || event.type() == EventType.TRANSACTION_PAYLOAD) {
                return false;
            }
            if (event.type() == EventType.ROTATE) {
                return event.timestamp() == next.description().time().getEpochSecond();
            }
        }
        return false;
    }
}
