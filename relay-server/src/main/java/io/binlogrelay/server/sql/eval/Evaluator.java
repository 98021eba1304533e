package io.binlogrelay.server.sql.eval;

import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.Expression.Call;
import io.binlogrelay.server.sql.syntax.Expression.Column;
import io.binlogrelay.server.sql.syntax.Expression.Literal;
import io.binlogrelay.server.sql.syntax.Expression.SystemVariable;
import io.binlogrelay.server.sql.syntax.Expression.UserVariable;
import io.binlogrelay.server.sql.syntax.SqlException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Evaluates the expressions of one command, which share one budget of work and one moment as "now". */
public final class Evaluator {
    private static final int STEPS_PER_NODE = 16;

    /**
     * A variable that stands alone is only copied. At this rate one statement can read gtid_executed and gtid_purged at
     * their largest, as a child relay does.
     */
    private static final int COPIED_CHARS_PER_STEP = 3;

    private final Environment environment;
    private final EvaluationBudget budget = new EvaluationBudget();

    /** The columns of one row, by lower-case name. */
    public interface Row {
        Row NONE = name -> null;

        @Nullable
        Value column(String name);
    }

    public Evaluator(Environment environment) {
        this.environment = environment;
    }

    /** Whether the relay has every variable and function in the expression, and it names no column. */
    public static boolean canEvaluate(Expression expression, Environment environment) {
        return !expression.anyPart(part -> (part instanceof Column column && !opensDollarQuote(column))
                || (part instanceof Call call && !Functions.canRun(call, environment))
                || (part instanceof SystemVariable variable
                        && environment.systemVariable(variable.name(), variable.global()) == null));
    }

    public Value evaluate(Expression expression) {
        if (expression instanceof SystemVariable) {
            Value value = valueOf(expression, Row.NONE);
            budget.spend(STEPS_PER_NODE + value.string().length() / COPIED_CHARS_PER_STEP);
            return value;
        }
        return evaluate(expression, Row.NONE);
    }

    public Value evaluate(Expression expression, Row row) {
        Value value = valueOf(expression, row);
        budget.spend(STEPS_PER_NODE + value.string().length());
        return value;
    }

    private Value valueOf(Expression expression, Row row) {
        if (expression instanceof Literal literal) {
            Value text = Value.of(literal.text());
            return literal.number() ? Value.of(text.number()) : text;
        }
        if (expression instanceof UserVariable variable) {
            return environment.userVariable(variable.name());
        }
        if (expression instanceof SystemVariable variable) {
            Value value = environment.systemVariable(variable.name(), variable.global());
            if (value == null) {
                throw unknownVariable(variable.name());
            }
            return value;
        }
        if (expression instanceof Column column) {
            return columnValue(column, row);
        }
        Call call = (Call) expression;
        List<Value> arguments = new ArrayList<>(call.arguments().size());
        for (Expression argument : call.arguments()) {
            arguments.add(evaluate(argument, row));
        }
        return Functions.run(call.name(), new Functions.Invocation(arguments, environment, budget));
    }

    public static SqlException unknownVariable(String name) {
        return SqlException.general(1193, "Unknown system variable " + SqlException.quote(name));
    }

    private static Value columnValue(Column column, Row row) {
        if (opensDollarQuote(column)) {
            throw SqlException.syntax("a name cannot start with a dollar sign");
        }
        Value value = row.column(column.name());
        if (value == null) {
            throw new SqlException(1054, "42S22", "Unknown column " + SqlException.quote(column.name()));
        }
        return value;
    }

    private static boolean opensDollarQuote(Column column) {
        return column.name().startsWith("$");
    }
}
