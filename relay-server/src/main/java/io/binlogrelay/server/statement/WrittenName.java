package io.binlogrelay.server.statement;

import io.binlogrelay.server.access.TableName;
import org.jspecify.annotations.Nullable;

/**
 * A table's name as a statement has it.
 *
 * @param database null if the statement leaves it out
 */
record WrittenName(@Nullable String database, String table) {
    /** Reads {@code t}, {@code db.t}, or {@code .t}, which to 5.7 is the same as {@code t}. */
    static WrittenName read(LoggedTokens tokens) {
        if (tokens.accept(".")) {
            return new WrittenName(null, tokens.name());
        }
        String first = tokens.name();
        return tokens.accept(".") ? new WrittenName(first, tokens.name()) : new WrittenName(null, first);
    }

    /** @param implied the database that an unqualified name is in; empty for none */
    TableName in(String implied) {
        if (database == null && implied.isEmpty()) {
            throw Doubt.NO_DATABASE.raise();
        }
        return new TableName(database == null ? implied : database, table);
    }
}
