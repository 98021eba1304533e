package io.binlogrelay.server.changes;

import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.QueryEvent;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.statement.LoggedStatement;
import io.binlogrelay.server.statement.LoggedText;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a logged statement changed, and how much of its text is shown. */
final class StatementChanges {
    /** A statement is held whole while it is read. DDL with 8,192 partitions stays far below this. */
    private static final int MAX_STATEMENT_BYTES = 16 << 20;

    private static final int MAX_SHOWN_BYTES = 4096;

    /** A password or its hash comes after one of these, in whatever form the server logs an account statement. */
    private static final Pattern BEFORE_SECRET = Pattern.compile("(?i)IDENTIFIED|PASSWORD|AUTHENTICATION_STRING");

    private StatementChanges() {}

    /** @param event the stream's current one: a Query event that does not merely delimit a transaction */
    static List<Change> of(EventStream events, EventView event, int serverVersion) throws IOException {
        QueryEvent query = QueryEvent.of(event);
        long bytes = event.length();
        boolean whole = bytes <= MAX_STATEMENT_BYTES;
        LoggedText logged = new LoggedText(
                EventBytes.of(events, event, event.queryTextStart())
                        .readNBytes(whole ? MAX_STATEMENT_BYTES : MAX_SHOWN_BYTES + 1),
                query.database().text(),
                query.sqlMode(),
                query.clientCollationId(),
                serverVersion);
        String text = logged.opening(MAX_SHOWN_BYTES) + (logged.text().length > MAX_SHOWN_BYTES ? " ..." : "");
        LoggedStatement statement = whole ? LoggedStatement.of(logged) : null;
        if (statement instanceof LoggedStatement.OnTables named) {
            long share = Math.max(1, bytes / named.tables().size());
            return named.tables().stream().map(table -> ddl(table, share, text)).toList();
        }
        if (statement instanceof LoggedStatement.OnDatabase named) {
            return List.of(ddl(new TableName(named.database(), ""), bytes, text));
        }
        return List.of(
                statement instanceof LoggedStatement.OnNoTable
                        ? ddl(Change.NO_TABLE, bytes, withoutSecrets(text))
                        : Change.unknown(bytes, withoutSecrets(text)));
    }

    private static Change ddl(TableName table, long bytes, String text) {
        return new Change(table, Operation.DDL, 0, bytes, text);
    }

    /** For every reader, since a search's output is pasted into tickets and chats. */
    private static String withoutSecrets(String text) {
        Matcher word = BEFORE_SECRET.matcher(text);
        return word.find() ? text.substring(0, word.end()) + " <secret>" : text;
    }
}
