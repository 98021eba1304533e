package io.binlogrelay.server.sql.syntax;

import io.binlogrelay.server.sql.syntax.Statement.Item;
import io.binlogrelay.server.sql.syntax.Tokenizer.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/** Turns a command's text into statements. It never fails: what it cannot read is a statement that says why. */
public final class Parser {
    private static final int MAX_LABEL_CHARS = 255;
    /** Monitoring agents read these by default. They describe InnoDB, which a relay does not have. */
    private static final Set<String> EMPTY_TABLES =
            Set.of("information_schema.innodb_cmp", "information_schema.innodb_cmpmem");

    private static final List<String> AFTER_SELECT_LIST = List.of("FROM", "LIMIT", "INTO", "WHERE", "UNION", "FOR");

    private final TokenReader in;
    private final ExpressionParser expressions;

    private Parser(TokenReader in) {
        this.in = in;
        this.expressions = new ExpressionParser(in);
    }

    /** The statements in order, but no more than {@code maxStatements}. Empty ones are left out. */
    public static List<Statement> parse(byte[] sql, Dialect dialect, int maxStatements) {
        List<Statement> statements = new ArrayList<>(1);
        Tokenizer tokens = new Tokenizer(sql, 0, dialect);
        while (tokens.kind() != Kind.END && statements.size() < maxStatements) {
            if (!tokens.atStatementEnd()) {
                statements.add(new Parser(new TokenReader(tokens)).wholeStatement());
            }
            while (!tokens.atStatementEnd()) {
                tokens.advance();
            }
            tokens.advance();
        }
        return statements;
    }

    private Statement wholeStatement() {
        try {
            Statement statement = statement();
            if (!(statement instanceof Statement.Foreign)) {
                in.expectEnd();
            }
            return statement;
        } catch (SqlException e) {
            return in.claimed() ? new Statement.Invalid(e.error()) : new Statement.Foreign(e.error(), false);
        }
    }

    private Statement statement() {
        if (in.accept("SELECT")) {
            return select();
        }
        if (in.accept("SET")) {
            return in.at("PASSWORD") ? aboutAccounts() : new SetParser(in, expressions).statement();
        }
        if (in.accept("SHOW")) {
            return new ShowParser(in, expressions).statement();
        }
        if (in.accept("USE")) {
            return new Statement.Use(in.name());
        }
        if (in.accept("COMMIT", "ROLLBACK")) {
            in.accept("WORK");
            return new Statement.EndTransaction();
        }
        if (in.accept("GRANT", "REVOKE")) {
            return aboutAccounts();
        }
        if (in.accept("CREATE", "ALTER", "DROP", "RENAME", "FLUSH")) {
            if (in.accept("USER", "ROLE", "PRIVILEGES")) {
                return aboutAccounts();
            }
            throw ControlParser.unknown();
        }
        return new ControlParser(in, expressions).statement();
    }

    /** Whoever sends this to a relay means the relay's accounts, and pass-through would change the primary's. */
    private static Statement aboutAccounts() {
        String advice =
                "A relay's accounts, passwords and rights are under [[accounts]] in its config file. Edit that, and run"
                        + " RELOAD CONFIG or binlog-relay reload. To change an account of the source, connect to the source";
        return new Statement.Foreign(SqlException.unsupported(advice).error(), true);
    }

    private Statement select() {
        in.accept("SQL_NO_CACHE");
        List<Item> items = new ArrayList<>();
        do {
            items.add(item());
        } while (in.accept(","));
        boolean fromTable = in.accept("FROM") && !in.accept("DUAL");
        if (fromTable) {
            String schema = in.lowerCaseName();
            if (!in.accept(".") || !EMPTY_TABLES.contains(schema + "." + in.lowerCaseName())) {
                throw SqlException.unsupported("A relay has no tables");
            }
        }
        return new Statement.Select(List.copyOf(items), fromTable, in.limit());
    }

    private Item item() {
        int start = in.offset();
        Expression expression = expressions.expression();
        String label = in.typedSince(start);
        if (expression instanceof Expression.Literal literal && literal.text() != null && !literal.number()) {
            label = literal.text();
        }
        boolean bareAlias = in.at(Kind.QUOTED_NAME)
                || in.at(Kind.STRING)
                || (in.at(Kind.WORD) && AFTER_SELECT_LIST.stream().noneMatch(in::at));
        if (in.accept("AS") || bareAlias) {
            label = in.nameOrString();
        }
        return new Item(expression, label.substring(0, Math.min(label.length(), MAX_LABEL_CHARS)));
    }
}
