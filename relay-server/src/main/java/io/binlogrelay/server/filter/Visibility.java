package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.QueryEvent;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.statement.LoggedStatement;
import io.binlogrelay.server.statement.LoggedText;
import io.binlogrelay.storage.segment.Generation;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;

/** A filter as it applies to one file: which of its tables, databases and statements an account may see. Not thread-safe. */
public final class Visibility {
    private static final int MAX_REMEMBERED = 4096;

    private final TableFilter filter;
    private final NameCase names;
    private final FormatDescription description;
    private final Map<TableName, Boolean> tables = new HashMap<>();
    private final Map<String, Boolean> databases = new HashMap<>();

    public Visibility(TableFilter filter, Generation generation, FormatDescription description) {
        this.filter = filter;
        this.names = NameCase.of(generation.variables());
        this.description = description;
    }

    public boolean shows(TableMapEvent map) {
        return shows(new TableName(map.database(), map.table()));
    }

    boolean hides(QueryEvent.Name database) {
        if (databases.size() == MAX_REMEMBERED) {
            databases.clear();
        }
        return !databases.computeIfAbsent(
                database.text(), name -> name.isEmpty() || filter.allowsDatabase(name, names));
    }

    /** Whether a Query event holds the name of a hidden database outside its text. */
    boolean hidesDatabaseOf(QueryEvent query) {
        return hides(query.database()) || query.changedDatabases().stream().anyMatch(this::hides);
    }

    /** @param event the stream's current one: a Query event that does not merely delimit a transaction */
    boolean showsStatement(EventStream events, EventView event) throws IOException, UnfilterableException {
        LoggedText text = LoggedText.of(events, event, description);
        if (text == null) {
            return unfilterable("a statement of over " + (LoggedText.MAX_BYTES >> 20) + " MiB");
        }
        LoggedStatement statement = LoggedStatement.of(text);
        if (statement instanceof LoggedStatement.OnTables named) {
            long allowed = named.tables().stream().filter(this::shows).count();
            return allowed == named.tables().size()
                    || (allowed > 0 && unfilterable("a statement that names both allowed and other tables"));
        }
        if (statement instanceof LoggedStatement.OnDatabase named) {
            return filter.allowsDatabase(named.database(), names);
        }
        return statement instanceof LoggedStatement.Unknown unknown
                && unfilterable("a statement whose tables cannot be told (" + unknown.reason() + ")");
    }

    /** Returns false, for "not shown", if the account has chosen to go without such statements. */
    boolean unfilterable(String found) throws UnfilterableException {
        if (filter.unfilterable() == TableFilter.Unfilterable.STOP) {
            throw new UnfilterableException(found, true);
        }
        return false;
    }

    private boolean shows(TableName table) {
        if (tables.size() == MAX_REMEMBERED) {
            tables.clear();
        }
        return tables.computeIfAbsent(table, name -> filter.allows(name, names));
    }
}
