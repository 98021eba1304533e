package io.binlogrelay.server.upstream.trysync;

import java.util.UUID;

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

    /** That server still has the stored bytes. */
    record Proven(UUID origin) implements TrySyncOutcome {}

    /** That server no longer has the active file. */
    record FileGone(UUID origin) implements TrySyncOutcome {}

    /** @param file a new source's name for the file that holds the first transaction that the relay lacks */
    record Located(UUID origin, String file) implements TrySyncOutcome {}
}
