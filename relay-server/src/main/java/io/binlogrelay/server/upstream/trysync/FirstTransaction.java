package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.ingest.DumpError;
import org.jspecify.annotations.Nullable;

/**
 * Reads a source's files up to the first transaction that a new history would have. With gtid_mode=ON, MySQL sends no
 * client what it logged before GTIDs were turned on, so a store that began there would never get any further. And a
 * source that calls this transaction purged is wrong about its later ones too. Writer thread only.
 */
final class FirstTransaction extends GtidReader {
    private final DumpPlan.TryFirstFile plan;
    private final OperatorLog operatorLog;
    private boolean done;
    private boolean withheld;
    private @Nullable Gtid gtid;

    FirstTransaction(DumpPlan.TryFirstFile plan, OperatorLog operatorLog) {
        super(false);
        this.plan = plan;
        this.operatorLog = operatorLog;
    }

    TrySyncOutcome outcome() {
        return new TrySyncOutcome.FirstFile(plan.cause(), withheld, gtid);
    }

    @Override
    void onTransaction(TransactionHead head) {
        gtid = head.gtid();
        done = true;
    }

    /** Any other error that cannot pass is left to the dump that follows, which meets it too and knows the remedy. */
    @Override
    public void onEnd(@Nullable ServerError error) {
        done = error == null || DumpError.of(error) != DumpError.TEMPORARY;
        // A file that an admin has named is not left out.
        withheld = plan.file().isEmpty() && error != null && DumpError.of(error) == DumpError.OTHER_GTID_MODE;
        if (withheld) {
            operatorLog.warn("The source does not send " + reached().file() + ", which is from before GTIDs were turned"
                    + " on. The relay leaves out the files before the first GTID, as a new replica does");
        }
    }

    @Override
    public boolean isDone() {
        return done;
    }
}
