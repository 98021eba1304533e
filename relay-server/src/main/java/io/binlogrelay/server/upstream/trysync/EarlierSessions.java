package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SourceFacts;
import org.jspecify.annotations.Nullable;

/**
 * What the sessions before this one have found out, each with a one-shot dump.
 *
 * @param last the outcome of the session just before, which leads to those of the others
 */
record EarlierSessions(TrySyncOutcome last) {
    /** The outcome that led to any surveys since, or to the dump that read a first transaction. */
    TrySyncOutcome cause() {
        TrySyncOutcome.FirstFile firstFile = firstFile();
        return firstFile == null ? beforeSurveys() : firstFile.cause();
    }

    /** Null unless one of them has read the first transaction. */
    TrySyncOutcome.@Nullable FirstFile firstFile() {
        return beforeSurveys() instanceof TrySyncOutcome.FirstFile read ? read : null;
    }

    /** Null unless the last session surveyed that server. */
    TrySyncOutcome.@Nullable Surveyed surveyOf(Origin origin) {
        return last instanceof TrySyncOutcome.Surveyed surveyed
                        && surveyed.origin().equals(origin.uuid())
                ? surveyed
                : null;
    }

    /** Null unless the last two sessions were surveys, and the source did not refuse the first of them. */
    GtidSurvey.@Nullable Findings findingsBeforeLast() {
        return last instanceof TrySyncOutcome.Surveyed second && second.cause() instanceof TrySyncOutcome.Surveyed first
                ? first.findings()
                : null;
    }

    /** Without the list of files, a survey that KILL QUERY has ended looks whole. So a second has to agree. */
    boolean needsSecondSurvey(SourceFacts facts) {
        GtidSurvey.Findings found = last instanceof TrySyncOutcome.Surveyed surveyed ? surveyed.findings() : null;
        GtidSurvey.Findings first = findingsBeforeLast();
        return facts.files().isEmpty()
                && found != null
                && !found.omitted().isEmpty()
                && (first == null || !first.omitted().equals(found.omitted()));
    }

    private TrySyncOutcome beforeSurveys() {
        TrySyncOutcome outcome = last;
        while (outcome instanceof TrySyncOutcome.Surveyed surveyed) {
            outcome = surveyed.cause();
        }
        return outcome;
    }
}
