package io.binlogrelay.server.simulation;

/** A client of a relay, or a child relay, as far as retention has to look after it. */
interface Reader {
    long serverId();

    /** When its place last changed by other means than a dump, which no relay can know of. */
    long movedNanos();

    /** Whether it needs something from before that place. */
    boolean isBefore(RetentionCheck.FileStart start);
}
