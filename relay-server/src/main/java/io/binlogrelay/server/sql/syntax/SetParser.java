package io.binlogrelay.server.sql.syntax;

import io.binlogrelay.server.sql.syntax.Expression.Literal;
import io.binlogrelay.server.sql.syntax.Statement.Assignment;
import io.binlogrelay.server.sql.syntax.Statement.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What follows SET. */
final class SetParser {
    private final TokenReader in;
    private final ExpressionParser expressions;
    private final List<Assignment> assignments = new ArrayList<>();
    /** As in MySQL, GLOBAL or SESSION also holds for the later assignments of the list. */
    private Target scope = Target.SESSION;

    SetParser(TokenReader in, ExpressionParser expressions) {
        this.in = in;
        this.expressions = expressions;
    }

    Statement statement() {
        boolean scoped = readScope();
        if (in.accept("TRANSACTION")) {
            do {
                transactionOption();
            } while (in.accept(","));
            if (!scoped) {
                return new Statement.SetNextTransaction();
            }
        } else {
            assignment();
            while (in.accept(",")) {
                readScope();
                assignment();
            }
        }
        return new Statement.SetVariables(List.copyOf(assignments));
    }

    private boolean readScope() {
        if (in.accept("GLOBAL", "PERSIST", "PERSIST_ONLY")) {
            scope = Target.GLOBAL;
        } else if (in.accept("SESSION", "LOCAL")) {
            scope = Target.SESSION;
        } else {
            return false;
        }
        return true;
    }

    private void assignment() {
        String userVariable = in.userVariable();
        if (userVariable != null) {
            expectEquals();
            assignments.add(new Assignment(Target.USER, userVariable, expressions.expression()));
        } else if (in.accept("NAMES")) {
            names();
        } else if (in.accept("CHARSET") || acceptCharacterSet()) {
            Expression charset = charset();
            addSession("character_set_client", charset);
            addSession("character_set_results", charset);
        } else if (in.accept("@@")) {
            Expression.SystemVariable variable = expressions.systemVariable();
            system(variable.global() ? Target.GLOBAL : Target.SESSION, variable.name());
        } else {
            system(scope, in.lowerCaseName());
        }
    }

    private void system(Target target, String name) {
        expectEquals();
        Expression value = null;
        if (!in.accept("DEFAULT")) {
            int start = in.offset();
            value = expressions.expression();
            if (value instanceof Expression.Column) {
                value = Literal.string(in.typedSince(start).replace("`", "")); // A bare word, such as ON.
            }
        }
        assignments.add(new Assignment(target, name, value));
    }

    private void names() {
        Expression charset = charset();
        addSession("character_set_client", charset);
        addSession("character_set_connection", charset);
        addSession("character_set_results", charset);
        if (in.accept("COLLATE")) {
            addSession("collation_connection", charset());
        }
    }

    private boolean acceptCharacterSet() {
        if (!in.accept("CHARACTER")) {
            return false;
        }
        in.expect("SET");
        return true;
    }

    private @Nullable Expression charset() {
        return in.accept("DEFAULT") ? null : Literal.string(in.nameOrString().toLowerCase(Locale.ROOT));
    }

    private void transactionOption() {
        if (in.accept("READ")) {
            boolean readOnly = in.accept("ONLY");
            if (!readOnly) {
                in.expect("WRITE");
            }
            assignments.add(new Assignment(scope, "transaction_read_only", Literal.string(readOnly ? "ON" : "OFF")));
        } else {
            in.expect("ISOLATION", "LEVEL");
            assignments.add(new Assignment(scope, "transaction_isolation", Literal.string(isolationLevel())));
        }
    }

    private String isolationLevel() {
        if (in.accept("SERIALIZABLE")) {
            return "SERIALIZABLE";
        }
        if (in.accept("REPEATABLE")) {
            in.expect("READ");
            return "REPEATABLE-READ";
        }
        in.expect("READ");
        if (in.accept("UNCOMMITTED")) {
            return "READ-UNCOMMITTED";
        }
        in.expect("COMMITTED");
        return "READ-COMMITTED";
    }

    private void addSession(String name, @Nullable Expression value) {
        assignments.add(new Assignment(Target.SESSION, name, value));
    }

    private void expectEquals() {
        if (!in.accept("=", ":=")) {
            throw in.expected("=");
        }
    }
}
