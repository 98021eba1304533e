package io.binlogrelay.server.downstream;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.audit.DumpAudit;
import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.client.SourceClient;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.AccountLogin;
import io.binlogrelay.server.config.AllowedNetwork;
import io.binlogrelay.server.config.AuditFormat;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.PasswordHash;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.downstream.command.CommandService;
import io.binlogrelay.server.downstream.command.PassThrough;
import io.binlogrelay.server.downstream.connection.ConnectionIds;
import io.binlogrelay.server.downstream.connection.ConnectionRegistry;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.downstream.login.LoginService;
import io.binlogrelay.server.limits.ClientLimits;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.transport.Transport;
import io.binlogrelay.storage.disk.LocalDisk;
import io.netty.channel.Channel;
import io.netty.channel.EventLoopGroup;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.awaitility.Awaitility;

/** A real listener on loopback, with scripted SQL and a dump that writes only what a test gives it. */
final class ListenerRig implements AutoCloseable {
    private static final int MAX_SOCKETS = 2000;
    static final String PASSWORD = "pâssword";

    static {
        Awaitility.setDefaultTimeout(Duration.ofMillis(RawClient.PATIENCE_MS));
    }

    final EventLoopGroup group = Transport.newGroup("rig", 2);
    final ConnectionRegistry sessions = new ConnectionRegistry();
    final Counters counters = new Counters();
    final OperatorLog operatorLog = new OperatorLog(InstantSource.system());
    final RecordedAudit audit = new RecordedAudit();
    final ScriptedSql sql = new ScriptedSql();
    final List<DumpRequest> dumpRequests = new CopyOnWriteArrayList<>();
    final CompletableFuture<Channel> dumpChannel = new CompletableFuture<>();
    final List<Account> accounts =
            new ArrayList<>(List.of(account("user", false, false), account("admin", true, false)));
    volatile boolean hasBinlog = true;
    volatile Duration clockAhead = Duration.ZERO;
    int maxConnections = 1000;
    long gtidSetBytes = 1 << 30;
    long commandBytes = 1 << 30;
    int maxConcurrentLogins = 100;
    Duration loginTimeout = Duration.ofHours(1);
    Path certificate;
    Path key;
    Path clientCa;
    Function<PassThrough.Client, PassThrough> passThrough = client -> {
        throw new AssertionError("the test expects no pass-through");
    };
    LoginService logins;
    ConnectionIds ids;
    Listener listener;

    private final Path dataDir;
    private final List<RawClient> clients = new ArrayList<>();

    ListenerRig(Path dataDir) {
        this.dataDir = dataDir;
    }

    static Account account(String user, boolean admin, boolean requireTls, String... networks) {
        Credentials login = new Credentials(user, new Secret(PASSWORD));
        List<AllowedNetwork> rules = Stream.of(networks)
                .map(network -> network.split("/", -1))
                .map(parts -> new AllowedNetwork(
                        NetUtil.createInetAddressFromIpAddressString(parts[0]), Integer.parseInt(parts[1])))
                .toList();
        return new Account(
                new AccountLogin(login.user(), PasswordHash.of(login.password().reveal()), null, null),
                admin,
                false,
                requireTls,
                rules,
                login,
                Access.EVERYTHING);
    }

    RelayConfig config() {
        RelayConfig.Listen listen = new RelayConfig.Listen(
                new Endpoint("127.0.0.1", 0),
                maxConnections,
                maxConcurrentLogins,
                loginTimeout,
                loginTimeout,
                certificate,
                key,
                clientCa);
        return new RelayConfig(
                "relay",
                1,
                dataDir,
                null,
                null,
                0,
                false,
                listen,
                null,
                null,
                List.copyOf(accounts),
                null,
                null,
                AuditFormat.TEXT,
                null);
    }

    void start() throws IOException {
        ClientLimits limits = new ClientLimits(maxConnections, MAX_SOCKETS, 0, 0, gtidSetBytes, commandBytes, null);
        CommandService commands =
                new CommandService(caller -> sql, this::startDump, passThrough, limits, counters, operatorLog);
        logins = new LoginService(
                config(),
                limits,
                () -> "8.4.2-log",
                () -> hasBinlog,
                commands,
                counters,
                operatorLog,
                audit.trail(),
                () -> Instant.now().plus(clockAhead));
        ids = new ConnectionIds(new LocalDisk(), dataDir, Runnable::run);
        listener = Listener.start(group, group, config().listen().address(), MAX_SOCKETS, sessions, ids, logins);
    }

    RawClient connect() throws IOException {
        if (listener == null) {
            start();
        }
        clients.add(new RawClient(listener.address()));
        return clients.get(clients.size() - 1);
    }

    RawClient loggedIn() throws IOException {
        RawClient client = connect();
        client.logIn("user", PASSWORD);
        return client;
    }

    /** The relay's own client, which has TLS and compression. */
    SourceConnection connect(String user, SourceConfig.Tls tls, SourceConfig.Compression compression) {
        Duration patience = Duration.ofMillis(RawClient.PATIENCE_MS);
        SourceConfig config = new SourceConfig(
                List.of(),
                new Credentials(user, new Secret(PASSWORD)),
                tls,
                compression,
                false,
                "",
                patience,
                patience,
                patience,
                patience,
                patience,
                null);
        Endpoint endpoint = new Endpoint("localhost", listener.address().getPort());
        return new SourceClient(group, Runnable::run).connect(endpoint, config).join();
    }

    private Dumps.Running startDump(
            Channel channel,
            Caller caller,
            ConsumerName name,
            String program,
            SqlSession session,
            DumpRequest request) {
        DumpAudit lines = new DumpAudit(caller.audit(), request, null);
        Position start = new Position("bin.000001", 4);
        lines.started(start);
        channel.closeFuture().addListener(closed -> lines.closed(start, 0));
        dumpRequests.add(request);
        dumpChannel.complete(channel);
        return new Dumps.Running() {
            @Override
            public DumpStatus status() {
                return null;
            }

            @Override
            public void repeat(DumpRequest again) {
                dumpRequests.add(again);
            }
        };
    }

    @Override
    public void close() throws IOException {
        if (listener != null) {
            listener.close();
        }
        for (RawClient client : clients) {
            client.close();
        }
        group.shutdownGracefully(0, 5, TimeUnit.SECONDS).syncUninterruptibly();
    }
}
