package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Manifest;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a probe shows of the origin's files before the one at which the relay begins or goes on, and which {@link
 * GtidSurvey} shows the rest. A MySQL source's gtid_purged and its answer to a GTID set rest on Previous_gtids, which may
 * omit GTIDs. A parent relay's do not.
 */
record EarlierFiles(SourceFacts facts, Origin origin) {
    /** Whether {@link #purged} and the file's Previous_gtids have all that came before it. */
    boolean needNoSurvey(String file) {
        if (origin.viaRelay()) {
            return file.equals(origin.firstFile());
        }
        FileName name = FileName.parse(
                file.isEmpty() && !facts.files().isEmpty()
                        ? facts.files().get(0).file()
                        : file);
        return (name != null && name.number() == 1) || hasNothingInFiles();
    }

    boolean hasNothingInFiles() {
        return committed().isEmpty() && facts.committing().isEmpty();
    }

    DumpPlan.Survey survey(String file, TrySyncOutcome cause) {
        return new DumpPlan.Survey(origin, file, null, committed(), facts.committing(), cause);
    }

    /** Lets the source choose the file, by the GTIDs that the relay has. */
    DumpPlan.Survey locate(GtidSet stored, TrySyncOutcome cause) {
        GtidSet committed = origin.viaRelay() ? GtidSet.EMPTY : committed().minus(stored);
        return new DumpPlan.Survey(
                origin, "", stored, committed, facts.committing().minus(stored), cause);
    }

    /** The GTIDs that the source cannot serve. Of a parent relay, without those that only later sources lacked. */
    GtidSet purged() {
        if (!origin.viaRelay()) {
            return facts.purged();
        }
        GtidSet purged = isInHistory() ? facts.purged() : GtidSet.EMPTY;
        for (Origin each : laterOrigins()) {
            // What a later source inherited and did not log again may still be purged here.
            purged = purged.minus(
                    each.manifest().unlogged().minus(each.manifest().inherited()));
        }
        return purged;
    }

    /**
     * @param logged what this origin had logged by the store's end
     * @param stored all that the relay has
     * @param found by a survey from the oldest file; null without one
     */
    AfterPurgeProof.Evidence compare(GtidSet logged, GtidSet stored, GtidSurvey.@Nullable Findings found) {
        GtidSet forgotten = isInHistory() ? logged.minus(facts.executed()).minus(facts.committing()) : GtidSet.EMPTY;
        GtidSet purged = purged().minus(stored);
        if (found == null) {
            return new AfterPurgeProof.Evidence("", forgotten, GtidSet.EMPTY, purged, GtidSet.EMPTY);
        }
        GtidSet earlier = found.stated().union(found.omitted());
        GtidSet notEarlier = logged.minus(earlier).minus(facts.purged()).minus(facts.committing());
        return new AfterPurgeProof.Evidence(
                found.file(),
                forgotten.union(notEarlier).union(logged.intersection(found.held())),
                earlier.minus(stored),
                purged.minus(found.held()),
                found.undecided().minus(stored));
    }

    /** Null if the source has none. Without its list of files this goes by the number, and may name a purged one. */
    @Nullable
    String fileBefore(String file) {
        List<String> listed = facts.files().stream().map(Position::file).toList();
        int place = listed.indexOf(file);
        if (place >= 0) {
            return place == 0 ? null : listed.get(place - 1);
        }
        FileName name = FileName.parse(file);
        return name == null || name.number() <= 1 ? null : name.withNumber(name.number() - 1);
    }

    /** The GTIDs that the origin's files must hold, as far as the probe shows. */
    private GtidSet committed() {
        List<Origin> later = laterOrigins();
        GtidSet executed =
                later.isEmpty() ? facts.executed() : handoverOf(later.get(0)).inherited();
        return executed.minus(origin.viaRelay() ? origin.manifest().unlogged() : facts.purged());
    }

    /** After a break, a parent relay's GTID sets are those of another history. */
    private boolean isInHistory() {
        return laterOrigins().stream().allMatch(each -> handoverOf(each).continuous());
    }

    private List<Origin> laterOrigins() {
        return facts.origins()
                .subList(facts.origins().indexOf(origin) + 1, facts.origins().size());
    }

    private static Manifest.Handover handoverOf(Origin later) {
        return requireNonNull(later.manifest().handover());
    }
}
