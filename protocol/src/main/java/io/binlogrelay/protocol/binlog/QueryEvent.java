package io.binlogrelay.protocol.binlog;

import static io.binlogrelay.protocol.binlog.EventView.HEADER_BYTES;

import java.util.ArrayList;
import java.util.List;

/**
 * What a Query event says of the session that ran its statement.
 *
 * <pre>thread 4 | time 4 | database length 1 | error 2 | status length 2 | status variables | database, 00 | text</pre>
 *
 * @param clientCollationId gives character_set_client, in which the text is written; 0 if the event has none
 * @param database the default one; empty if there was none
 * @param changedDatabases those that the statement changed, which a replica uses to choose a worker
 */
public record QueryEvent(long sqlMode, int clientCollationId, Name database, List<Name> changedDatabases) {
    /** The header flag that keeps mysqlbinlog from printing {@code use} for the default database. */
    public static final int SUPPRESS_USE = 0x08;

    static final int STATUS_AT = HEADER_BYTES + 13;

    private static final int SQL_MODE = 1;
    private static final int CHARSET = 4;
    private static final int UPDATED_DB_NAMES = 12;
    /** In place of the count: there are too many to list. */
    private static final int OVER_MAX_DBS = 254;

    /** A database's name, and its place in the event. */
    public record Name(String text, int from, int to) {}

    public static QueryEvent of(EventView event) {
        int statusEnd = STATUS_AT + event.u16(STATUS_AT - 2);
        long sqlMode = 0;
        int collation = 0;
        List<Name> changed = List.of();
        // A variable's size depends on its code. MySQL writes all that came after UPDATED_DB_NAMES behind that one.
        for (int at = STATUS_AT; at < statusEnd && event.u8(at) <= UPDATED_DB_NAMES; ) {
            int code = event.u8(at++);
            if (code == UPDATED_DB_NAMES) {
                changed = names(event, at);
                break;
            }
            sqlMode = code == SQL_MODE ? event.u64(at) : sqlMode;
            collation = code == CHARSET ? event.u16(at) : collation;
            at += valueBytes(code, event, at);
        }
        return new QueryEvent(sqlMode, collation, name(event, statusEnd, event.queryTextStart() - 1), changed);
    }

    private static int valueBytes(int code, EventView event, int at) {
        return switch (code) {
            case 7, 8 -> 2; // lc_time_names, collation_database
            case 0, 3, 10 -> 4; // flags, auto_increment, master_data_written
            case CHARSET -> 6;
            case SQL_MODE, 9 -> 8; // 9: the tables of a multi-table update
            case 5, 6 -> 1 + event.u8(at); // time zone, catalog
            case 2 -> 2 + event.u8(at); // the catalog in its old form
            default -> 2 + event.u8(at) + event.u8(at + 1 + event.u8(at)); // the invoker's user and host
        };
    }

    /** A count, then each name with a zero after it. */
    private static List<Name> names(EventView event, int countAt) {
        List<Name> names = new ArrayList<>();
        int count = event.u8(countAt) == OVER_MAX_DBS ? 0 : event.u8(countAt);
        for (int from = countAt + 1, to = from; names.size() < count; to++) {
            if (event.u8(to) == 0) {
                names.add(name(event, from, to));
                from = to + 1;
            }
        }
        return names;
    }

    private static Name name(EventView event, int from, int to) {
        return new Name(event.text(from, to), from, to);
    }
}
