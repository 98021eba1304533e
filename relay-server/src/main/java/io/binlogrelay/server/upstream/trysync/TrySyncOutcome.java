package io.binlogrelay.server.upstream.trysync;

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

    /** The session failed because the source seems to have begun its binlog anew. */
    record NewBinlog() implements TrySyncOutcome {}

    /** That server still has the stored bytes. */
    record Proven(UUID origin) implements TrySyncOutcome {}

    /** That server no longer has the active file. */
    record FileGone(UUID origin) implements TrySyncOutcome {}

    /**
     * A {@link GtidSurvey} of that server has ended.
     *
     * @param cause the outcome that the survey was planned with
     * @param findings null if the server refused the file
     */
    record Surveyed(UUID origin, TrySyncOutcome cause, GtidSurvey.@Nullable Findings findings)
            implements TrySyncOutcome {}
}
