package io.binlogrelay.server.statement;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the tables of a view's query, in one pass and without recursion. A table follows TABLE, the FROM of a SELECT,
 * a JOIN, or a comma in a FROM clause. To miss the end of that clause can only add a name, never lose one.
 *
 * <p>The name of a common table expression is no table, but MySQL does not always follow the rules of scope. In {@code
 * WITH a AS (...) (WITH b AS (...) SELECT * FROM a)} it reads the table {@code a}, and it may in a subquery of an ORDER
 * BY. So all such names count as tables if the query has more than one WITH, or uses one of them in an ORDER BY.
 */
final class ViewQuery {
    /** Far more than a real query has. It bounds the memory for open parentheses. */
    private static final int MAX_DEPTH = 4096;

    /** From this version WINDOW and NTH_VALUE are reserved. Before it, either may be an alias. */
    private static final int WINDOWS_SINCE = 80002;

    /** What is known of the text inside one pair of parentheses, or outside all. */
    private static final class Level {
        boolean atStart = true;
        /** Tells the FROM of a query from that of EXTRACT, SUBSTRING or TRIM. */
        boolean selects;

        boolean inFrom;
        boolean tableIsNext;
        boolean recursive;
        /** Whether this is in or after an ORDER BY, at any depth. */
        boolean inOrderBy;

        boolean isNthValue;
        /** The common table expression whose query this level is. */
        @Nullable
        String defines;
        /** The common table expressions that go out of scope with this level. */
        final List<String> declared = new ArrayList<>();
    }

    private final LoggedTokens tokens;
    private final NamedTables tables;
    private final boolean hasWindows;
    private final Deque<Level> outer = new ArrayDeque<>();
    private final Set<String> commonTables = new HashSet<>();
    private final Set<WrittenName> takenForCommon = new LinkedHashSet<>();
    private Level level = new Level();
    private boolean hasWith;
    private boolean scopeInDoubt;

    ViewQuery(LoggedTokens tokens, NamedTables tables, int serverVersion) {
        this.tokens = tokens;
        this.tables = tables;
        this.hasWindows = serverVersion >= WINDOWS_SINCE;
    }

    /** Reads to the statement's end. */
    void read() {
        while (!tokens.atEnd()) {
            boolean first = level.atStart;
            level.atStart = false;
            if (first && tokens.accept("WITH")) {
                with();
            } else if (tokens.accept("SELECT")) {
                leaveFrom();
                level.selects = true;
            } else if (tokens.accept("TABLE")) {
                leaveFrom();
                table(WrittenName.read(tokens));
            } else if (tokens.accept("VALUES")) {
                if (tokens.at("ROW")) {
                    leaveFrom();
                }
            } else if (level.tableIsNext) {
                tableFactor();
            } else {
                step();
            }
        }
        if (!outer.isEmpty() || level.tableIsNext) {
            throw Doubt.SYNTAX.raise();
        }
        if (scopeInDoubt) {
            takenForCommon.forEach(tables::add);
        }
    }

    private void step() {
        if (tokens.accept("(")) {
            open();
        } else if (tokens.accept(")")) {
            close();
        } else if (tokens.accept("FROM")) {
            if (level.selects) {
                expectTable();
            }
        } else if (tokens.accept("JOIN") || (level.inFrom && tokens.accept(",", "STRAIGHT_JOIN"))) {
            expectTable();
        } else if (tokens.accept("FOR")) {
            // The FOR JOIN, FOR ORDER BY or FOR GROUP BY of an index hint neither joins nor ends the clause.
            if (!tokens.accept("JOIN", "ORDER", "GROUP") && tokens.atAny("UPDATE", "SHARE")) {
                leaveFrom();
            }
        } else if (tokens.accept("ORDER")) {
            leaveFrom();
            level.inOrderBy = true;
        } else if (tokens.accept("WHERE", "GROUP", "HAVING", "LIMIT") || (hasWindows && tokens.accept("WINDOW"))) {
            leaveFrom();
        } else if (hasWindows && tokens.accept("NTH_VALUE")) {
            tokens.expect("(");
            open();
            level.isNthValue = true;
        } else {
            tokens.skip();
        }
    }

    private void tableFactor() {
        level.tableIsNext = false;
        if (tokens.accept("(")) {
            open();
            expectTable();
        } else if (tokens.accept("{")) {
            tokens.skip(); // ODBC's OJ
            expectTable();
        } else if (!tokens.accept("DUAL")) {
            boolean mayBeNoName = tokens.atAny("LATERAL", "JSON_TABLE");
            WrittenName name = WrittenName.read(tokens);
            if (!tokens.at("(")) {
                table(name);
            } else if (!mayBeNoName) {
                throw Doubt.SYNTAX.raise();
            }
        }
    }

    /** A name that differs in case from a common table expression's counts as a table, which on some servers it is. */
    private void table(WrittenName name) {
        if (name.database() != null || !commonTables.contains(name.table())) {
            tables.add(name);
            return;
        }
        scopeInDoubt |= level.inOrderBy;
        if (takenForCommon.add(name) && takenForCommon.size() > NamedTables.MAX_NAMES) {
            throw Doubt.TOO_LARGE.raise();
        }
    }

    private void with() {
        // In a duality view, WITH (INSERT, UPDATE) says what may be done to an object.
        if (tokens.at("(")) {
            return;
        }
        scopeInDoubt |= hasWith;
        hasWith = true;
        leaveFrom();
        level.recursive = tokens.accept("RECURSIVE");
        openCommonTable();
    }

    /** Its name hides a table from the end of its query on, or from the start if it is recursive. */
    private void openCommonTable() {
        String name = tokens.name();
        if (tokens.accept("(")) {
            do {
                tokens.skip();
            } while (tokens.accept(","));
            tokens.expect(")");
        }
        tokens.expect("AS", "(");
        if (level.recursive) {
            declare(name);
        }
        open();
        level.defines = name;
    }

    private void declare(String name) {
        if (commonTables.add(name)) {
            level.declared.add(name);
        }
        if (commonTables.size() > NamedTables.MAX_NAMES) {
            throw Doubt.TOO_LARGE.raise();
        }
    }

    private void open() {
        if (outer.size() == MAX_DEPTH) {
            throw Doubt.TOO_LARGE.raise();
        }
        boolean inOrderBy = level.inOrderBy;
        outer.push(level);
        level = new Level();
        level.inOrderBy = inOrderBy;
    }

    private void close() {
        if (outer.isEmpty()) {
            throw Doubt.SYNTAX.raise();
        }
        Level closed = level;
        level = outer.pop();
        closed.declared.forEach(commonTables::remove);
        if (closed.defines != null) {
            declare(closed.defines);
            if (tokens.accept(",")) {
                openCommonTable();
            }
        } else if (closed.isNthValue) {
            tokens.accept("FROM"); // FROM FIRST. OVER has to come before the query's own FROM.
        }
    }

    private void expectTable() {
        level.inFrom = true;
        level.tableIsNext = true;
    }

    private void leaveFrom() {
        level.inFrom = false;
        level.tableIsNext = false;
    }
}
