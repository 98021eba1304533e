package io.binlogrelay.server.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.statement.LoggedStatement.OnDatabase;
import io.binlogrelay.server.statement.LoggedStatement.OnNoTable;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** One reading of one statement, in one character set. It raises a {@link Doubt} where it cannot be sure. */
final class DdlReader {
    /** The first word, after CREATE, ALTER or DROP, of each kind of object that is no table and no database. */
    private static final String[] OTHER_OBJECTS = {
        "USER",
        "ROLE",
        "TRIGGER",
        "PROCEDURE",
        "FUNCTION",
        "AGGREGATE",
        "EVENT",
        "LIBRARY",
        "TABLESPACE",
        "UNDO",
        "LOGFILE",
        "SERVER",
        "INSTANCE",
        "RESOURCE"
    };

    /** How 5.7 logs that a restart has emptied a MEMORY table. A client can type the same, and is not told apart. */
    private static final Pattern EMPTIED_MEMORY_TABLE = Pattern.compile("DELETE FROM `[^`]++`\\.`[^`]++`");

    private static final int MAX_EMPTIED_BYTES = 512;

    /** The oldest version that is known to log TRUNCATE instead. */
    private static final int EMPTIES_BY_TRUNCATE_SINCE = 80033;

    private final LoggedText logged;
    private final ClientCharset charset;
    private final LoggedTokens tokens;
    private final NamedTables tables;

    DdlReader(LoggedText logged, ClientCharset charset) {
        this.logged = logged;
        this.charset = charset;
        this.tokens = new LoggedTokens(logged);
        this.tables = new NamedTables(logged.defaultDatabase());
    }

    LoggedStatement read() {
        if (tokens.accept("CREATE")) {
            return create();
        }
        if (tokens.accept("ALTER")) {
            return alter();
        }
        tokens.switchTo(charset);
        if (tokens.accept("DROP")) {
            return drop();
        }
        if (tokens.accept("RENAME")) {
            return tokens.at("USER") ? new OnNoTable() : renameTables();
        }
        if (tokens.accept("TRUNCATE")) {
            tokens.accept("TABLE");
            table();
            return end();
        }
        if (tokens.accept("ANALYZE", "OPTIMIZE", "REPAIR")) {
            tokens.accept("NO_WRITE_TO_BINLOG", "LOCAL");
            return tableList("UPDATE", "DROP", "QUICK", "EXTENDED", "USE_FRM");
        }
        if (tokens.accept("FLUSH")) {
            return flush();
        }
        if (tokens.atAny("GRANT", "REVOKE", "INSTALL", "UNINSTALL")) {
            return new OnNoTable();
        }
        if (tokens.accept("SET")) {
            return tokens.at("PASSWORD") || (tokens.accept("DEFAULT") && tokens.at("ROLE"))
                    ? new OnNoTable()
                    : Doubt.KIND.verdict();
        }
        if (emptiesMemoryTable()) {
            tokens.expect("DELETE", "FROM");
            table();
            return end();
        }
        return tokens.atAny("INSERT", "REPLACE", "UPDATE", "DELETE", "LOAD", "SELECT", "WITH", "DO", "CALL", "(")
                ? Doubt.DML.verdict()
                : Doubt.KIND.verdict();
    }

    private boolean emptiesMemoryTable() {
        return logged.serverVersion() < EMPTIES_BY_TRUNCATE_SINCE
                && logged.text().length <= MAX_EMPTIED_BYTES
                && EMPTIED_MEMORY_TABLE
                        .matcher(new String(logged.text(), ISO_8859_1))
                        .matches();
    }

    private LoggedStatement create() {
        if (tokens.accept("OR")) {
            tokens.expect("REPLACE");
        }
        if (opensView()) {
            return view();
        }
        tokens.switchTo(charset);
        if (tokens.accept("DATABASE", "SCHEMA")) {
            skipCondition();
            return database(tokens.name());
        }
        if (tokens.accept("SPATIAL") && tokens.at("REFERENCE")) {
            return new OnNoTable();
        }
        tokens.accept("UNIQUE", "FULLTEXT");
        if (tokens.accept("INDEX")) {
            return index();
        }
        tokens.accept("TEMPORARY", "EXTERNAL");
        return tokens.accept("TABLE") ? createTable() : otherObject();
    }

    private LoggedStatement alter() {
        if (opensView()) {
            return view();
        }
        tokens.switchTo(charset);
        if (tokens.accept("DATABASE", "SCHEMA")) {
            // CHARSET and ENCRYPTION are not reserved, so MySQL takes them for the name.
            boolean unnamed = tokens.atAny("DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ");
            return database(unnamed ? logged.defaultDatabase() : tokens.name());
        }
        return tokens.accept("TABLE") ? definition(table(), true) : otherObject();
    }

    private LoggedStatement drop() {
        if (tokens.accept("DATABASE", "SCHEMA")) {
            skipCondition();
            return database(tokens.name());
        }
        if (tokens.accept("INDEX")) {
            return index();
        }
        tokens.accept("TEMPORARY");
        if (tokens.accept("TABLE", "TABLES", "VIEW")) {
            skipCondition();
            names();
            tokens.accept("RESTRICT", "CASCADE");
            return end();
        }
        return tokens.at("SPATIAL") ? new OnNoTable() : otherObject();
    }

    private LoggedStatement otherObject() {
        return tokens.atAny(OTHER_OBJECTS) ? new OnNoTable() : Doubt.KIND.verdict();
    }

    private LoggedStatement database(String name) {
        while (!tokens.atEnd()) {
            tokens.skip();
        }
        tokens.expectEnd();
        return name.isEmpty() ? Doubt.NO_DATABASE.verdict() : new OnDatabase(name);
    }

    /** Steps over what may come before VIEW, of which a stored program has the definer too. */
    private boolean opensView() {
        if (tokens.accept("ALGORITHM")) {
            tokens.expect("=");
            tokens.skip();
        }
        if (tokens.accept("DEFINER")) {
            tokens.expect("=");
            tokens.skip();
            if (tokens.accept("(")) {
                tokens.expect(")");
            }
            tokens.skipHost();
        }
        if (tokens.accept("SQL")) {
            tokens.expect("SECURITY");
            tokens.skip();
        }
        if (tokens.accept("JSON")) {
            tokens.accept("RELATIONAL");
            tokens.expect("DUALITY");
        }
        tokens.accept("MATERIALIZED");
        return tokens.accept("VIEW");
    }

    /** The server writes all before AS itself, in UTF-8, and appends the query as the client typed it. */
    private LoggedStatement view() {
        skipCondition();
        table();
        if (tokens.accept("(")) {
            do {
                tokens.skip();
            } while (tokens.accept(","));
            tokens.expect(")");
        }
        tokens.expect("AS");
        tokens.switchTo(charset);
        new ViewQuery(tokens, tables, logged.serverVersion()).read();
        return end();
    }

    private LoggedStatement index() {
        tokens.name();
        if (tokens.accept("USING", "TYPE")) {
            tokens.skip();
        }
        tokens.expect("ON");
        return definition(table(), false);
    }

    private LoggedStatement createTable() {
        skipCondition();
        TableName created = table();
        boolean parenthesis = tokens.accept("(");
        if (!tokens.accept("LIKE")) {
            return definition(created, false);
        }
        table();
        if (parenthesis) {
            tokens.expect(")");
        }
        return end();
    }

    /**
     * Reads columns, keys and options to the statement's end. An unqualified name is in the default database, except
     * that a foreign key's parent is in the child's. If the statement also moves the child, that can be its old
     * database or its new one.
     */
    private LoggedStatement definition(TableName subject, boolean alters) {
        List<WrittenName> parents = new ArrayList<>();
        String newDatabase = subject.database();
        while (!tokens.atEnd()) {
            if (tokens.accept("REFERENCES")) {
                parents.add(WrittenName.read(tokens));
                if (parents.size() > NamedTables.MAX_NAMES) {
                    throw Doubt.TOO_LARGE.raise();
                }
            } else if (tokens.accept("UNION")) {
                mergedTables();
            } else if (tokens.accept("RENAME")) {
                if (!tokens.accept("COLUMN", "INDEX", "KEY")) {
                    tokens.accept("TO", "AS", "=");
                    newDatabase = table().database();
                }
            } else if (alters && tokens.accept("TABLE")) {
                table(); // EXCHANGE PARTITION p WITH TABLE t
            } else if (tokens.atAny("SELECT", "TABLE")) {
                throw (alters ? Doubt.SYNTAX : Doubt.CREATE_SELECT).raise();
            } else if (tokens.accept("VALUES")) {
                if (tokens.at("ROW")) {
                    throw Doubt.CREATE_SELECT.raise();
                }
            } else {
                tokens.skip();
            }
        }
        for (WrittenName parent : parents) {
            tables.add(parent, subject.database());
            tables.add(parent, newDatabase);
        }
        return end();
    }

    private void mergedTables() {
        tokens.accept("=");
        tokens.expect("(");
        if (!tokens.at(")")) {
            names();
        }
        tokens.expect(")");
    }

    private LoggedStatement renameTables() {
        expectTables();
        do {
            table();
            tokens.expect("TO");
            table();
        } while (tokens.accept(","));
        return end();
    }

    private LoggedStatement flush() {
        tokens.accept("NO_WRITE_TO_BINLOG", "LOCAL");
        if (!tokens.accept("TABLE", "TABLES") || tokens.atEnd() || tokens.at("WITH")) {
            return new OnNoTable();
        }
        names();
        return options("WITH", "FOR");
    }

    private LoggedStatement tableList(String... firstWordsOfOptions) {
        expectTables();
        names();
        return options(firstWordsOfOptions);
    }

    /** The end, or options that name no table and begin with one of these words. */
    private LoggedStatement options(String... firstWords) {
        if (tokens.accept(firstWords)) {
            while (!tokens.atEnd()) {
                tokens.skip();
            }
        }
        return end();
    }

    private void expectTables() {
        if (!tokens.accept("TABLE", "TABLES")) {
            throw Doubt.KIND.raise();
        }
    }

    private void skipCondition() {
        if (tokens.accept("IF")) {
            tokens.accept("NOT");
            tokens.expect("EXISTS");
        }
    }

    private void names() {
        do {
            table();
        } while (tokens.accept(","));
    }

    private TableName table() {
        return tables.add(WrittenName.read(tokens));
    }

    private LoggedStatement end() {
        tokens.expectEnd();
        return tables.verdict();
    }
}
