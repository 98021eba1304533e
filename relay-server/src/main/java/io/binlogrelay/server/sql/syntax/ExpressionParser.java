package io.binlogrelay.server.sql.syntax;

import io.binlogrelay.server.sql.syntax.Expression.Call;
import io.binlogrelay.server.sql.syntax.Expression.Literal;
import io.binlogrelay.server.sql.syntax.Tokenizer.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Expressions, by recursive descent: one method per level of precedence, loosest first. */
final class ExpressionParser {
    private static final int MAX_NESTING = 32;
    /** Bounds the depth of a chain such as 1+1+1, which nests without brackets. */
    private static final int MAX_CALLS = 256;

    private static final List<String> COMPARISONS = List.of("=", "<>", "!=", "<", "<=", ">", ">=");
    private static final Set<String> CALLED_WITHOUT_BRACKETS =
            Set.of("current_user", "current_timestamp", "utc_timestamp", "current_date");

    private final TokenReader in;
    private int nesting;
    private int calls;

    ExpressionParser(TokenReader in) {
        this.in = in;
    }

    Expression expression() {
        return nested(() -> {
            Expression left = conjunction();
            while (in.accept("OR")) {
                left = call("or", left, conjunction());
            }
            return left;
        });
    }

    /** What follows two at signs. PERSIST counts as global. */
    Expression.SystemVariable systemVariable() {
        String first = in.lowerCaseName();
        if (!in.accept(".")) {
            return new Expression.SystemVariable(first, false);
        }
        String second = in.lowerCaseName();
        return switch (first) {
            case "global", "persist", "persist_only" -> new Expression.SystemVariable(second, true);
            case "session", "local" -> new Expression.SystemVariable(second, false);
            default -> new Expression.SystemVariable(first + "." + second, false);
        };
    }

    private Expression conjunction() {
        Expression left = negation();
        while (in.accept("AND")) {
            left = call("and", left, negation());
        }
        return left;
    }

    private Expression negation() {
        return in.accept("NOT") ? call("not", nested(this::negation)) : comparison();
    }

    private Expression comparison() {
        Expression left = sum();
        for (String operator : COMPARISONS) {
            if (in.accept(operator)) {
                return call(operator, left, sum());
            }
        }
        boolean is = in.accept("IS");
        boolean negated = in.accept("NOT");
        Expression test;
        if (is) {
            in.expect("NULL");
            test = call("isnull", left);
        } else if (in.accept("LIKE")) {
            test = call("like", left, sum());
        } else if (in.accept("IN")) {
            in.expect("(");
            List<Expression> arguments = new ArrayList<>(List.of(left));
            test = call("in", argumentsToBracket(arguments));
        } else if (negated) {
            throw in.expected("LIKE or IN");
        } else {
            return left;
        }
        return negated ? call("not", test) : test;
    }

    private Expression sum() {
        Expression left = product();
        while (true) {
            boolean plus = in.accept("+");
            if (!plus && !in.accept("-")) {
                return left;
            }
            if (in.accept("INTERVAL")) {
                left = call(plus ? "date_add" : "date_sub", interval(new ArrayList<>(List.of(left))));
            } else {
                left = call(plus ? "+" : "-", left, product());
            }
        }
    }

    private Expression product() {
        Expression left = operand();
        while (in.accept("*")) {
            left = call("*", left, operand());
        }
        return left;
    }

    private Expression operand() {
        if (in.accept("-")) {
            return call("-", new Literal("0", true), nested(this::operand));
        }
        if (in.accept("(")) {
            Expression inner = expression();
            in.expect(")");
            return inner;
        }
        if (in.accept("@@")) {
            return systemVariable();
        }
        if (in.at(Kind.NUMBER)) {
            return new Literal(in.take(Kind.NUMBER, "a number"), true);
        }
        if (in.at(Kind.STRING)) {
            StringBuilder text = new StringBuilder();
            while (in.at(Kind.STRING)) {
                text.append(in.string());
            }
            return Literal.string(text.toString());
        }
        String variable = in.userVariable();
        return variable != null ? new Expression.UserVariable(variable) : named();
    }

    private Expression named() {
        if (in.at(Kind.QUOTED_NAME)) {
            return new Expression.Column(in.lowerCaseName());
        }
        String name = in.take(Kind.WORD, "an expression").toLowerCase(Locale.ROOT);
        if (in.accept("(")) {
            return call(name, in.accept(")") ? List.of() : argumentsToBracket(new ArrayList<>()));
        }
        return switch (name) {
            case "null" -> new Literal(null, false);
            case "true" -> new Literal("1", true);
            case "false" -> new Literal("0", true);
            default -> CALLED_WITHOUT_BRACKETS.contains(name) ? call(name) : new Expression.Column(name);
        };
    }

    private List<Expression> argumentsToBracket(List<Expression> arguments) {
        do {
            if (in.accept("INTERVAL")) {
                interval(arguments);
            } else {
                arguments.add(expression());
            }
        } while (in.accept(","));
        in.expect(")");
        return arguments;
    }

    /** An interval is two arguments: the amount and the unit. */
    private List<Expression> interval(List<Expression> arguments) {
        arguments.add(expression());
        if (Stream.of("SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR")
                .noneMatch(in::at)) {
            throw in.expected("a unit from SECOND to YEAR");
        }
        arguments.add(Literal.string(in.lowerCaseName()));
        return arguments;
    }

    private Expression nested(Supplier<Expression> inner) {
        if (++nesting > MAX_NESTING) {
            throw SqlException.overLimit("nesting", MAX_NESTING);
        }
        Expression expression = inner.get();
        nesting--;
        return expression;
    }

    private Call call(String name, Expression... arguments) {
        return call(name, List.of(arguments));
    }

    private Call call(String name, List<Expression> arguments) {
        if (++calls > MAX_CALLS) {
            throw SqlException.overLimit("operators and functions", MAX_CALLS);
        }
        return new Call(name, List.copyOf(arguments));
    }
}
