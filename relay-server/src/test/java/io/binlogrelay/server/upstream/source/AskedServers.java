package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.client.StreamListener;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Servers that answer the trial's and the poll's questions at once, on a loop whose time only the test moves. */
public final class AskedServers implements SourceConnector {
    public static final Throwable DENIED = error(ServerError.ACCESS_DENIED, "Access denied");
    public static final Throwable AT_LIMIT = error(1226, "User has exceeded the 'max_user_connections' resource");
    public static final long RELAY_ID = 9001;

    public static final class Host {
        public final Map<String, String> variables = new HashMap<>(Map.of("read_only", "OFF"));
        public @Nullable Throwable loginFailure;
        public boolean silent;
        public boolean listsRelay;
        public int semiSyncClients;
        int logins;

        public Host semiSync() {
            variables.put("rpl_semi_sync_source_enabled", "ON");
            return this;
        }

        public void readOnly(boolean on) {
            variables.put("read_only", on ? "ON" : "OFF");
        }

        private Reply answer(String sql) {
            List<List<String>> rows = switch (sql) {
                case "SHOW REPLICAS" -> listsRelay ? List.of(List.of(Long.toString(RELAY_ID), "relay")) : List.of();
                case "SHOW GLOBAL VARIABLES" ->
                    variables.entrySet().stream()
                            .map(each -> List.of(each.getKey(), each.getValue()))
                            .toList();
                case "SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%_clients'" ->
                    List.of(List.of("Rpl_semi_sync_source_clients", Integer.toString(semiSyncClients)));
                default -> List.of(List.of(variables.get("read_only"), "0"));
            };
            return new Reply.Rows(List.of(), rows);
        }
    }

    private final EmbeddedChannel channel = new EmbeddedChannel();
    public final SyncerThreads threads = new SyncerThreads(channel.eventLoop(), Runnable::run);
    private final Map<String, Host> hosts = new HashMap<>();

    public AskedServers() {
        channel.freezeTime();
    }

    public static Throwable error(int code, String message) {
        return new ServerErrorException(ServerError.general(code, message));
    }

    /** The hosts are given with spaces between them. It polls every 200 ms, and probes every 10 s. */
    public static SourceConfig config(String hosts, String user, boolean semiSync) {
        Duration slow = Duration.ofSeconds(10);
        return new SourceConfig(
                Stream.of(hosts.split(" "))
                        .map(host -> new Endpoint(host, 3306))
                        .toList(),
                new Credentials(user, new Secret("unused")),
                new SourceConfig.Tls(SourceConfig.SslMode.DISABLED, null, null, null),
                SourceConfig.Compression.NONE,
                semiSync,
                SourceConfig.OLDEST,
                slow,
                slow,
                slow,
                Duration.ofHours(1),
                Duration.ofMillis(200),
                slow);
    }

    public SourceTarget target(SourceConfig config) throws IOException {
        return new SourceTarget(config, new SourceOverride.File(new FakeDisk(), ModelMirror.DIR), threads);
    }

    public Host host(String name) {
        return hosts.computeIfAbsent(name, first -> {
            Host host = new Host();
            host.variables.put("server_uuid", name);
            return host;
        });
    }

    public void passSeconds(int seconds) {
        channel.runPendingTasks();
        for (int step = 0; step < 10 * seconds; step++) {
            channel.advanceTimeBy(100, TimeUnit.MILLISECONDS);
            channel.runPendingTasks();
            channel.runPendingTasks();
        }
    }

    @Override
    public CompletableFuture<SourceConnection> connect(Endpoint endpoint, SourceConfig config) {
        Host host = host(endpoint.host());
        host.logins++;
        if (host.silent) {
            return new CompletableFuture<>();
        }
        return host.loginFailure != null
                ? CompletableFuture.failedFuture(host.loginFailure)
                : CompletableFuture.completedFuture(new QueriesOnly(host));
    }

    private record QueriesOnly(Host host) implements SourceConnection {
        @Override
        public Greeting greeting() {
            return new Greeting("8.4.2", 1, new byte[Greeting.NONCE_BYTES], 0, 0, "");
        }

        @Override
        public CompletableFuture<Reply> query(String sql) {
            return CompletableFuture.completedFuture(host.answer(sql));
        }

        @Override
        public CompletableFuture<Reply> register(long serverId, String name, int port) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void dump(DumpRequest request, StreamListener listener) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void setReading(boolean reading) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void acknowledge(String file, long offset) {
            throw new UnsupportedOperationException();
        }

        @Override
        public void close() {}
    }
}
