package io.binlogrelay.storage.verify;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Manifest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Follows the GTIDs through a run of consecutive files of one server. What no healthy server writes is a fault. What one
 * may write, but damage could cause too, is a note.
 */
public final class GtidContinuity {
    private final List<BinlogFault> faults;
    private final List<String> notes;

    /** The run's latest file; null before its first. */
    private @Nullable FileIndex before;

    private String firstFile = "";
    private String lastFile = "";

    /** Whether the server wrote files before the run, whose GTIDs the run's first Previous_gtids may omit. */
    private boolean hasPast;

    /** Whether the latest file that could hold transactions has no closing event. */
    private boolean endsAbruptly;

    private GtidSet logged = GtidSet.EMPTY;
    private GtidSet omitted = GtidSet.EMPTY;

    /** Numbers that are missing for a known reason, or were so before the run. */
    private GtidSet excused = GtidSet.EMPTY;

    /** It adds its findings to the two lists. */
    public GtidContinuity(List<BinlogFault> faults, List<String> notes) {
        this.faults = faults;
        this.notes = notes;
    }

    /**
     * A relay's file, whose link and manifest say how its Previous_gtids differs from the files before.
     *
     * @param omitted as in its link
     */
    public void addStored(String file, Manifest manifest, GtidSet omitted, FileIndex index) {
        GtidSet unlogged = manifest.unlogged();
        GtidSet previous = index.head().previousGtids().union(omitted);
        GtidSet differing = previous.minus(logged)
                .union(logged.minus(previous))
                .minus(unlogged)
                .minus(manifest.pendingGtids());
        if (before != null && endsAbruptly && differing.count() == 1 && previous.containsAll(differing)) {
            notes.add("No file holds " + differing + ": the source crashed inside that transaction");
        } else if (before != null && !differing.isEmpty()) {
            differs(file, index.head(), differing);
        }
        excused = excused.union(unlogged);
        add(file, index, previous);
    }

    void addPlain(String file, @Nullable FileName name, FileIndex index) {
        FileHead head = index.head();
        GtidSet unseen = head.previousGtids().minus(logged);
        GtidSet lacking =
                head.hasPreviousGtids() ? logged.minus(head.previousGtids()).minus(omitted) : GtidSet.EMPTY;
        if (before == null) {
            hasPast = name == null || name.number() > 1;
        } else if (!unseen.isEmpty() && mayComeFromThePast(before, head)) {
            notes.add("The Previous_gtids of %s has %s, which none of these files holds. Files before %s may"
                    .formatted(file, unseen, firstFile));
        } else if (!unseen.isEmpty()) {
            differs(file, head, unseen);
        }
        if (!lacking.isEmpty()) {
            notes.add(("The Previous_gtids of %s omits %s. MySQL does that to a commit that is under way when it"
                            + " rotates, and after a failed start")
                    .formatted(file, lacking));
            omitted = omitted.union(lacking);
        }
        add(file, index, head.previousGtids());
    }

    /** Ends the run. The next file begins another. */
    public void end() {
        GtidSet skipped = logged.gaps().minus(excused);
        if (!skipped.isEmpty()) {
            notes.add(("Up to %s the GTIDs skip %s. SET gtid_next, Group Replication and a replica that applies out of"
                            + " order leave such gaps; otherwise transactions are missing")
                    .formatted(lastFile, skipped));
        }
        before = null;
        logged = GtidSet.EMPTY;
        omitted = GtidSet.EMPTY;
        excused = GtidSet.EMPTY;
    }

    private void add(String file, FileIndex index, GtidSet previous) {
        if (before == null) {
            firstFile = file;
            excused = excused.union(previous.gaps());
        }
        GtidSet earlier = logged.union(previous);
        GtidSet twice = earlier.intersection(index.gtids());
        if (!twice.isEmpty()) {
            faults.add(
                    new BinlogFault(file, index.head().end(), "it holds " + twice + ", which earlier files hold too"));
        }
        logged = earlier.union(index.gtids());
        if (before == null || index.head().hasPreviousGtids()) {
            endsAbruptly = index.ending().lastEventStart() < index.ending().transactionsEnd();
        }
        before = index;
        lastFile = file;
    }

    /** A file that ends with its closing event has lost no transaction, so the GTIDs cannot have been in it. */
    private boolean mayComeFromThePast(FileIndex last, FileHead next) {
        return hasPast
                && !endsAbruptly
                && last.head().hasPreviousGtids()
                && last.head().description().serverId() == next.description().serverId();
    }

    private void differs(String file, FileHead head, GtidSet gtids) {
        faults.add(new BinlogFault(
                file,
                Position.FIRST_OFFSET + head.description().asStored().length,
                "its Previous_gtids and the file before differ in " + gtids));
    }
}
