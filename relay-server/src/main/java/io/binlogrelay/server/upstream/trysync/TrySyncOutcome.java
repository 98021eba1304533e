package io.binlogrelay.server.upstream.trysync;

import java.util.UUID;

/**
 * What one attempt leaves to the next. A connection carries one dump, so a question that only a dump can answer takes
 * an attempt of its own.
 */
public sealed interface TrySyncOutcome {
    TrySyncOutcome NONE = new None();

    record None() implements TrySyncOutcome {}

    /** An admin accepts a source that does not continue the stored history. */
    record Forced() implements TrySyncOutcome {}

    /** The origin still has the stored bytes. */
    record Proven(UUID origin) implements TrySyncOutcome {}

    /** The origin no longer has the active file. */
    record FileGone(UUID origin) implements TrySyncOutcome {}

    /** A new source's file that holds the first transaction that the relay lacks, under the source's name for it. */
    record Located(UUID origin, String file) implements TrySyncOutcome {}
}
