package io.binlogrelay.server.sql;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.AccountLogin;
import io.binlogrelay.server.config.AuditFormat;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.config.PasswordHash;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.config.SourceConfig.Compression;
import io.binlogrelay.server.config.SourceConfig.SslMode;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.sql.admin.AdminStatements;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.show.SearchStatements;
import io.binlogrelay.server.sql.show.ShowStatements;
import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.ReloadResult;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A relay's parts as plain fields, and a record of what SQL did to them. */
final class FakeRelay implements Binlogs, SyncerControl {
    /** How many of the newest files start-up would drop. */
    int filesWithoutHead;

    static final String SOURCE_UUID = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa";
    static final UUID RELAY_UUID = UUID.fromString("bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb");
    static final Instant NOW = Instant.parse("2024-03-10T12:00:00Z");
    static final long CONNECTION_ID = 7;

    static final Account READER = account("reader", false, false);
    static final Account ADMIN = account("admin", true, false);
    static final Account CDC = account("cdc", false, true);

    final List<String> actions = new ArrayList<>();
    final List<SessionStatus> sessions = new ArrayList<>();
    final OperatorLog operatorLog = new OperatorLog(InstantSource.fixed(NOW));
    final List<LogFile> files = new ArrayList<>(List.of(
            new LogFile("bin.000001", 100, NOW.minus(Duration.ofDays(3))),
            new LogFile("bin.000002", 200, NOW.minus(Duration.ofDays(1))),
            new LogFile("bin.000003", 300, NOW)));
    Map<String, String> variables = savedVariables();
    SyncerState state = SyncerState.STREAMING;
    Endpoint source = new Endpoint("db1", 3306);
    List<UUID> relayChain = List.of(new UUID(0, 1));

    @Nullable
    Duration lag = Duration.ofSeconds(2);

    CompletableFuture<Void> controlResult = CompletableFuture.completedFuture(null);
    ReloadResult reloadResult =
            new ReloadResult(ReloadResult.Outcome.APPLIED, "relay.toml", List.of(), List.of(), List.of());
    Executor blocking = Runnable::run;
    int eventsPerFile = 5;

    @Nullable
    ArchiveStatus archive;

    final RecordedAudit audit = new RecordedAudit();
    final AccessByUser access = new AccessByUser();

    /** What the searches read. */
    final ModelMirror mirror = new ModelMirror(new FakeDisk());

    Executor searching = Runnable::run;
    Instant searchClock = NOW;

    /** Runs before each step of a search. */
    Runnable onSearchStep = () -> {};

    private final SqlEngine engine = new SqlEngine(
            new GlobalVariables(FakeRelay::config, RELAY_UUID, this, this),
            new ShowStatements(
                    FakeRelay::config,
                    access,
                    this,
                    new FakeSessions(),
                    this,
                    () -> this.archive,
                    new Counters(),
                    InstantSource.fixed(NOW)),
            new SearchStatements(
                    this::search, access, this::status, () -> searchClock, task -> searching.execute(task)),
            new AdminStatements(
                    this,
                    new FakeSessions(),
                    this,
                    this::forget,
                    () -> CompletableFuture.completedFuture(this.reloadResult),
                    operatorLog),
            this,
            this,
            InstantSource.fixed(NOW),
            task -> blocking.execute(task));

    Client connect(Account account) {
        InetSocketAddress address = new InetSocketAddress("127.0.0.1", 5000);
        return new Client(engine.open(new Caller(
                CONNECTION_ID,
                account,
                address,
                "TLSv1.3",
                "AES",
                true,
                null,
                audit.client(account.login().user()))));
    }

    private CompletableFuture<Integer> forget(@Nullable Long serverId, @Nullable String name) {
        return control("forget " + serverId + " " + name).thenApply(done -> 1);
    }

    private Search search(Criteria criteria, Pace pace) {
        try {
            return new Search(mirror.store(), criteria, (file, offset) -> {
                onSearchStep.run();
                pace.reached(file, offset);
            });
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    void setVariable(String name, String value) {
        variables = new HashMap<>(variables);
        variables.put(name, value);
    }

    /** Adds a connection: a registered replica that is reading the file, or an idle client if the file is null. */
    void addSession(long id, String user, @Nullable String file) {
        DumpStatus dump = file == null
                ? null
                : new DumpStatus(
                        id + 100,
                        new DumpStatus.Client(ConsumerName.UNKNOWN, user, "", true),
                        DumpStatus.State.CATCHING_UP,
                        true,
                        id,
                        "u" + id,
                        null,
                        file,
                        4,
                        0,
                        0,
                        50L,
                        null,
                        Duration.ZERO,
                        "");
        sessions.add(new SessionStatus(
                id,
                user,
                new InetSocketAddress("127.0.0.1", 6000),
                "",
                false,
                null,
                dump == null ? SessionStatus.Activity.IDLE : SessionStatus.Activity.DUMP,
                NOW.minusSeconds(9),
                dump == null ? null : new SessionStatus.Registration(id, "replica" + id, 3306),
                dump));
    }

    private static Map<String, String> savedVariables() {
        String text = """
                version=8.4.2-log server_id=1 server_uuid=%s port=3306 read_only=OFF gtid_mode=ON log_bin=ON
                enforce_gtid_consistency=ON binlog_checksum=CRC32 binlog_format=ROW binlog_row_image=FULL
                binlog_row_metadata=MINIMAL binlog_row_value_options= log_replica_updates=ON log_slave_updates=ON
                time_zone=+08:00 sql_mode=STRICT_TRANS_TABLES rpl_semi_sync_source_enabled=ON
                rpl_semi_sync_master_enabled=ON report_password=hunter2 ssl_key=key.pem socket=/run/mysqld.sock
                wsrep_sst_auth=u:hunter2 authentication_ldap_simple_bind_root_pwd=hunter2 init_connect=hunter2
                """.formatted(SOURCE_UUID);
        return Stream.of(text.split("\\s+"))
                .map(pair -> pair.split("=", 2))
                .collect(Collectors.toMap(pair -> pair[0], pair -> pair[1]));
    }

    private static Account account(String user, boolean admin, boolean passThrough) {
        Credentials login = new Credentials(user, new Secret("hunter2"));
        return new Account(
                new AccountLogin(login.user(), PasswordHash.of(login.password().reveal()), null, null),
                admin,
                passThrough,
                false,
                List.of(),
                login,
                Access.EVERYTHING);
    }

    private static RelayConfig config() {
        Endpoint address = new Endpoint("127.0.0.1", 3307);
        Duration minute = Duration.ofMinutes(1);
        SourceConfig.Tls tls = new SourceConfig.Tls(SslMode.PREFERRED, null, null, null);
        return new RelayConfig(
                "relay",
                9001,
                Path.of("/data"),
                RelayConfig.MidTransaction.AUTO,
                minute,
                0,
                false,
                new RelayConfig.Listen(address, 100, 10, minute, minute, null, null, null),
                new HttpConfig(address, null, null, null),
                new SourceConfig(
                        List.of(address),
                        READER.onSource(),
                        tls,
                        Compression.NONE,
                        false,
                        "",
                        minute,
                        minute,
                        minute,
                        minute,
                        minute,
                        null),
                List.of(READER, ADMIN, CDC),
                new RelayConfig.Retention(null, null, null, minute),
                new RelayConfig.PassThrough(1, 1, minute),
                AuditFormat.TEXT,
                null);
    }

    @Override
    public List<LogFile> files() {
        return List.copyOf(files);
    }

    @Override
    public Head head() {
        return new Head("bin.000003", 300, GtidSet.parse(SOURCE_UUID + ":1-9"));
    }

    @Override
    public GtidSet purged() {
        return GtidSet.parse(SOURCE_UUID + ":1-2");
    }

    @Override
    public List<GenerationInfo> generations() {
        return List.of(new GenerationInfo(1, "bin.000001", "manifest"));
    }

    @Override
    public Map<String, String> sourceVariables() {
        return variables;
    }

    @Override
    public String originUuid() {
        return "origin";
    }

    @Override
    public String servedName(String sourceFile) {
        return "served-" + sourceFile;
    }

    @Override
    public void readEvents(String file, long position, long skip, TableFilter filter, Predicate<Event> visitor) {
        for (long i = skip; i < eventsPerFile; i++) {
            if (!visitor.test(new Event(position + i * 10, "Xid", 1, position + i * 10 + 10, "e" + i))) {
                return;
            }
        }
    }

    @Override
    public String oldestNeeded() {
        return files.get(files.size() - 1 - filesWithoutHead).name();
    }

    @Override
    public void purgeBefore(String file) {
        actions.add("purge before " + file);
    }

    @Override
    public SyncerStatus status() {
        int error = state == SyncerState.HALTED ? 1236 : 0;
        return new SyncerStatus(
                state, "why", NOW, 42, source, "repl", error, 10L, lag, false, relayChain, false, false, null, false);
    }

    @Override
    public CompletableFuture<Void> settingsRead() {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> stop() {
        return control("stop");
    }

    @Override
    public CompletableFuture<Void> start() {
        return control("start");
    }

    @Override
    public CompletableFuture<Void> changeSource(
            @Nullable String host, @Nullable Integer port, @Nullable String user, @Nullable Secret password) {
        return control(
                "change " + host + " " + port + " " + user + " " + (password == null ? null : password.reveal()));
    }

    @Override
    public CompletableFuture<Void> resetSource() {
        return control("reset");
    }

    @Override
    public CompletableFuture<String> forceGeneration() {
        return control("generation").thenApply(done -> "Clients must start afresh");
    }

    private CompletableFuture<Void> control(String action) {
        actions.add(action);
        return controlResult;
    }

    private final class FakeSessions implements Sessions {
        @Override
        public List<SessionStatus> list() {
            return sessions;
        }

        @Override
        public @Nullable SessionStatus find(long connectionId) {
            return sessions.stream()
                    .filter(session -> session.connectionId() == connectionId)
                    .findFirst()
                    .orElse(null);
        }

        @Override
        public void kill(long connectionId, boolean queryOnly) {
            actions.add("kill " + (queryOnly ? "query " : "") + connectionId);
        }
    }
}
