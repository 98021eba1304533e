package io.binlogrelay.server.sql.syntax;

import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** A scalar expression. Names are in lower case. */
public sealed interface Expression {
    record Literal(@Nullable String text, boolean number) implements Expression {
        public static Literal string(String text) {
            return new Literal(text, false);
        }
    }

    record SystemVariable(String name, boolean global) implements Expression {}

    record UserVariable(String name) implements Expression {}

    record Column(String name) implements Expression {}

    /** A function, or an operator under its symbol or keyword. */
    record Call(String name, List<Expression> arguments) implements Expression {}

    /** Whether this expression or any part of it passes the test. */
    default boolean anyPart(Predicate<Expression> test) {
        if (test.test(this)) {
            return true;
        }
        if (this instanceof Call call) {
            for (Expression argument : call.arguments()) {
                if (argument.anyPart(test)) {
                    return true;
                }
            }
        }
        return false;
    }
}
