package io.binlogrelay.server.sql.state;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.sql.eval.GtidValues;
import io.binlogrelay.server.sql.eval.Value;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.threads.Completions;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The global variables that clients see: the source's, as last saved, with the relay's own values laid over them. Those
 * that would mislead or leak a secret are hidden. Thread-safe.
 */
public final class GlobalVariables {
    public static final String GTID_EXECUTED = "gtid_executed";

    private static final Pattern HIDDEN_NAME = Pattern.compile(
            "^(rpl_semi_sync_|ssl_|admin_|keyring_|mysqlx_|group_replication_|authentication_[a-z]+_|wsrep_)"
                    + "|secret|token$|(password|_pwd|_auth|_path|dir|_directory|_directories)$|^init_(file|slave|replica)");
    private static final Pattern PATH = Pattern.compile("\\.?/|[A-Za-z]:\\\\");

    /** For a relay that has not met its source yet: enough for clients to log in. */
    private static final Map<String, String> DEFAULTS = Map.ofEntries(
            Map.entry("version", "8.4.0"),
            Map.entry("auto_increment_increment", "1"),
            Map.entry("autocommit", "ON"),
            Map.entry("character_set_client", "utf8mb4"),
            Map.entry("character_set_connection", "utf8mb4"),
            Map.entry("character_set_database", "utf8mb4"),
            Map.entry("character_set_results", "utf8mb4"),
            Map.entry("character_set_server", "utf8mb4"),
            Map.entry("collation_connection", "utf8mb4_general_ci"),
            Map.entry("collation_server", "utf8mb4_general_ci"),
            Map.entry("interactive_timeout", "28800"),
            Map.entry("license", ""),
            Map.entry("lock_wait_timeout", "31536000"),
            Map.entry("log_bin", "ON"),
            Map.entry("lower_case_table_names", "0"),
            Map.entry("max_allowed_packet", "67108864"),
            Map.entry("net_read_timeout", "30"),
            Map.entry("performance_schema", "OFF"),
            Map.entry("read_only", "ON"),
            Map.entry("sql_log_bin", "ON"),
            Map.entry("sql_mode", ""),
            Map.entry("system_time_zone", "UTC"),
            Map.entry("time_zone", "SYSTEM"),
            Map.entry("transaction_isolation", "REPEATABLE-READ"),
            Map.entry("transaction_read_only", "OFF"),
            Map.entry("wait_timeout", "28800"));

    /** @param origin the saved variables from which the values were made */
    private record Mirrored(Map<String, String> origin, Map<String, String> values, ServerVersion version) {}

    private final Supplier<RelayConfig> config;
    private final UUID uuid;
    private final Binlogs log;
    private final SyncerControl syncer;
    private final Map<String, Supplier<String>> own = new HashMap<>();
    private volatile Mirrored mirrored = mirror(Map.of());

    /** @param config the current one, which a reload may replace */
    public GlobalVariables(Supplier<RelayConfig> config, UUID uuid, Binlogs log, SyncerControl syncer) {
        this.config = config;
        this.uuid = uuid;
        this.log = log;
        this.syncer = syncer;
        String hostname = hostname();
        own.put("server_id", () -> Long.toString(config.get().serverId()));
        own.put("server_uuid", uuid::toString);
        own.put("version", this::serverVersion);
        own.put("version_comment", () -> "binlog-relay");
        own.put("hostname", () -> hostname);
        own.put("bind_address", () -> config.get().listen().address().host());
        own.put("port", () -> Integer.toString(config.get().listen().address().port()));
        own.put("report_host", () -> "");
        own.put("report_user", () -> "");
        own.put(
                "report_port",
                () -> Integer.toString(config.get().listen().address().port()));
        own.put("init_connect", () -> "");
        own.put("datadir", () -> config.get().dataDir() + "/");
        own.put("max_connections", () -> Integer.toString(config.get().listen().maxConnections()));
        own.put("net_write_timeout", () -> seconds(netWriteTimeout()));
        own.put(
                "binlog_expire_logs_seconds",
                () -> seconds(config.get().retention().maxAge()));
        own.put("max_allowed_packet", this::maxAllowedPacket);
        own.put(GTID_EXECUTED, () -> GtidValues.text(log.head().executed()));
        own.put("gtid_purged", () -> GtidValues.text(log.purged()));
        own.put("binlog_relay_chain", this::relayChain);
    }

    /** The source's release with the relay's suffix, such as 8.4.2-relay. */
    public String serverVersion() {
        return mirrored().version().asRelay();
    }

    /** The source's release as one number, such as 80402. */
    public int versionNumber() {
        return mirrored().version().number();
    }

    public Duration netWriteTimeout() {
        return config.get().listen().writeTimeout();
    }

    /** See {@link SyncerControl#settingsRead}. */
    public CompletableFuture<Void> upToDate() {
        return syncer.settingsRead().exceptionally(failure -> {
            // A replica tries again after this error, and would stop for good if it were told an old gtid_mode.
            throw new SqlException(ServerError.tooManyConnections(Reason.of(Completions.cause(failure))));
        });
    }

    /** Whether the variable describes the relay itself. That includes its lack of a semi-sync plugin. */
    public boolean isOwn(String name) {
        return own.containsKey(name) || name.startsWith("rpl_semi_sync_");
    }

    /** Whether an admin who sends SET GLOBAL of the variable most likely means the relay, and not its source. */
    public boolean isSetOnlyHere(String name) {
        return isOwn(name) || name.endsWith("read_only");
    }

    /** Whether the source's value would send a client astray, so that only the relay may answer. */
    public static boolean isIdentity(String name) {
        return Set.of("server_id", "server_uuid", "gtid_purged", "binlog_relay_chain")
                        .contains(name)
                || name.startsWith("rpl_semi_sync_");
    }

    /** As SHOW VARIABLES gives it; null if there is no such variable. */
    @Nullable
    String get(String name) {
        Supplier<String> value = own.get(name);
        return value != null ? value.get() : mirrored().values().get(name);
    }

    void addNamesTo(Set<String> names) {
        names.addAll(mirrored().values().keySet());
        names.addAll(own.keySet());
    }

    /** Secrets, paths on the source's machine, and plugins that the relay does not have. */
    static boolean isHidden(String name, String value) {
        return HIDDEN_NAME.matcher(name).find() || PATH.matcher(value).lookingAt();
    }

    @SuppressWarnings("ReferenceEquality") // Runs for every variable read; comparing contents would cost too much.
    private Mirrored mirrored() {
        Map<String, String> saved = log.sourceVariables();
        Mirrored current = mirrored;
        if (current.origin() != saved) {
            current = mirror(saved);
            mirrored = current;
        }
        return current;
    }

    private static Mirrored mirror(Map<String, String> saved) {
        SortedMap<String, String> values = new TreeMap<>(DEFAULTS);
        saved.forEach((name, value) -> {
            if (!isHidden(name, value)) {
                values.put(name, value);
            }
        });
        return new Mirrored(saved, values, ServerVersion.parse(requireNonNull(values.get("version"))));
    }

    /** Drivers size their batches by this, so it is the lower of the source's limit and the relay's. */
    private String maxAllowedPacket() {
        long atSource =
                Value.of(mirrored().values().get("max_allowed_packet")).number().longValue();
        return Long.toString(Math.min(atSource, RelayConfig.PassThrough.MAX_COMMAND_BYTES));
    }

    private String relayChain() {
        return Stream.concat(Stream.of(uuid), syncer.status().relayChain().stream())
                .map(UUID::toString)
                .collect(Collectors.joining(","));
    }

    private static String seconds(@Nullable Duration duration) {
        return Long.toString(duration == null ? 0 : duration.toSeconds());
    }

    private static String hostname() {
        try {
            return InetAddress.getLocalHost().getHostName();
        } catch (UnknownHostException e) {
            return "localhost";
        }
    }
}
