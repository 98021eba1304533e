package io.binlogrelay.server.changes;

import io.binlogrelay.server.access.TableName;
import org.jspecify.annotations.Nullable;

/**
 * All that one transaction did to one table with one operation.
 *
 * @param table for a statement on a database, its table is empty; for one on nothing that is known, {@link #NO_TABLE}
 * @param eventBytes of the events that say so, unpacked
 * @param text of the first such statement, or why the change is unknown; null for rows
 */
public record Change(
        TableName table,
        Operation operation,
        long rows,
        long eventBytes,
        @Nullable String text) {
    public static final TableName NO_TABLE = new TableName("", "");

    static Change unknown(long eventBytes, String text) {
        return new Change(NO_TABLE, Operation.UNKNOWN, 0, eventBytes, text);
    }

    /** Of its Table_map and rows events. Unlike a statement, those hold nothing of any other table. */
    public long rowBytes() {
        return operation.hasRows() ? eventBytes : 0;
    }

    Change plus(Change later) {
        return new Change(table, operation, rows + later.rows, eventBytes + later.eventBytes, text);
    }
}
