package io.binlogrelay.server.sql;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.sql.Router.Route;
import io.binlogrelay.server.sql.eval.Value;
import io.binlogrelay.server.sql.show.SessionResults;
import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.Dialect;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.ForwardGuard;
import io.binlogrelay.server.sql.syntax.Parser;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Takes one connection's commands from bytes to outcomes. */
final class RelaySession implements SqlSession {
    private static final int MAX_LOCAL_STATEMENTS = 32;
    private static final int MAX_STATEMENTS = 100_000;
    /** Longer commands are parsed and run on the sql threads, not on the event loop. */
    private static final int MAX_INLINE_BYTES = 4 * 1024;

    private static final String GTID_MODE = "gtid_mode";

    private final GlobalVariables globals;
    private final LocalStatements local;
    private final SourceBackedStatements sourceBacked;
    private final InstantSource clock;
    private final Executor blocking;
    private final SessionState state;
    private final StatementAudit audit;
    private final LocalSetCommands localSets = new LocalSetCommands();
    private boolean multiStatements;
    private boolean sourceOpen;
    private boolean sourceAnsweredLast;

    RelaySession(
            Caller caller,
            GlobalVariables globals,
            LocalStatements local,
            SourceBackedStatements sourceBacked,
            InstantSource clock,
            Executor blocking) {
        this.globals = globals;
        this.local = local;
        this.sourceBacked = sourceBacked;
        this.clock = clock;
        this.blocking = blocking;
        this.audit = new StatementAudit(caller.audit());
        this.multiStatements = caller.multiStatements();
        this.state = new SessionState(
                caller.connectionId(),
                caller.account(),
                caller.address().getHostString(),
                Map.of("Ssl_version", caller.tlsVersion(), "Ssl_cipher", caller.tlsCipher()),
                caller.database());
    }

    @Override
    public CompletionStage<Outcome> execute(byte[] sql) {
        state.beginCommand();
        return guarded(sql, () -> {
            Scope scope = scope();
            List<Statement> statements = parse(sql, scope, multiStatements);
            CompletableFuture<Void> known = gtidModeKnown(statements, scope);
            return known.isDone() && !known.isCompletedExceptionally()
                    ? run(sql, statements, scope)
                    : known.thenComposeAsync(ready -> run(sql, statements, scope()), blocking);
        });
    }

    private CompletableFuture<Outcome> run(byte[] sql, List<Statement> statements, Scope scope) {
        return state.account().passThrough() ? route(sql, statements, scope) : runLocally(sql, statements, scope);
    }

    /**
     * Waits, if need be, until the saved gtid_mode is current. MySQL rotates its binlog when the mode changes, and the
     * relay reads the new value a moment after it sees the rotation. A replica that is switched to auto-position in
     * that moment would stop for good if it were told the old value.
     */
    private CompletableFuture<Void> gtidModeKnown(List<Statement> statements, Scope scope) {
        String mode = scope.shown(GTID_MODE, true);
        boolean doubtful = mode != null
                && !mode.equals("ON")
                && statements.stream().anyMatch(statement -> readsGtidMode(statement, scope));
        return doubtful ? globals.upToDate() : completedFuture(null);
    }

    private static boolean readsGtidMode(Statement statement, Scope scope) {
        if (statement instanceof Statement.Select select) {
            return select.items().stream()
                    .anyMatch(item -> item.expression()
                            .anyPart(part -> part instanceof Expression.SystemVariable variable
                                    && variable.name().equals(GTID_MODE)));
        }
        return statement instanceof Statement.ShowVariables show && SessionResults.lists(show, GTID_MODE, scope);
    }

    @Override
    public CompletionStage<Outcome> prepare(byte[] sql) {
        return guarded(sql, () -> {
            // On this error, drivers that can do so send the statement as text instead.
            String refusal = "The relay answers this statement itself, and only as text, not prepared";
            if (!state.account().passThrough()) {
                refusal = "A relay prepares no statements. " + LocalStatements.passThroughAdvice(state);
            } else {
                Scope scope = scope();
                Statement statement = parse(sql, scope, false).get(0);
                Route route = new Router(globals, scope, true).route(statement);
                if (route == Route.SOURCE) {
                    guard(sql, false);
                    return completedFuture(forward(List.of()));
                }
            }
            throw SqlException.general(1295, refusal);
        });
    }

    @Override
    public void cancel() {
        state.killed().complete(null);
    }

    @Override
    public Outcome use(String database) {
        Statement use = new Statement.Use(database);
        return state.account().passThrough()
                ? forward(List.of(use))
                : Outcome.Local.of(local.run(use, scope()).join());
    }

    private CompletionStage<Outcome> guarded(byte[] sql, Supplier<CompletableFuture<Outcome>> work) {
        try {
            CompletableFuture<Outcome> outcome = sql.length <= MAX_INLINE_BYTES
                    ? work.get()
                    : CompletableFuture.supplyAsync(work, blocking).thenCompose(stage -> stage);
            return outcome.exceptionally(failure -> failed(sql, failure));
        } catch (RuntimeException e) {
            return completedFuture(failed(sql, e));
        }
    }

    private Outcome failed(byte[] sql, Throwable failure) {
        sourceAnsweredLast = false;
        Reply reply = LocalStatements.failed(failure, state);
        audit.failed(sql, reply);
        return Outcome.Local.of(reply);
    }

    private Dialect dialect(Scope scope) {
        return Dialect.of(scope.setting("sql_mode"), globals.versionNumber());
    }

    private List<Statement> parse(byte[] sql, Scope scope, boolean several) {
        List<Statement> statements = Parser.parse(sql, dialect(scope), MAX_STATEMENTS + 1);
        if (statements.size() > MAX_STATEMENTS) {
            throw SqlException.overLimit("statements in one command", MAX_STATEMENTS);
        }
        if (sql.length == 0) {
            throw new SqlException(1065, "42000", "Query was empty");
        }
        if (statements.isEmpty()) {
            return List.of(new Statement.Nothing());
        }
        if (statements.size() > 1 && !several) {
            // The body of a stored program has semicolons, yet is one statement; the source will judge.
            if (statements.get(0) instanceof Statement.Foreign) {
                return statements.subList(0, 1);
            }
            throw SqlException.syntax("there is more than one statement, and multi-statements are off");
        }
        return statements;
    }

    private CompletableFuture<Outcome> runLocally(byte[] sql, List<Statement> statements, Scope scope) {
        if (statements.size() > MAX_LOCAL_STATEMENTS) {
            throw SqlException.overLimit("statements in one command", MAX_LOCAL_STATEMENTS);
        }
        sourceAnsweredLast = false;
        return local.runAll(
                        statements,
                        scope,
                        (index, reply) -> audit.answered(statements.get(index), index == 0 ? sql : null, reply, scope))
                .thenApply(Outcome.Local::new);
    }

    /** All statements of a command go to the relay or all to the source: only the client's own bytes are forwarded. */
    private CompletableFuture<Outcome> route(byte[] sql, List<Statement> statements, Scope scope) {
        Statement first = statements.get(0);
        boolean single = statements.size() == 1;
        if (single && first instanceof Statement.ShowWarnings && !sourceAnsweredLast) {
            return runLocally(sql, statements, scope);
        }
        Router router = new Router(globals, scope, sourceOpen);
        Set<Route> routes = statements.stream().map(router::route).collect(Collectors.toSet());
        if (single && routes.contains(Route.RELAY_ASKING)) {
            sourceAnsweredLast = false;
            state.setDiagnostics(List.of());
            return completedFuture(sourceBacked.ask(first, scope, sourceOpen));
        }
        if (routes.equals(Set.of(Route.RELAY))) {
            return runLocally(sql, statements, scope);
        }
        boolean sets = statements.stream().anyMatch(Statement.SetVariables.class::isInstance);
        if (!routes.contains(Route.SOURCE) && !routes.contains(Route.RELAY_ASKING)) {
            if (!sets) {
                return runLocally(sql, statements, scope);
            }
            if (single && first instanceof Statement.SetVariables set && localSets.hasRoomFor(sql)) {
                return runAndKeep(sql, set, scope);
            }
        }
        if (routes.contains(Route.RELAY) || routes.contains(Route.RELAY_ASKING)) {
            throw SqlException.unsupported("This command mixes statements that the relay answers with statements for"
                    + " the source; send them one at a time");
        }
        guard(sql, multiStatements);
        return completedFuture(forward(statements));
    }

    private void guard(byte[] sql, boolean several) {
        ForwardGuard.check(
                sql, several, globals::isSetOnlyHere, local.accessOf(state).covers(Access.EVERYTHING));
    }

    private CompletableFuture<Outcome> runAndKeep(byte[] sql, Statement.SetVariables set, Scope scope) {
        guard(sql, multiStatements); // It may reach the source later.
        sourceAnsweredLast = false;
        return local.run(set, scope).thenApply(reply -> {
            if (reply instanceof Reply.Ok) {
                localSets.add(sql, set);
            }
            return Outcome.Local.of(reply);
        });
    }

    private Outcome forward(List<Statement> statements) {
        sourceAnsweredLast = true;
        List<Statement> changes = statements.stream()
                .filter(each -> each instanceof Statement.SetVariables || each instanceof Statement.Use)
                .toList();
        return new Outcome.Forward(() -> {
            Scope scope = scope();
            changes.forEach(statement -> follow(statement, scope));
        });
    }

    /** Repeats locally a SET or USE that the source has run, since a later dump on this connection reads that state. */
    private void follow(Statement statement, Scope scope) {
        if (statement instanceof Statement.SetVariables set) {
            scope.follow(set.assignments());
        } else {
            local.run(statement, scope);
        }
    }

    private Scope scope() {
        return new Scope(globals, state, clock.instant());
    }

    @Override
    public List<byte[]> sourceOpened() {
        sourceOpen = true;
        return localSets.drain();
    }

    @Override
    public void reset() {
        state.reset();
        localSets.drain();
        sourceOpen = false;
        sourceAnsweredLast = false;
    }

    @Override
    public void allowMultiStatements(boolean allowed) {
        multiStatements = allowed;
    }

    @Override
    public String statistics() {
        return local.statistics();
    }

    @Override
    public @Nullable String userVariable(String name) {
        return state.userVariables().getOrDefault(name, Value.NULL).text();
    }

    @Override
    public Duration netWriteTimeout() {
        String own = state.sessionVariables().get("net_write_timeout");
        return own == null ? globals.netWriteTimeout() : Duration.ofSeconds(Long.parseLong(own));
    }

    @Override
    public Duration waitTimeout() {
        return Duration.ofSeconds(
                Value.of(scope().setting("wait_timeout")).number().longValue());
    }

    @Override
    public @Nullable String database() {
        return state.database();
    }

    @Override
    public long heapBytes() {
        return state.variablesHeapBytes() + localSets.sizeBytes();
    }

    @Override
    public int status() {
        Scope scope = scope();
        return (scope.setting("autocommit").equals("ON") ? ServerStatus.AUTOCOMMIT : 0)
                | (dialect(scope).quoting() == Dialect.Quoting.NO_BACKSLASH_ESCAPES
                        ? ServerStatus.NO_BACKSLASH_ESCAPES
                        : 0);
    }
}
