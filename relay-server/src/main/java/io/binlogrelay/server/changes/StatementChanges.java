package io.binlogrelay.server.changes;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.statement.LoggedStatement;
import io.binlogrelay.server.statement.LoggedText;
import java.io.IOException;
import java.util.List;

/** What a logged statement changed, and how much of its text is shown. */
final class StatementChanges {
    private static final int MAX_SHOWN_BYTES = 4096;

    private StatementChanges() {}

    /** @param event the stream's current one: a Query event that does not merely delimit a transaction */
    static List<Change> of(EventStream events, EventView event, FormatDescription description) throws IOException {
        long bytes = event.length();
        LoggedText logged = LoggedText.of(events, event, description);
        if (logged == null) {
            return List.of(Change.unknown(bytes, "(a statement of over " + (LoggedText.MAX_BYTES >> 20) + " MiB)"));
        }
        String text = Secrets.outOfConnection(logged.opening(MAX_SHOWN_BYTES))
                + (logged.text().length > MAX_SHOWN_BYTES ? " ..." : "");
        LoggedStatement statement = LoggedStatement.of(logged);
        if (statement instanceof LoggedStatement.OnTables named) {
            long share = Math.max(1, bytes / named.tables().size());
            return named.tables().stream().map(table -> ddl(table, share, text)).toList();
        }
        if (statement instanceof LoggedStatement.OnDatabase named) {
            return List.of(ddl(new TableName(named.database(), ""), bytes, text));
        }
        String shown = Secrets.cutOff(text, logged.defaultDatabase());
        return List.of(
                statement instanceof LoggedStatement.OnNoTable
                        ? ddl(Change.NO_TABLE, bytes, shown)
                        : Change.unknown(bytes, shown));
    }

    private static Change ddl(TableName table, long bytes, String text) {
        return new Change(table, Operation.DDL, 0, bytes, text);
    }
}
