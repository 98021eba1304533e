package io.binlogrelay.server.sql;

import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.sql.state.Services;

/** Answers or routes the SQL of all clients. Thread-safe. */
public final class SqlEngine {
    private final Services services;
    private final GlobalVariables globals;
    private final LocalStatements local;

    public SqlEngine(Services services) {
        this.services = services;
        this.globals = new GlobalVariables(services);
        this.local = new LocalStatements(services);
    }

    public SqlSession open(Caller caller) {
        return new RelaySession(caller, services, globals, local);
    }

    /** What VERSION() gives, for the greeting to match: the source's release and a suffix, such as 8.4.2-relay. */
    public String serverVersion() {
        return globals.serverVersion();
    }
}
