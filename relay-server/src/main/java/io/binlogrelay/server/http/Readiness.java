package io.binlogrelay.server.http;

/** What /readyz answers. The source plays no part: a relay that has lost it still serves what it holds. */
public enum Readiness {
    READY,
    /** The MySQL port is closed, because the relay is starting or stopping. */
    NOT_LISTENING,
    /** The store has never held a file, or is still being filled from the archive. */
    NO_BINLOG;

    public static Readiness of(boolean listening, boolean hasBinlog) {
        return !listening ? NOT_LISTENING : hasBinlog ? READY : NO_BINLOG;
    }
}
