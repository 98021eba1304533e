package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What one session's TrySync leaves to the next. A MySQL connection carries only one dump. When the relay needs a dump
 * just to learn something, it runs a short one and then reconnects with what it has learnt.
 */
public sealed interface TrySyncOutcome {
    TrySyncOutcome NONE = new None();

    /** Nothing is known beyond what the store and the probe show. */
    record None() implements TrySyncOutcome {}

    /** An admin has accepted a source that does not continue the stored history. */
    record Forced() implements TrySyncOutcome {}

    /**
     * Two sessions have failed in a way that shows that the source has begun its binlog anew.
     *
     * @param failure what the syncer halts with, unless the new binlog continues the store
     */
    record NewBinlog(SyncFailure failure) implements TrySyncOutcome {}

    /** That server has begun its binlog anew, and the stored GTIDs in it stand for the stored transactions. */
    record SameTransactions(UUID origin) implements TrySyncOutcome {}

    /**
     * A {@link FirstTransaction} has ended.
     *
     * @param cause the outcome that it was planned with
     * @param withheld the source refuses that transaction for its gtid_mode
     * @param gtid null if none came
     */
    record FirstFile(
            TrySyncOutcome cause,
            boolean withheld,
            @Nullable Gtid gtid) implements TrySyncOutcome {}

    /** That server still has the stored bytes. */
    record Proven(UUID origin) implements TrySyncOutcome {}

    /** That server no longer has the active file. */
    record FileGone(UUID origin) implements TrySyncOutcome {}

    /**
     * A {@link GtidSurvey} of that server has ended.
     *
     * @param cause the outcome that the survey was planned with
     * @param findings null if the server refused the file, or a transaction in it
     */
    record Surveyed(UUID origin, TrySyncOutcome cause, GtidSurvey.@Nullable Findings findings)
            implements TrySyncOutcome {}
}
