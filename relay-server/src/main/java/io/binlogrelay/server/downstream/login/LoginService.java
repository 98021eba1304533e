package io.binlogrelay.server.downstream.login;

import io.binlogrelay.server.audit.AuditTrail;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.command.CommandService;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.limits.ClientLimits;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OldPasswordUse;
import io.binlogrelay.server.status.OperatorLog;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Starts each connection's login, and holds the accounts and limits that all logins share. Thread-safe. */
public final class LoginService {
    private final Admission admission;
    private final Authenticator authenticator;
    private final LoginRefusals refusals;
    private final Counters counters;
    private final Supplier<String> sourceVersion;
    private final CommandService commands;
    private final Duration timeout;

    /**
     * Blocks to read or create the certificate, so the data folder must exist and be locked by this process. Event
     * loops call both suppliers, which must not block.
     *
     * @param sourceVersion the source's version string, or a stand-in until there has been a source
     * @param hasBinlog false while the store has never held a file; only admins may log in then
     * @throws IOException with a message for the operator
     */
    public LoginService(
            RelayConfig config,
            ClientLimits limits,
            Supplier<String> sourceVersion,
            BooleanSupplier hasBinlog,
            CommandService commands,
            Counters counters,
            OperatorLog operatorLog,
            AuditTrail audit,
            InstantSource clock)
            throws IOException {
        RelayConfig.Listen listen = config.listen();
        this.admission = new Admission(limits.connections(), listen.maxConcurrentLogins(), System::nanoTime);
        this.refusals = new LoginRefusals(limits.connectionsLimitedBy(), counters, operatorLog, audit);
        this.authenticator = new Authenticator(AccountsAndTls.load(config), hasBinlog, refusals, audit, clock);
        this.counters = counters;
        this.sourceVersion = sourceVersion;
        this.commands = commands;
        this.timeout = listen.loginTimeout();
    }

    /** Call on the connection's event loop, before its channel becomes active. */
    public void begin(ClientConnection connection) {
        counters.increment(Counter.CONNECTIONS);
        connection
                .channel()
                .pipeline()
                .addLast(new LoginHandler(
                        connection, admission, authenticator, refusals, sourceVersion, commands, timeout));
    }

    /**
     * Blocks to read the files, and changes nothing. Once the result has run, new logins use these accounts and this certificate;
     * open connections keep theirs.
     */
    public Runnable prepareReload(RelayConfig config) throws IOException {
        AccountsAndTls loaded = AccountsAndTls.load(config);
        return () -> authenticator.replace(loaded);
    }

    /** The clients whose password is not their account's current one. */
    public List<OldPasswordUse> oldPasswordUses() {
        return authenticator.oldPasswordUses();
    }
}
