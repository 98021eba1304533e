package io.binlogrelay.server.upstream;

import java.util.UUID;

/**
 * What one attempt leaves to the next. A connection carries one dump, so a question that only a dump can answer takes
 * an attempt of its own.
 */
sealed interface Finding {
    Finding NONE = new None();

    record None() implements Finding {}

    /** An admin accepts a source that does not continue the stored history. */
    record Forced() implements Finding {}

    /** The origin still has the stored bytes. */
    record Proven(UUID origin) implements Finding {}

    /** The origin no longer has the active file. */
    record FileGone(UUID origin) implements Finding {}

    /** A new source's file that holds the first transaction that the relay lacks, under the source's name for it. */
    record Located(UUID origin, String file) implements Finding {}
}
