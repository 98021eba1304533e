package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.segment.Manifest;
import java.util.UUID;

/** What {@link TrySync} has decided to ask the source for. */
sealed interface DumpPlan {
    /** Stream from the last stored event, which must come again unchanged. */
    record Resume(Origin origin) implements DumpPlan {}

    /** Run that same proof as a one-shot dump, and stream in the next session. */
    record ProveOnly(Origin origin) implements DumpPlan {}

    /**
     * Stream from the source's oldest file, since it no longer has the active one.
     *
     * @param byGtids whether that file's Previous_gtids can show that nothing lay between the two
     */
    record ResumeAfterPurge(Origin origin, boolean byGtids) implements DumpPlan {}

    /** Stream from the start of that file into a new generation. */
    record BeginGeneration(Origin origin, String file, int number, Manifest manifest) implements DumpPlan {}

    /** Ask a new source, with a one-shot dump by GTID set, which of its files holds the first GTID outside the set. */
    record Locate(UUID origin, GtidSet stored) implements DumpPlan {}

    /** Fetch the damaged active file again with a one-shot dump. */
    record RepairActiveFile(Origin origin) implements DumpPlan {}

    /** Ask for nothing: this source cannot be followed now. */
    record Refuse(SyncFailure failure) implements DumpPlan {}
}
