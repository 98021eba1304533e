package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;

/** The Query events that only give a transaction its shape. The server writes their text itself, always in one way. */
public enum Delimiter {
    BEGIN,
    XA_START,
    /** XA COMMIT and XA ROLLBACK. */
    XA_OUTCOME,
    /** COMMIT, ROLLBACK and XA END. */
    END,
    /** SAVEPOINT and ROLLBACK TO. */
    SAVEPOINT,
    /** Any other statement. */
    NONE;

    public static Delimiter of(EventView query, Checksum checksum) {
        if (query.queryIs("BEGIN", checksum)) {
            return BEGIN;
        }
        if (query.queryStartsWith("XA ", checksum)) {
            if (query.queryStartsWith("XA END ", checksum)) {
                return END;
            }
            return query.queryStartsWith("XA START ", checksum) ? XA_START : XA_OUTCOME;
        }
        if (query.queryIs("COMMIT", checksum) || query.queryIs("ROLLBACK", checksum)) {
            return END;
        }
        return query.queryStartsWith("SAVEPOINT ", checksum) || query.queryStartsWith("ROLLBACK TO ", checksum)
                ? SAVEPOINT
                : NONE;
    }

    /** What follows the two words of an XA statement: {@code X'..',X'..',1}. */
    public static String xid(EventView query, Checksum checksum) {
        String text = query.text(query.queryTextStart(), query.bodyEnd(checksum));
        return text.substring(text.indexOf(' ', "XA ".length()) + 1);
    }
}
