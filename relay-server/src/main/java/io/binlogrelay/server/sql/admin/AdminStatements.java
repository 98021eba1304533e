package io.binlogrelay.server.sql.admin;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.sql.eval.Times;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.ConsumerHolds;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.ReloadResult;
import io.binlogrelay.server.status.Reloads;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.threads.DiskJob;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Checks the right to change the relay, does it, and notes in the operator log who did. Thread-safe. */
public final class AdminStatements {
    private static final int ALREADY_RUNNING = 3083;
    private static final int ALREADY_STOPPED = 3084;

    private final Binlogs log;
    private final Sessions sessions;
    private final SyncerControl syncer;
    private final ConsumerHolds holds;
    private final Reloads reloads;
    private final OperatorLog operatorLog;

    public AdminStatements(
            Binlogs log,
            Sessions sessions,
            SyncerControl syncer,
            ConsumerHolds holds,
            Reloads reloads,
            OperatorLog operatorLog) {
        this.log = log;
        this.sessions = sessions;
        this.syncer = syncer;
        this.holds = holds;
        this.reloads = reloads;
        this.operatorLog = operatorLog;
    }

    /** KILL always means one of the relay's connections. On the source the same id would be some other session. */
    public Reply kill(Statement.Kill kill, Scope scope) {
        SessionState session = scope.session();
        BigDecimal id = scope.evaluator().evaluate(kill.connectionId()).number();
        boolean possible = id.scale() == 0 && id.toBigInteger().bitLength() < Long.SIZE;
        SessionStatus target = possible ? sessions.find(id.longValue()) : null;
        if (target == null) {
            throw SqlException.general(1094, "Unknown thread id: " + id);
        }
        if (!session.mayManage(target)) {
            throw SqlException.general(1095, "You are not owner of thread " + id);
        }
        if (!session.user().equals(target.user())) {
            String line = ran(session, "KILL " + (kill.queryOnly() ? "QUERY " : "") + id);
            operatorLog.info(ClientEvent.KILL, line, line);
        }
        sessions.kill(target.connectionId(), kill.queryOnly());
        return Reply.OK;
    }

    /** @param blocking runs PURGE, which waits for the disk */
    public CompletableFuture<Reply> run(Statement.Admin statement, Scope scope, Executor blocking) {
        SessionState session = scope.session();
        if (!session.account().admin()) {
            throw new SqlException(
                    ServerError.PRIVILEGE_MISSING,
                    "42000",
                    "Access denied; this statement needs admin = true for account '" + session.user()
                            + "' in the relay's config file");
        }
        if (statement instanceof Statement.PurgeTo purge) {
            return DiskJob.submit(
                    blocking, () -> new PurgeBinaryLogs(log, sessions, operatorLog, session).to(purge.file()));
        }
        if (statement instanceof Statement.PurgeBefore purge) {
            Instant time = Times.instant(scope.evaluator().evaluate(purge.time()), scope);
            return DiskJob.submit(
                    blocking, () -> new PurgeBinaryLogs(log, sessions, operatorLog, session).before(time));
        }
        return control(statement, session).exceptionally(failure -> {
            throw SqlException.general(1105, Reason.of(failure));
        });
    }

    private CompletableFuture<Reply> control(Statement.Admin statement, SessionState session) {
        SyncerState state = syncer.status().state();
        if (statement instanceof Statement.StopReplica) {
            note(session, "STOP REPLICA");
            return syncer.stop()
                    .thenApply(done -> state == SyncerState.STOPPED ? already(session, ALREADY_STOPPED) : Reply.OK);
        }
        if (statement instanceof Statement.StartReplica) {
            note(session, "START REPLICA");
            boolean running = state != SyncerState.STOPPED && state != SyncerState.HALTED;
            return syncer.start().thenApply(done -> running ? already(session, ALREADY_RUNNING) : Reply.OK);
        }
        if (statement instanceof Statement.ChangeSource change) {
            note(session, "CHANGE REPLICATION SOURCE TO");
            return syncer.changeSource(change.host(), change.port(), change.user(), change.password())
                    .thenApply(done -> Reply.OK);
        }
        if (statement instanceof Statement.ResetReplicaAll) {
            note(session, "RESET REPLICA ALL");
            return syncer.resetSource().thenApply(done -> Reply.OK);
        }
        if (statement instanceof Statement.ReloadConfig) {
            note(session, "RELOAD CONFIG");
            return reloads.reload().thenApply(AdminStatements::reloaded);
        }
        if (statement instanceof Statement.NewGeneration) {
            note(session, "START REPLICA NEW GENERATION");
            return syncer.forceGeneration().thenApply(meaning -> {
                session.setDiagnostics(List.of(new SessionState.Diagnostic("Warning", 1105, meaning)));
                return new Reply.Ok(meaning, 1);
            });
        }
        if (statement instanceof Statement.ForgetConsumers forget) {
            return holds.forget(forget.serverId(), forget.name()).thenApply(count -> {
                note(session, forget.text());
                return new Reply.Ok("Forgotten: " + count, 0);
            });
        }
        throw new IllegalArgumentException(
                "no action for " + statement.getClass().getSimpleName());
    }

    private static Reply reloaded(ReloadResult result) {
        if (result.outcome() != ReloadResult.Outcome.APPLIED) {
            throw new IllegalStateException(
                    "Reload refused, the old config stays in force: " + String.join("; ", result.notes()));
        }
        List<List<@Nullable String>> rows = new ArrayList<>();
        rows.add(List.of("reloaded", result.file()));
        result.rows().forEach(row -> rows.add(new ArrayList<>(row)));
        return new Reply.Rows(
                List.of(
                        new Reply.Column("Result", Reply.ColumnType.TEXT),
                        new Reply.Column("Subject", Reply.ColumnType.TEXT)),
                rows);
    }

    private static Reply already(SessionState session, int code) {
        String state = code == ALREADY_RUNNING ? "running" : "stopped";
        return session.okWith("Note", code, "Replication thread(s) for channel '' are already " + state + ".");
    }

    /** These are not folded, since their order tells what state the syncer was left in. */
    private void note(SessionState session, String statement) {
        operatorLog.info(ran(session, statement));
    }

    private static String ran(SessionState session, String statement) {
        return session.user() + " at " + session.host() + " ran " + statement;
    }
}
