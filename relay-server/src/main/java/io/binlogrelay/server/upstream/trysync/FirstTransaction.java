package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.ingest.DumpError;
import org.jspecify.annotations.Nullable;

/**
 * Reads a source's oldest files up to their first transaction. With gtid_mode=ON, MySQL sends no client what it logged
 * before GTIDs were turned on, so a store that began there would never get any further. Writer thread only.
 */
final class FirstTransaction extends GtidReader {
    private final OperatorLog operatorLog;
    private boolean done;
    private boolean served = true;

    FirstTransaction(OperatorLog operatorLog) {
        super(false);
        this.operatorLog = operatorLog;
    }

    TrySyncOutcome outcome() {
        return new TrySyncOutcome.OldestFile(served);
    }

    @Override
    void onTransaction(TransactionHead head) {
        done = true;
    }

    /** Any other error that cannot pass is left to the dump that follows, which meets it too and knows the remedy. */
    @Override
    public void onEnd(@Nullable ServerError error) {
        done = error == null || DumpError.of(error) != DumpError.TEMPORARY;
        served = error == null || DumpError.of(error) != DumpError.OTHER_GTID_MODE;
        if (!served) {
            operatorLog.warn("The source does not send " + reached().file() + ", which is from before GTIDs were turned"
                    + " on. The relay leaves out the files before the first GTID, as a new replica does");
        }
    }

    @Override
    public boolean isDone() {
        return done;
    }
}
