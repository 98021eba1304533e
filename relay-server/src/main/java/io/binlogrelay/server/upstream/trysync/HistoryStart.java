package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.segment.ServedName;
import org.jspecify.annotations.Nullable;

/**
 * The part of {@link TrySync} for a generation that begins a history: the first one, or one after a break. The GTIDs that
 * came before its first file must count as purged, or a client that lacks one would skip it.
 */
record HistoryStart(SourceFacts facts, EarlierSessions sessions) {
    /** The same plan with what is known of those GTIDs, or a one-shot dump that has to come first. */
    DumpPlan plan(DumpPlan.BeginGeneration unsurveyed) {
        TrySyncOutcome.FirstFile firstFile = sessions.firstFile();
        TrySyncOutcome before = sessions.last();
        Origin origin = unsurveyed.origin();
        if (firstFile == null && needsFirstTransaction(unsurveyed.file())) {
            return new DumpPlan.TryFirstFile(unsurveyed.file(), sessions.cause());
        }
        // No client can get the files from before GTIDs, so the relay begins where a new replica would.
        boolean skipsOldest = firstFile != null && firstFile.withheld();
        DumpPlan.BeginGeneration plan =
                mayHoldPurgedGtids(firstFile) ? unsurveyed.withOnlyPending(facts.purged()) : unsurveyed;
        EarlierFiles earlier = new EarlierFiles(facts, origin);
        if (!skipsOldest && earlier.needNoSurvey(plan.file())) {
            return plan.withUnlogged(plan.file(), earlier.purged());
        }
        DumpPlan survey = skipsOldest ? earlier.locate(facts.purged(), before) : earlier.survey(plan.file(), before);
        TrySyncOutcome.Surveyed surveyed = sessions.surveyOf(origin);
        if (surveyed == null) {
            return survey;
        }
        GtidSurvey.Findings found = surveyed.findings();
        if (found == null) {
            return plan;
        }
        if (!origin.viaRelay() && earlier.needNoSurvey(found.file())) {
            return plan.withUnlogged(found.file(), earlier.purged());
        }
        // A server gives out its own GTIDs as it logs them, and a dump sees them a moment later. One that two surveys
        // in a row find under way and nowhere lies in an earlier file.
        GtidSet own = found.undecided().from(origin.uuid());
        GtidSurvey.Findings first = sessions.findingsBeforeLast();
        if (sessions.needsSecondSurvey(facts) || (first == null && !own.isEmpty())) {
            return survey;
        }
        GtidSet waiting = first == null ? GtidSet.EMPTY : own.intersection(first.undecided());
        return plan.withUnlogged(
                ServedName.parse(found.file()).file(), found.omitted().union(waiting));
    }

    /** A change of gtid_mode begins a file and so does a failed start. So neither lies behind the newest file's start. */
    private boolean needsFirstTransaction(String file) {
        Position end = facts.end();
        boolean isNewest = file.isEmpty()
                ? facts.files().size() == 1
                : end != null && end.file().equals(file);
        return !facts.isRelay()
                && "ON".equals(facts.variables().get("gtid_mode"))
                && !isNewest
                && (file.isEmpty() || !facts.purged().isEmpty());
    }

    /**
     * After a failed start MySQL calls all that it had logged purged. If it sent no first transaction, or KILL QUERY
     * ended the dump before that, the relay cannot rule this out.
     */
    private boolean mayHoldPurgedGtids(TrySyncOutcome.@Nullable FirstFile firstFile) {
        return firstFile != null && (firstFile.gtid() == null || facts.purged().contains(firstFile.gtid()));
    }
}
