package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.ingest.DumpError;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds out which GTIDs a source logged before the file at which a dump starts. That file's Previous_gtids does not
 * tell: MySQL leaves out what was logged and not yet committed at the rotation. So this reads on, stores nothing, and
 * takes for earlier whatever the source has and the dump does not bring. Writer thread only.
 */
final class GtidSurvey extends GtidReader {
    /**
     * @param file the source's name for the file at which the dump started
     * @param stated by that file's Previous_gtids; empty if the survey ended before it
     * @param omitted logged before that file too
     * @param held the GTIDs that the dump brought
     * @param undecided not committed yet, and not brought: they are in an earlier file, or in none so far
     */
    record Findings(String file, GtidSet stated, GtidSet omitted, GtidSet held, GtidSet undecided) {}

    private final DumpPlan.Survey plan;
    private final List<Position> listed;
    private final boolean commitsInOrder;
    private final GtidSet.Builder held = new GtidSet.Builder();
    private @Nullable String firstFile;
    private boolean inFirstFile = true;
    private GtidSet stated = GtidSet.EMPTY;
    private GtidSet omitted = GtidSet.EMPTY;
    private GtidSet undecided = GtidSet.EMPTY;
    private boolean done;

    /** The source has begun the file that was asked for, and refused a transaction in it for its gtid_mode. */
    private boolean withheld;

    /**
     * @param listed the source's files and their sizes; empty if they are not known
     * @param commitsInOrder false with binlog_order_commits=OFF. The survey must then read to the binlog's end
     */
    GtidSurvey(DumpPlan.Survey plan, List<Position> listed, boolean commitsInOrder) {
        super(plan.stored() != null);
        this.plan = plan;
        this.listed = listed;
        this.commitsInOrder = commitsInOrder;
    }

    TrySyncOutcome outcome() {
        Findings findings = firstFile == null || withheld
                ? null
                : new Findings(firstFile, stated, omitted.minus(stated), held.build(), undecided);
        return new TrySyncOutcome.Surveyed(plan.origin().uuid(), plan.cause(), findings);
    }

    @Override
    public void onFile(Position start) {
        super.onFile(start);
        inFirstFile = firstFile == null;
        if (inFirstFile) {
            firstFile = start.file();
            done = plan.committed().isEmpty() && plan.committing().isEmpty();
        }
    }

    @Override
    void onTransaction(TransactionHead head) {
        Gtid gtid = head.gtid();
        if (gtid != null) {
            held.add(gtid);
        }
    }

    @Override
    void onPreviousGtids(GtidSet previous) {
        if (inFirstFile) {
            stated = previous;
            done = stated.containsAll(plan.committed()) && stated.containsAll(plan.committing());
        } else {
            GtidSet brought = held.build();
            omitted = omitted.union(previous.minus(brought));
            // Where commits follow the binlog's order, all earlier ones are committed once one of ours is, and
            // any that are still left out are in its gtid_purged. A relay's gtid_purged does not have those.
            done = commitsInOrder && !plan.origin().viaRelay() && previous.intersects(brought);
        }
    }

    /** The store names the limit when the stream gets here. */
    @Override
    void onTooLarge() {
        done = true;
    }

    /**
     * An error that cannot pass is left to the dump that follows, which meets it too and knows the remedy. But a new
     * source that refuses a GTID set may yet become fit, so then the session fails and is tried again.
     */
    @Override
    public void onEnd(@Nullable ServerError error) {
        boolean retried = firstFile == null && plan.stored() != null;
        done = !retried && (error == null ? !isCutShort() : DumpError.of(error) != DumpError.TEMPORARY);

        withheld = !plan.file().isEmpty()
                && inFirstFile
                && error != null
                && DumpError.of(error) == DumpError.OTHER_GTID_MODE;
        if (done && error == null) {
            GtidSet brought = held.build();
            omitted = omitted.union(plan.committed().minus(brought));
            undecided = plan.committing().minus(brought).minus(stated).minus(omitted);
        }
    }

    @Override
    public boolean isDone() {
        return done;
    }

    /**
     * KILL QUERY also ends a dump with EOF. A dump by GTID set does not show how far it got; if that one is cut short,
     * the relay only looks further back than it had to.
     */
    private boolean isCutShort() {
        int place =
                listed.stream().map(Position::file).toList().indexOf(reached().file());
        boolean beforeListedEnd = place >= 0
                && (place < listed.size() - 1
                        || reached().offset() < listed.get(place).offset());
        return firstFile == null
                || (beforeListedEnd && plan.stored() == null && !plan.origin().viaRelay());
    }
}
