package io.binlogrelay.server.sql;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.sql.admin.AdminStatements;
import io.binlogrelay.server.sql.show.SearchStatements;
import io.binlogrelay.server.sql.show.SessionResults;
import io.binlogrelay.server.sql.show.ShowStatements;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.threads.DiskJob;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BiConsumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs the statements that the relay answers itself. Thread-safe; all session state is in the scope. */
final class LocalStatements {
    private static final Logger LOG = LoggerFactory.getLogger(LocalStatements.class);

    private final ShowStatements show;
    private final SearchStatements searches;
    private final AdminStatements admin;
    private final Executor blocking;

    LocalStatements(ShowStatements show, SearchStatements searches, AdminStatements admin, Executor blocking) {
        this.show = show;
        this.searches = searches;
        this.admin = admin;
        this.blocking = blocking;
    }

    Access accessOf(SessionState session) {
        return show.accessOf(session);
    }

    String statistics() {
        return show.statistics();
    }

    /**
     * Runs them in turn, up to the first error, which is the last reply. Never fails.
     *
     * @param afterEach gets a statement's index and its reply, before the next one can change the session
     */
    CompletableFuture<List<Reply>> runAll(
            List<Statement> statements, Scope scope, BiConsumer<Integer, Reply> afterEach) {
        CompletableFuture<List<Reply>> done = completedFuture(new ArrayList<>());
        for (Statement statement : statements) {
            done = done.thenCompose(replies -> {
                if (!replies.isEmpty() && replies.get(replies.size() - 1) instanceof Reply.Failed) {
                    return completedFuture(replies);
                }
                return run(statement, scope).thenApply(reply -> {
                    afterEach.accept(replies.size(), reply);
                    replies.add(reply);
                    return replies;
                });
            });
        }
        return done;
    }

    /** Never fails. Complete on return, unless the statement waits for the disk or the syncer. */
    CompletableFuture<Reply> run(Statement statement, Scope scope) {
        if (!(statement instanceof Statement.ShowWarnings)) {
            scope.session().setDiagnostics(List.of());
        }
        try {
            return start(statement, scope).exceptionally(failure -> failed(failure, scope.session()));
        } catch (RuntimeException e) {
            return completedFuture(failed(e, scope.session()));
        }
    }

    /** The reply for a failure, which SHOW WARNINGS will then show too. */
    static Reply failed(Throwable failure, SessionState session) {
        Throwable cause = Completions.cause(failure);
        ServerError error;
        if (cause instanceof SqlException refusal) {
            error = refusal.error();
        } else if (cause instanceof RejectedExecutionException) {
            error = ServerError.general(1105, "The relay is busy or shutting down; try again");
        } else {
            LOG.error("A statement of connection {} failed unexpectedly", session.connectionId(), cause);
            error = ServerError.general(1815, "Internal error; the relay's log has the details");
        }
        session.setDiagnostics(List.of(new SessionState.Diagnostic("Error", error.code(), error.message())));
        return new Reply.Failed(error);
    }

    private CompletableFuture<Reply> start(Statement statement, Scope scope) {
        if (statement instanceof Statement.Admin command) {
            return admin.run(command, scope, blocking);
        }
        if (statement instanceof Statement.ShowBinlogEvents events) {
            return DiskJob.submit(blocking, () -> show.binlogEvents(events, scope.session()));
        }
        if (statement instanceof Statement.ShowSearch search) {
            return searches.run(search, scope);
        }
        return completedFuture(answer(statement, scope));
    }

    private Reply answer(Statement statement, Scope scope) {
        if (statement instanceof Statement.Select select) {
            return SessionResults.select(select, scope);
        }
        if (statement instanceof Statement.SetVariables set) {
            scope.assign(set.assignments());
            return Reply.OK;
        }
        if (statement instanceof Statement.Use use) {
            scope.session().use(use.database());
            return Reply.OK;
        }
        if (statement instanceof Statement.Nothing
                || statement instanceof Statement.EndTransaction
                || statement instanceof Statement.SetNextTransaction) {
            return Reply.OK;
        }
        if (statement instanceof Statement.Kill kill) {
            return admin.kill(kill, scope);
        }
        if (statement instanceof Statement.Invalid invalid) {
            throw new SqlException(
                    invalid.error().code(),
                    invalid.error().sqlState(),
                    invalid.error().message());
        }
        if (statement instanceof Statement.Foreign foreign) {
            throw new SqlException(
                    foreign.reason().code(),
                    foreign.reason().sqlState(),
                    foreign.reason().message()
                            + (foreign.hasAdvice() ? "" : ". " + passThroughAdvice(scope.session())));
        }
        return show.answer(statement, scope);
    }

    static String passThroughAdvice(SessionState session) {
        return "To run other SQL on the source, set pass_through = true for account '" + session.user()
                + "' in the relay's config file";
    }
}
