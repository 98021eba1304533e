package io.binlogrelay.server.check;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.client.SessionReset;
import io.binlogrelay.server.client.SourceClient;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.transport.Transport;
import io.binlogrelay.server.upstream.source.SemiSyncDemand;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.server.upstream.source.SourceTrial;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/**
 * Logs in to a source as the relay would, and tries its grants and settings. It asks for no dump, because MySQL could
 * then end the dump of a running relay with the same id. Blocks, for no longer than the configured timeouts allow.
 */
public final class SourceCheck implements AutoCloseable {

    private static final int HOST_NOT_ALLOWED = 1130;
    private static final int TOO_MANY_USER_CONNECTIONS = 1203;
    private static final int USER_LIMIT_REACHED = 1226;
    private static final int MUST_CHANGE_PASSWORD = 1820;
    private static final int PASSWORD_EXPIRED = 1862;
    private static final int ACCOUNT_LOCKED = 3118;
    private static final int TLS_REQUIRED = 3159;

    private final RelayConfig config;
    private final SourceOverride override;
    private final EventLoopGroup loop = Transport.newGroup("check", 1);
    private final ExecutorService lookups =
            Executors.newCachedThreadPool(new DefaultThreadFactory("source-lookup", true));
    private final SourceClient client;

    public SourceCheck(RelayConfig fromFile, SourceOverride override) {
        this.config = fromFile.withSource(override.over(fromFile.source()));
        this.override = override;
        this.client = new SourceClient(loop, lookups);
    }

    public List<Endpoint> addresses() {
        return config.source().addresses();
    }

    public List<CheckResult> run(Endpoint address) {
        List<CheckResult> results = new ArrayList<>();
        Credentials login = config.source().login();
        SourceSettings settings;
        try (SourceConnection source = client.connect(address, config.source()).join()) {
            // MariaDB is asked nothing, as by the syncer.
            boolean isMariaDb = ServerVersion.parse(source.greeting().version()).isMariaDb();
            Map<String, String> variables = isMariaDb ? Map.of() : variables(source);
            // A proxy in front of the server may greet with a version of its own.
            String version = variables.getOrDefault("version", source.greeting().version());
            Optional<CheckResult> unsupported = SourceSettings.unsupported(version);
            if (unsupported.isPresent()) {
                return List.of(unsupported.get());
            }
            String account =
                    quoted(column(rows(source, "SELECT CURRENT_USER()"), 0).get(0));
            settings = new SourceSettings(variables);
            results.add(CheckResult.ok("logged in to %s %s as %s"
                    .formatted(settings.isRelay() ? "a relay of MySQL" : "MySQL", version, account)));
            Reply replicas = SourceTrial.listReplicas(source).join();
            results.add(grant(replicas, "REPLICATION SLAVE", account));
            if (settings.writesBinlog()) {
                results.addAll(binlogs(source, account));
            }
            results.addAll(settings.judge(config));
            if (!settings.isRelay()) {
                results.addAll(accountLimits(source, account));
                if (config.source().semiSync()) {
                    boolean connected = SourceTrial.isAmong(replicas, config.serverId());
                    SemiSyncLockOut.judge(SemiSyncDemand.read(source, variables, connected)
                                    .join())
                            .ifPresent(results::add);
                }
            }
            // Last, since on a source with very many tables it may time out, and so end the connection.
            for (Account other : config.accounts()) {
                if (!other.passThrough()) {
                    hiddenParents(source, other, settings).ifPresent(results::add);
                }
            }
        } catch (CompletionException e) {
            results.add(explain(e, login));
            return results;
        }
        for (Account account : config.accounts()) {
            if (account.passThrough()) {
                results.addAll(passThrough(address, account, settings));
            }
        }
        return results;
    }

    @Override
    public void close() {
        lookups.shutdown();
        // A loop that shuts down closes its channels first, so let the last COM_QUIT go out before.
        loop.submit(() -> {}).awaitUninterruptibly();
        loop.shutdownGracefully(0, 1, TimeUnit.SECONDS);
    }

    private static List<CheckResult> accountLimits(SourceConnection source, String account) {
        // The session's value is the account's limit, or else the server's.
        String connections =
                column(rows(source, "SELECT @@session.max_user_connections"), 0).get(0);
        Reply definition = source.query("SHOW CREATE USER CURRENT_USER()").join();
        return AccountLimits.judge(
                account,
                Long.parseLong(connections),
                definition instanceof Reply.Rows rows ? String.join("", column(rows, 0)) : "");
    }

    private List<CheckResult> binlogs(SourceConnection source, String account) {
        Reply reply = source.query("SHOW BINARY LOGS").join();
        CheckResult grant = grant(reply, "REPLICATION CLIENT", account);
        String startAt = config.source().startAt();
        if (failedWith(reply, ServerError.PRIVILEGE_MISSING)) {
            return List.of(
                    startAt.equals(SourceConfig.NEWEST)
                            ? CheckResult.fault(grant.text() + ", which start_at = \"newest\" needs", grant.fix())
                            : CheckResult.warning(
                                    grant.text() + ", so the relay cannot tell how many bytes it is behind",
                                    grant.fix()));
        }
        if (reply instanceof Reply.Rows files
                && !List.of(SourceConfig.OLDEST, SourceConfig.NEWEST).contains(startAt)
                && !column(files, 0).contains(startAt)) {
            return List.of(
                    grant,
                    CheckResult.warning(
                            "the source has no file " + startAt + ", so an empty store cannot begin there",
                            "set source.start_at to \"oldest\", \"newest\" or a name from SHOW BINARY LOGS"));
        }
        return List.of(grant);
    }

    private static CheckResult grant(Reply reply, String privilege, String account) {
        if (failedWith(reply, ServerError.PRIVILEGE_MISSING)) {
            return CheckResult.fault(
                    "the account lacks " + privilege, "GRANT " + privilege + " ON *.* TO " + account + ";");
        }
        return reply instanceof Reply.Failed failed
                ? CheckResult.fault("cannot try " + privilege + ": " + failed.error(), "see the source's error log")
                : CheckResult.ok("the account has " + privilege);
    }

    private List<CheckResult> passThrough(Endpoint address, Account account, SourceSettings settings) {
        String subject = "pass-through for " + account.login().user();
        try (SourceConnection source = client.connect(
                        address, config.source().with(List.of(address), account.onSource()))
                .join()) {
            // Any MySQL account may run this statement, but a relay can answer it only by pass-through.
            if (source.query("SHOW DATABASES LIKE ''").join() instanceof Reply.Failed failed && settings.isRelay()) {
                return List.of(CheckResult.fault(
                        subject + " ends at that relay: " + failed.error(),
                        "set pass_through = true for " + account.onSource().user()
                                + " there too, and run check there"));
            }
            CheckResult loggedIn =
                    CheckResult.ok(subject + " logs in as " + account.onSource().user());
            return Stream.concat(
                            Stream.of(loggedIn, compareGrants(source, account, settings)),
                            hiddenParents(source, account, settings).stream())
                    .toList();
        } catch (CompletionException e) {
            CheckResult cause = explain(e, account.onSource());
            return List.of(CheckResult.fault(subject + ": " + cause.text(), cause.fix()));
        }
    }

    /** A parent relay passes these statements on, so the grants are the origin's. */
    private static CheckResult compareGrants(SourceConnection source, Account account, SourceSettings settings) {
        String user = account.login().user();
        List<String> lines;
        try {
            SessionReset.run(source).join();
            // SHOW GRANTS includes the active roles, and a client may activate any of its own. 5.7 refuses this.
            source.query("SET ROLE ALL").join();
            lines = column(rows(source, "SHOW GRANTS"), 0);
        } catch (CompletionException e) {
            return CheckResult.warning(
                    "cannot tell whether account " + user + " can stream more than its pass-through grants allow: "
                            + Reason.of(Completions.cause(e)),
                    "compare its tables key with SHOW GRANTS on the source");
        }
        Grants grants = new Grants(lines, settings.nameCase(), settings.hasPartialRevokes());
        return StreamBeyondGrants.judge(user, account.onSource().user(), account.access(), grants, settings.nameCase());
    }

    private static Optional<CheckResult> hiddenParents(
            SourceConnection source, Account account, SourceSettings settings) {
        TableFilter filter = account.access().filter();
        if (!account.access().dump() || !filter.restricts()) {
            return Optional.empty();
        }
        Reply reply = source.query(HiddenParents.QUERY)
                .exceptionally(failure -> Reply.OK)
                .join();
        if (!(reply instanceof Reply.Rows rows)) {
            return Optional.of(CheckResult.warning(
                    "cannot tell whether a foreign key leads out of the filter of account "
                            + account.login().user(),
                    "look in information_schema.key_column_usage on the source, and allow the parents of its tables"));
        }
        List<HiddenParents.ForeignKey> keys = rows.rows().stream()
                .map(row -> row.stream().map(String::valueOf).toList())
                .map(row -> new HiddenParents.ForeignKey(
                        new TableName(row.get(0), row.get(1)), new TableName(row.get(2), row.get(3))))
                .toList();
        return HiddenParents.judge(account.login().user(), filter, keys, settings.nameCase());
    }

    private CheckResult explain(CompletionException wrapped, Credentials login) {
        Throwable failure = Completions.cause(wrapped);
        if (!(failure instanceof ServerErrorException refusal)) {
            return CheckResult.fault(
                    Reason.of(failure),
                    "check that the server runs, its bind_address, any firewall, and the keys under [source]");
        }
        String account = quoted(login.user() + "@%");
        String create = "CREATE USER " + account + " IDENTIFIED BY '...';";
        String grants = login.equals(config.source().login())
                ? "\nGRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + account + ";"
                : "";
        String fix = switch (refusal.error().code()) {
            case ServerError.ACCESS_DENIED ->
                whereToCorrect(login) + ", or make the account:\n" + create + grants
                        + "\nif the source is a relay, add an [[accounts]] block to its config instead";
            case ServerError.TOO_MANY_CONNECTIONS -> "try again; if the source is a relay, run status there";
            case HOST_NOT_ALLOWED -> create + grants;
            case ServerError.HOST_BLOCKED ->
                "stop what breaks off logins from this host, such as port checks or failed TLS handshakes; then:\n"
                        + "TRUNCATE TABLE performance_schema.host_cache;";
            case TOO_MANY_USER_CONNECTIONS, USER_LIMIT_REACHED ->
                "a running relay may hold all that the account is allowed; raise the limit that is named:\n"
                        + AccountLimits.moreConnections(account) + "\n" + AccountLimits.noHourlyLimits(account);
            case ServerError.PLUGIN_UNSUPPORTED -> "give the relay an account with a password:\n" + create + grants;
            case MUST_CHANGE_PASSWORD, PASSWORD_EXPIRED ->
                "ALTER USER " + account + " IDENTIFIED BY '...' PASSWORD EXPIRE NEVER;";
            case ACCOUNT_LOCKED -> "ALTER USER " + account + " ACCOUNT UNLOCK;";
            case TLS_REQUIRED -> "set ssl_mode = \"required\" under [source]";
            default -> "see the source's error log";
        };
        return CheckResult.fault(refusal.error().toString(), fix);
    }

    private String whereToCorrect(Credentials login) {
        return login.equals(config.source().login()) && (override.user() != null || override.password() != null)
                ? "correct the login with CHANGE REPLICATION SOURCE TO, go back to the config's with RESET REPLICA ALL"
                : "correct the user, password or ssl keys in the config";
    }

    private static Map<String, String> variables(SourceConnection source) {
        SessionReset.run(source).join();
        return rows(source, "SHOW GLOBAL VARIABLES").byName();
    }

    private static Reply.Rows rows(SourceConnection source, String sql) {
        Reply reply = source.query(sql).join();
        if (reply instanceof Reply.Rows rows && !rows.rows().isEmpty()) {
            return rows;
        }
        throw new CompletionException(
                reply instanceof Reply.Failed failed
                        ? new ServerErrorException(failed.error())
                        : new IOException("the server gave no rows for " + sql));
    }

    private static List<String> column(Reply.Rows rows, int index) {
        return rows.rows().stream()
                .map(row -> index < row.size() ? Objects.toString(row.get(index), "") : "")
                .toList();
    }

    private static boolean failedWith(Reply reply, int code) {
        return reply instanceof Reply.Failed failed && failed.error().code() == code;
    }

    /** From {@code user@host} to the form that a GRANT takes. */
    private static String quoted(String account) {
        String escaped = account.replace("\\", "\\\\").replace("'", "''");
        return "'" + escaped.replaceFirst("@(?=[^@]*$)", "'@'") + "'";
    }
}
