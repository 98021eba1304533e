package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.sql.eval.Evaluator;
import io.binlogrelay.server.sql.eval.Value;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.state.SessionState.Diagnostic;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.sql.syntax.Statement.Item;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Results that come from the session and its variables alone. */
public final class SessionResults {
    private SessionResults() {}

    public static Reply select(Statement.Select select, Scope scope) {
        Table table = new Table();
        if (select.fromEmptyTable()) {
            select.items().forEach(item -> table.text(item.label()));
            return table.reply();
        }
        List<@Nullable String> cells = new ArrayList<>();
        for (Item item : select.items()) {
            Value value = scope.evaluator().evaluate(item.expression());
            table.add(value.type(), item.label());
            cells.add(value.text());
        }
        return table.row(cells.toArray()).reply(select.limit());
    }

    public static Reply variables(Statement.ShowVariables show, Scope scope) {
        return namesAndValues(scope.variableNames(), name -> scope.shown(name, show.global()), show.filter(), scope);
    }

    /** Whether the statement's result has a row for this variable. */
    public static boolean lists(Statement.ShowVariables show, String variable, Scope scope) {
        return passes(variable, name -> scope.shown(name, show.global()), show.filter(), scope);
    }

    public static Reply warnings(Statement.ShowWarnings show, SessionState session) {
        Table table = new Table().text("Level").number("Code").text("Message");
        for (Diagnostic diagnostic : session.diagnostics()) {
            if (!show.errorsOnly() || diagnostic.level().equals("Error")) {
                table.row(diagnostic.level(), diagnostic.code(), diagnostic.message());
            }
        }
        return table.reply(show.limit());
    }

    /** The MySQL privileges that come closest to what the account may do on the relay. */
    public static Reply grants(
            Statement.ShowGrants show, SessionState session, List<Account> accounts, AccessByUser access) {
        String user = Objects.requireNonNullElse(show.user(), session.user());
        Account account = session.account();
        if (!user.equals(session.user())) {
            if (!account.admin()) {
                throw new SqlException(1044, "42000", "Access denied; only an admin may see other accounts' grants");
            }
            account = accounts.stream()
                    .filter(candidate -> candidate.login().user().equals(user))
                    .findFirst()
                    .orElseThrow(() -> new SqlException(
                            1141, "42000", "There is no such grant defined for user " + SqlException.quote(user)));
        }
        String privileges = (account.admin() ? "PROCESS, SUPER, " : "")
                + (access.current(user, account.access()).dump() ? "REPLICATION SLAVE, " : "") + "REPLICATION CLIENT";
        return new Table()
                .text("Grants for " + user + "@%")
                .row("GRANT " + privileges + " ON *.* TO `" + user.replace("`", "``") + "`@`%`")
                .reply();
    }

    /** Values are fetched only as needed: a GTID set is long, and mostly filtered out by name. */
    static Reply namesAndValues(
            Collection<String> names,
            Function<String, @Nullable String> values,
            @Nullable Expression filter,
            Scope scope) {
        Table table = new Table().text("Variable_name", "Value");
        for (String name : names) {
            if (passes(name, values, filter, scope)) {
                table.row(name, values.apply(name));
            }
        }
        return table.reply();
    }

    private static boolean passes(
            String name, Function<String, @Nullable String> values, @Nullable Expression filter, Scope scope) {
        Evaluator.Row row = column -> switch (column) {
            case "variable_name" -> Value.of(name);
            case "value" -> Value.of(values.apply(name));
            default -> null;
        };
        return filter == null || scope.evaluator().evaluate(filter, row).isTrue();
    }
}
