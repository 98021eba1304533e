package io.binlogrelay.server.statement;

import io.binlogrelay.server.access.TableName;
import java.util.LinkedHashSet;
import java.util.Set;

/** The tables that one reading has found so far. */
final class NamedTables {
    /** Keeps the names of one statement to a few megabytes. */
    static final int MAX_NAMES = 20_000;

    private final String defaultDatabase;
    private final Set<TableName> tables = new LinkedHashSet<>();

    NamedTables(String defaultDatabase) {
        this.defaultDatabase = defaultDatabase;
    }

    TableName add(WrittenName name) {
        return add(name, defaultDatabase);
    }

    TableName add(WrittenName name, String impliedDatabase) {
        TableName table = name.in(impliedDatabase);
        if (tables.add(table) && tables.size() > MAX_NAMES) {
            throw Doubt.TOO_LARGE.raise();
        }
        return table;
    }

    LoggedStatement verdict() {
        return new LoggedStatement.OnTables(tables);
    }
}
