package io.binlogrelay.server.sql;

import io.binlogrelay.server.sql.admin.AdminStatements;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.show.SearchStatements;
import io.binlogrelay.server.sql.show.ShowStatements;
import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.status.SyncerControl;
import java.time.InstantSource;
import java.util.concurrent.Executor;

/** Answers or routes the SQL of all clients. Thread-safe. */
public final class SqlEngine {
    private final GlobalVariables globals;
    private final LocalStatements local;
    private final SourceBackedStatements sourceBacked;
    private final InstantSource clock;
    private final Executor blocking;

    /** @param blocking for work that waits for a disk or is too long for an event loop */
    public SqlEngine(
            GlobalVariables globals,
            ShowStatements show,
            SearchStatements searches,
            AdminStatements admin,
            Binlogs log,
            SyncerControl syncer,
            InstantSource clock,
            Executor blocking) {
        this.globals = globals;
        this.local = new LocalStatements(show, searches, admin, blocking);
        this.sourceBacked = new SourceBackedStatements(log, syncer, globals, local);
        this.clock = clock;
        this.blocking = blocking;
    }

    public SqlSession open(Caller caller) {
        return new RelaySession(caller, globals, local, sourceBacked, clock, blocking);
    }

    /** What VERSION() gives, for the greeting to match: the source's release and a suffix, such as 8.4.2-relay. */
    public String serverVersion() {
        return globals.serverVersion();
    }
}
