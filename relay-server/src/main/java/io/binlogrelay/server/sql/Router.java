package io.binlogrelay.server.sql;

import io.binlogrelay.server.sql.eval.Evaluator;
import io.binlogrelay.server.sql.show.SessionResults;
import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.Expression.Call;
import io.binlogrelay.server.sql.syntax.Expression.SystemVariable;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.sql.syntax.Statement.Assignment;
import io.binlogrelay.server.sql.syntax.Statement.Target;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/**
 * Decides who answers one statement of a pass_through account.
 *
 * <p>The head of the log (gtid_executed, SHOW BINARY LOG STATUS) comes from the source. A CDC tool pairs it with a
 * snapshot of the source's tables, and with a lagging relay's position it would replay old changes over newer data. The
 * oldest end of the log (gtid_purged, SHOW BINARY LOGS) and the server's ids come from the relay, since it is the relay
 * that the client will dump from.
 */
final class Router {
    enum Route {
        /** Only the relay. */
        RELAY,
        /** The relay, with values that it first asks the source for. */
        RELAY_ASKING,
        /** The relay can, which spares the source a connection; the source can too. */
        EITHER,
        SOURCE
    }

    private final GlobalVariables globals;
    private final Scope scope;
    private final boolean sourceOpen;

    Router(GlobalVariables globals, Scope scope, boolean sourceOpen) {
        this.globals = globals;
        this.scope = scope;
        this.sourceOpen = sourceOpen;
    }

    Route route(Statement statement) {
        if (statement instanceof Statement.Select select) {
            return select.fromEmptyTable() ? stateful() : select(select);
        }
        if (statement instanceof Statement.SetVariables set) {
            return set(set.assignments());
        }
        if (statement instanceof Statement.ShowVariables show) {
            // Unfiltered SHOW VARIABLES does not count as asking for the head. Monitors and restarting CDC tools send
            // it, and none of them takes a snapshot's position from it.
            boolean wantsHead =
                    show.filter() != null && SessionResults.lists(show, GlobalVariables.GTID_EXECUTED, scope);
            return sourceOpen || wantsHead ? Route.RELAY_ASKING : Route.RELAY;
        }
        if (statement instanceof Statement.ShowBinaryLogStatus) {
            return Route.RELAY_ASKING;
        }
        if (statement instanceof Statement.Nothing
                || statement instanceof Statement.EndTransaction
                || statement instanceof Statement.ShowWarnings) {
            return stateful();
        }
        boolean sources = statement instanceof Statement.Foreign
                || statement instanceof Statement.Use
                || statement instanceof Statement.SetNextTransaction
                || statement instanceof Statement.ShowEngines
                || statement instanceof Statement.ShowGrants;
        return sources ? Route.SOURCE : Route.RELAY;
    }

    private Route select(Statement.Select select) {
        List<Expression> items =
                select.items().stream().map(Statement.Item::expression).toList();
        if (!canEvaluate(items)) {
            return any(items, Router::isIdentity) ? Route.RELAY : Route.SOURCE;
        }
        if (any(items, Router::isHead)) {
            return Route.RELAY_ASKING;
        }
        if (any(items, Router::isIdentity)) {
            return Route.RELAY;
        }
        if (!select.items().stream().allMatch(item -> SourceEquivalence.isExact(item, scope))) {
            return Route.SOURCE;
        }
        return any(items, this::isOwn) ? Route.RELAY : stateful();
    }

    private Route set(List<Assignment> assignments) {
        List<Expression> values = assignments.stream()
                .map(Assignment::value)
                .filter(Objects::nonNull)
                .toList();
        boolean local = canEvaluate(values) && !any(values, Router::isHead);
        for (Assignment assignment : assignments) {
            String name = assignment.name();
            local &= SourceEquivalence.isRepeatable(assignment);
            if (assignment.target() == Target.GLOBAL) {
                if (globals.isSetOnlyHere(name)) {
                    return Route.RELAY; // The relay answers this with an error.
                }
                local = false;
            } else if (assignment.target() == Target.SESSION) {
                local &= scope.isSettable(name);
            }
        }
        if (any(values, Router::isIdentity)) {
            throw SqlException.unsupported("With pass_through, a SET also runs on the source, where the relay's ids and"
                    + " gtid_purged have other values; read them with SELECT");
        }
        return local ? stateful() : Route.SOURCE;
    }

    /** For a statement that depends on session state. Once a source session is open, only that has the whole state. */
    private Route stateful() {
        return sourceOpen ? Route.SOURCE : Route.EITHER;
    }

    private boolean canEvaluate(List<Expression> expressions) {
        return expressions.stream().allMatch(expression -> Evaluator.canEvaluate(expression, scope));
    }

    private boolean isOwn(Expression part) {
        return (part instanceof SystemVariable variable && globals.isOwn(variable.name()))
                || (part instanceof Call call && call.name().equals("version"));
    }

    private static boolean isIdentity(Expression part) {
        return (part instanceof SystemVariable variable && GlobalVariables.isIdentity(variable.name()))
                || (part instanceof Call call && call.name().equals("connection_id"));
    }

    private static boolean isHead(Expression part) {
        return part instanceof SystemVariable variable && variable.name().equals(GlobalVariables.GTID_EXECUTED);
    }

    private static boolean any(List<Expression> expressions, Predicate<Expression> test) {
        return expressions.stream().anyMatch(expression -> expression.anyPart(test));
    }
}
