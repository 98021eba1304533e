package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.threads.WouldWaitException;
import java.time.InstantSource;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Answers every SHOW statement but the searches, by handing it to the class that builds its result. Thread-safe. */
public final class ShowStatements {
    private final Supplier<RelayConfig> config;
    private final AccessByUser access;
    private final Binlogs log;
    private final Sessions sessions;
    private final SyncerControl syncer;
    private final StatusResults status;

    /**
     * @param config the current one, which a reload may replace
     * @param archive never waits, and gives null without an archive
     */
    public ShowStatements(
            Supplier<RelayConfig> config,
            AccessByUser access,
            Binlogs log,
            Sessions sessions,
            SyncerControl syncer,
            Supplier<@Nullable ArchiveStatus> archive,
            Counters counters,
            InstantSource clock) {
        this.config = config;
        this.access = access;
        this.log = log;
        this.sessions = sessions;
        this.syncer = syncer;
        this.status = new StatusResults(sessions, syncer, archive, counters, clock);
    }

    /** The text that answers COM_STATISTICS. */
    public String statistics() {
        return status.statistics();
    }

    /** As of the last reload. */
    public Access accessOf(SessionState session) {
        return access.current(session.user(), session.account().access());
    }

    /** Waits for the disk. */
    public Reply binlogEvents(Statement.ShowBinlogEvents show, SessionState session) throws WouldWaitException {
        return LogResults.events(show, readable(accessOf(session)).filter(), log);
    }

    /** An error for an account that may read nothing. */
    static Access readable(Access now) {
        if (!now.dump()) {
            throw new SqlException(
                    ServerError.PRIVILEGE_MISSING,
                    "42000",
                    "Access denied; this account has dump = false on the relay, so it may read no events");
        }
        return now;
    }

    /** Any SHOW but those that begin SHOW BINLOG. Does not block. */
    public Reply answer(Statement statement, Scope scope) {
        if (statement instanceof Statement.ShowVariables show) {
            return SessionResults.variables(show, scope);
        }
        if (statement instanceof Statement.ShowStatus show) {
            return status.status(show, scope);
        }
        if (statement instanceof Statement.ShowWarnings show) {
            return SessionResults.warnings(show, scope.session());
        }
        if (statement instanceof Statement.ShowGrants show) {
            return SessionResults.grants(show, scope.session(), config.get().accounts(), access);
        }
        if (statement instanceof Statement.ShowBinaryLogStatus) {
            return LogResults.status(log);
        }
        if (statement instanceof Statement.ShowBinaryLogs) {
            return LogResults.files(log);
        }
        if (statement instanceof Statement.ShowEngines) {
            // A relay has none. pt-slave-find asks every server, and dies of an error.
            return new Table()
                    .text("Engine", "Support", "Comment", "Transactions", "XA", "Savepoints")
                    .reply();
        }
        if (statement instanceof Statement.ShowGenerations) {
            return LogResults.generations(log);
        }
        if (statement instanceof Statement.ShowProcessList) {
            return ConnectionResults.processList(sessions, scope);
        }
        if (statement instanceof Statement.ShowReplicas show) {
            return ConnectionResults.replicas(show.oldWording(), config.get().serverId(), sessions, scope);
        }
        if (statement instanceof Statement.ShowReplicaStatus show) {
            return ReplicaStatusResults.of(
                    show.oldWording(), syncer.status(), config.get().source(), log);
        }
        throw new IllegalArgumentException(
                "no answer for " + statement.getClass().getSimpleName());
    }
}
