package io.binlogrelay.server.sql.log;

import static io.binlogrelay.protocol.binlog.EventView.HEADER_BYTES;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.QueryEvent;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import io.binlogrelay.server.sql.eval.GtidValues;
import java.util.HexFormat;
import java.util.Objects;

/** The Event_type and Info columns of SHOW BINLOG EVENTS, worded as MySQL words them. */
final class EventText {
    private static final int MAX_TEXT_BYTES = 4096;
    private static final int FLAGS_AT = 17;

    private EventText() {}

    static String typeName(int type) {
        return switch (type) {
            case EventType.QUERY -> "Query";
            case EventType.STOP -> "Stop";
            case EventType.ROTATE -> "Rotate";
            case EventType.INTVAR -> "Intvar";
            case EventType.APPEND_BLOCK -> "Append_block";
            case EventType.DELETE_FILE -> "Delete_file";
            case EventType.RAND -> "RAND";
            case EventType.USER_VAR -> "User var";
            case EventType.FORMAT_DESCRIPTION -> "Format_desc";
            case EventType.XID -> "Xid";
            case EventType.BEGIN_LOAD_QUERY -> "Begin_load_query";
            case EventType.EXECUTE_LOAD_QUERY -> "Execute_load_query";
            case EventType.TABLE_MAP -> "Table_map";
            case EventType.WRITE_ROWS_V1 -> "Write_rows_v1";
            case 24 -> "Update_rows_v1";
            case EventType.DELETE_ROWS_V1 -> "Delete_rows_v1";
            case EventType.INCIDENT -> "Incident";
            case 28 -> "Ignorable";
            case EventType.ROWS_QUERY -> "Rows_query";
            case EventType.WRITE_ROWS -> "Write_rows";
            case EventType.UPDATE_ROWS -> "Update_rows";
            case EventType.DELETE_ROWS -> "Delete_rows";
            case EventType.GTID -> "Gtid";
            case EventType.ANONYMOUS_GTID -> "Anonymous_Gtid";
            case EventType.PREVIOUS_GTIDS -> "Previous_gtids";
            case EventType.TRANSACTION_CONTEXT -> "Transaction_context";
            case EventType.VIEW_CHANGE -> "View_change";
            case EventType.XA_PREPARE -> "XA_prepare";
            case EventType.PARTIAL_UPDATE_ROWS -> "Update_rows_partial";
            case EventType.TRANSACTION_PAYLOAD -> "Transaction_payload";
            case EventType.TAGGED_GTID -> "Gtid_tagged_log_event";
            default -> "Unknown";
        };
    }

    /** The Info column; empty for the rarer event types. */
    static String info(EventView event, Checksum checksum) {
        try {
            return describe(event, checksum);
        } catch (MalformedBinlogException e) {
            return "(unreadable: " + e.getMessage() + ")";
        }
    }

    private static String describe(EventView event, Checksum checksum) {
        if (EventType.isRows(event.type())) {
            return tableId(event) + (event.endsStatement() ? " flags: STMT_END_F" : "");
        }
        if (EventType.beginsTransaction(event.type())) {
            return "SET @@SESSION.GTID_NEXT= '"
                    + Objects.toString(event.transactionHead().gtid(), "ANONYMOUS") + "'";
        }
        return switch (event.type()) {
            case EventType.QUERY -> query(event, checksum);
            case EventType.ROWS_QUERY -> "# " + text(event, HEADER_BYTES + 1, checksum);
            case EventType.TABLE_MAP -> tableMap(event);
            case EventType.XID -> "COMMIT /* xid=" + unsigned(event, HEADER_BYTES) + " */";
            case EventType.XA_PREPARE -> xaPrepare(event);
            case EventType.INTVAR ->
                (event.u8(HEADER_BYTES) == 1 ? "LAST_INSERT_ID=" : "INSERT_ID=") + unsigned(event, HEADER_BYTES + 1);
            case EventType.RAND ->
                "rand_seed1=" + unsigned(event, HEADER_BYTES) + ",rand_seed2=" + unsigned(event, HEADER_BYTES + 8);
            case EventType.FORMAT_DESCRIPTION -> formatDescription(event);
            case EventType.PREVIOUS_GTIDS ->
                event.length() > event.available()
                        ? "(a GTID set of " + (event.bodyEnd(checksum) - HEADER_BYTES) + " bytes)"
                        : GtidValues.text(event.previousGtids(checksum));
            case EventType.ROTATE -> {
                Position target = event.rotateTarget(checksum);
                yield target.file() + ";pos=" + target.offset();
            }
            default -> "";
        };
    }

    private static String query(EventView event, Checksum checksum) {
        int textStart = event.queryTextStart();
        String database = event.text(textStart - 1 - event.u8(HEADER_BYTES + 8), textStart - 1);
        boolean use = !database.isEmpty() && (event.u16(FLAGS_AT) & QueryEvent.SUPPRESS_USE) == 0;
        return (use ? "use `" + database.replace("`", "``") + "`; " : "") + text(event, textStart, checksum);
    }

    private static String tableMap(EventView event) {
        TableMapEvent map = TableMapEvent.of(event);
        return tableId(event) + " (" + map.database() + "." + map.table() + ")";
    }

    /** Body: one phase 1, format id 4, two lengths 4 each, then the two parts of the XID. */
    private static String xaPrepare(EventView event) {
        int first = HEADER_BYTES + 13;
        int second = first + event.u8(HEADER_BYTES + 5);
        String xid = "X'" + hex(event, first, second) + "',X'" + hex(event, second, second + event.u8(HEADER_BYTES + 9))
                + "'," + event.u32(HEADER_BYTES + 1);
        return event.u8(HEADER_BYTES) == 0 ? "XA PREPARE " + xid : "XA COMMIT " + xid;
    }

    private static String formatDescription(EventView event) {
        return "Server ver: " + FormatDescription.serverVersionIn(event) + ", Binlog ver: " + event.u16(HEADER_BYTES);
    }

    private static String tableId(EventView event) {
        return "table_id: " + event.tableId();
    }

    private static String text(EventView event, int from, Checksum checksum) {
        int end = event.bodyEnd(checksum);
        return end - from > MAX_TEXT_BYTES ? event.text(from, from + MAX_TEXT_BYTES) + "..." : event.text(from, end);
    }

    private static String hex(EventView event, int from, int to) {
        StringBuilder hex = new StringBuilder();
        for (int i = from; i < to; i++) {
            HexFormat.of().toHexDigits(hex, (byte) event.u8(i));
        }
        return hex.toString();
    }

    private static String unsigned(EventView event, int offset) {
        return Long.toUnsignedString(event.u64(offset));
    }
}
