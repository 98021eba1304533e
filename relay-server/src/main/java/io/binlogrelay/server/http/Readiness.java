package io.binlogrelay.server.http;

import io.binlogrelay.storage.segment.StoreView;

/** What /readyz answers. The source plays no part: a relay that has lost it still serves what it holds. */
public enum Readiness {
    READY,
    /** The MySQL port is closed, because the relay is starting or stopping. */
    NOT_LISTENING,
    /** The store has never held a file. */
    NO_BINLOG;

    public static Readiness of(boolean listening, StoreView store) {
        return !listening ? NOT_LISTENING : store.isEmpty() ? NO_BINLOG : READY;
    }
}
