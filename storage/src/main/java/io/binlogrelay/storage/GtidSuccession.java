package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Compares the GTIDs that the active file ends with and the next file's Previous_gtids, and says what the store has to
 * remember of the difference. It writes nothing. Writer thread only.
 */
final class GtidSuccession {
    private static final Logger LOG = LoggerFactory.getLogger(GtidSuccession.class);

    /** The GTIDs of the half transactions that the writer has left out. */
    private GtidSet dropped = GtidSet.EMPTY;

    /** The writer has left out a transaction that a crash cut short. The source still counts its GTID as executed. */
    void dropped(Segment active, TransactionHead half) {
        Gtid gtid = half.gtid();
        dropped = gtid == null ? dropped : dropped.union(GtidSet.of(gtid));
        LOG.warn(
                "The source's {} ends inside transaction {}, which a crash cut short. The relay leaves it out{}",
                active,
                gtid == null ? "ANONYMOUS" : gtid,
                gtid == null
                        ? ""
                        : ". Commit an empty transaction with that GTID on each replica before the file is purged");
    }

    /**
     * The generation's manifest once it goes on to that file.
     *
     * @param adjacent as in {@link StoreWriter#beginFile}
     * @throws BinlogFault if the head shows that a file lay between
     */
    Manifest manifestAt(Segment active, String file, FileHead next, boolean adjacent) throws BinlogFault {
        Manifest manifest = active.generation().manifest();
        FileIndex index = requireNonNull(active.activeIndex());
        GtidSet unseen = next.previousGtids()
                .minus(index.logged())
                .minus(adjacent ? dropped : GtidSet.EMPTY)
                .minus(manifest.unlogged());
        if (!unseen.isEmpty() && !adjacent) {
            throw new BinlogFault(
                    active.generation().servedName(file),
                    next.end(),
                    "the source has purged " + unseen + ", which the relay lacks");
        }
        // No file lies between the two, so any unseen GTIDs were added to the source by SET gtid_purged, or the
        // Previous_gtids of the generation's first file omitted them.
        return manifest.atNextFile(index, file, unseen);
    }

    /** An omission is no hole: the GTIDs are in the files before, which the store has or has had. */
    static GtidSet omittedBy(FileHead next, Segment active) {
        GtidSet omitted = requireNonNull(active.activeIndex()).logged().minus(next.previousGtids());
        SegmentLink last = active.link();
        // Some are omitted for good, and then all links share one set.
        return last != null && last.omitted().equals(omitted) ? last.omitted() : omitted;
    }

    /** A source that crashes while its Previous_gtids omits a GTID can forget that one, and give it out again. */
    static void warnOfGtidsUsedAgain(Segment file, FileIndex index) {
        GtidSet again = index.head().previousGtids().intersection(index.gtids());
        if (!again.isEmpty()) {
            LOG.warn(
                    "{} holds {}, which earlier files hold too: the source forgot them in a crash and used them again."
                            + " Replicas skip the second transaction, so compare their data with the source's",
                    file,
                    again);
        }
    }
}
