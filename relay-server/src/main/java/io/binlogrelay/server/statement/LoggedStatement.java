package io.binlogrelay.server.statement;

import io.binlogrelay.server.access.TableName;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.Set;

/**
 * What a logged statement is about. Names are spelled as in the statement, whatever {@code lower_case_table_names} is.
 * Statements that begin or end a transaction are the caller's to recognise.
 */
public sealed interface LoggedStatement {
    /** For any thread. It never throws, and takes time in proportion to the text. */
    static LoggedStatement of(LoggedText logged) {
        return Readings.of(logged);
    }

    /**
     * For a statement on tables or a database: whether it is sure to change neither the columns, the keys nor the rows of a
     * table that already exists, as {@code CREATE TABLE copy LIKE t} and {@code ANALYZE TABLE t} are.
     */
    static boolean leavesTablesAsTheyAre(LoggedText logged) {
        try {
            LoggedTokens tokens = new LoggedTokens(logged);
            if (tokens.accept("CREATE")) {
                return !tokens.atAny("INDEX", "UNIQUE", "FULLTEXT", "SPATIAL");
            }
            return tokens.accept("ALTER")
                    ? tokens.atAny("DATABASE", "SCHEMA", "VIEW", "ALGORITHM", "DEFINER", "SQL")
                    : tokens.atAny("ANALYZE", "OPTIMIZE", "FLUSH");
        } catch (Doubt.Raised doubt) {
            return false;
        }
    }

    /** @param tables never empty. Views count as tables. If a name could mean two tables, both are here. */
    record OnTables(Set<TableName> tables) implements LoggedStatement {
        public OnTables {
            if (tables.isEmpty()) {
                throw new IllegalArgumentException("no tables");
            }
            // Unlike Set.copyOf, this keeps the order of the statement.
            tables = Collections.unmodifiableSet(new LinkedHashSet<>(tables));
        }
    }

    /** CREATE, ALTER or DROP DATABASE. */
    record OnDatabase(String database) implements LoggedStatement {}

    /** A statement on accounts, the server, or a stored program, whatever the program's body names. */
    record OnNoTable() implements LoggedStatement {}

    /** @param reason a fixed phrase for an error message, which holds no text of the statement */
    record Unknown(String reason) implements LoggedStatement {}
}
