package io.binlogrelay.protocol.binlog;

import static io.binlogrelay.protocol.binlog.EventView.HEADER_BYTES;

/**
 * What a Table_map event says of its table.
 *
 * <pre>table id 6 | flags 2 | length 1, database, 00 | length 1, table, 00 | columns</pre>
 */
public record TableMapEvent(long tableId, String database, String table) {
    public static TableMapEvent of(EventView event) {
        int database = HEADER_BYTES + 9;
        int databaseEnd = database + event.u8(database - 1);
        int table = databaseEnd + 2;
        return new TableMapEvent(
                event.tableId(), event.text(database, databaseEnd), event.text(table, table + event.u8(table - 1)));
    }
}
