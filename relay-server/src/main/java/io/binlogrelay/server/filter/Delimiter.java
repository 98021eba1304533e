package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;

/** The Query events that only give a transaction its shape. The server writes their text itself, always in one way. */
enum Delimiter {
    BEGIN,
    XA_START,
    /** COMMIT, ROLLBACK, and the other XA statements. */
    END,
    /** SAVEPOINT and ROLLBACK TO. */
    SAVEPOINT,
    /** Any other statement. */
    NONE;

    static Delimiter of(EventView query, Checksum checksum) {
        if (query.queryIs("BEGIN", checksum)) {
            return BEGIN;
        }
        if (query.queryStartsWith("XA ", checksum)) {
            return query.queryStartsWith("XA START", checksum) ? XA_START : END;
        }
        if (query.queryIs("COMMIT", checksum) || query.queryIs("ROLLBACK", checksum)) {
            return END;
        }
        return query.queryStartsWith("SAVEPOINT ", checksum) || query.queryStartsWith("ROLLBACK TO ", checksum)
                ? SAVEPOINT
                : NONE;
    }
}
