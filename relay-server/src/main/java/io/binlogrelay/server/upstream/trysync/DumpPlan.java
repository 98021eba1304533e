package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.segment.Manifest;
import org.jspecify.annotations.Nullable;

/** What {@link TrySync} has decided to ask the source for. */
sealed interface DumpPlan {
    /** Stream from the last stored event, which must come again unchanged. */
    record Resume(Origin origin) implements DumpPlan {}

    /** Run that same proof as a one-shot dump, and stream in the next session. */
    record ProveOnly(Origin origin) implements DumpPlan {}

    /**
     * Stream from the source's oldest file, since it no longer has the active one.
     *
     * @param byGtids whether GTIDs can show that nothing lay between the two
     */
    record ResumeAfterPurge(Origin origin, boolean byGtids, AfterPurgeProof.Evidence evidence) implements DumpPlan {}

    /** Stream from the start of that file into a new generation. */
    record BeginGeneration(Origin origin, String file, int number, Manifest manifest) implements DumpPlan {
        BeginGeneration withOnlyPending(GtidSet purged) {
            return new BeginGeneration(origin, file, number, manifest.withOnlyPending(purged));
        }

        BeginGeneration withUnlogged(String firstFile, GtidSet more) {
            return new BeginGeneration(origin, firstFile, number, manifest.withUnlogged(more));
        }
    }

    /**
     * Run a {@link GtidSurvey} as a one-shot dump.
     *
     * @param file where it starts, under the origin's name; empty for the oldest file, or to let {@code stored} choose
     * @param stored the set for a dump by GTID set; null for one from the file's start
     * @param committed what the dump must bring unless it lies in earlier files
     * @param committing as {@code committed}, but it may not be logged yet
     * @param cause the outcome of the session before
     */
    record Survey(
            Origin origin,
            String file,
            @Nullable GtidSet stored,
            GtidSet committed,
            GtidSet committing,
            TrySyncOutcome cause)
            implements DumpPlan {}

    /** Run a {@link FirstTransaction} as a one-shot dump, from that file; empty for the oldest. */
    record TryFirstFile(String file, TrySyncOutcome cause) implements DumpPlan {}

    /** Run a {@link TransactionComparison} as a one-shot dump, of the stored GTIDs that the source's files hold. */
    record Compare(Origin origin, GtidSet gtids) implements DumpPlan {}

    /** Fetch the damaged active file again with a one-shot dump. */
    record RepairActiveFile(Origin origin) implements DumpPlan {}

    /** Ask for nothing: this source cannot be followed now. */
    record Refuse(SyncFailure failure) implements DumpPlan {}
}
