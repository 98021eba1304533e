package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.ConfigStatus;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.DumpStatus.State;
import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.server.status.ReloadResult;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.SourceLogins;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.transport.Transport;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.LocalDisk;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** An HTTP port on loopback, over a real store and a syncer, sessions and archive that the test sets. */
final class HttpRig implements AutoCloseable {
    private static final Instant NOW = Instant.parse("2026-03-01T12:00:00Z");

    final Counters counters = new Counters();
    final RecordedAudit audit = new RecordedAudit();
    final StatusToken token = new StatusToken();
    final HttpGate gate = new HttpGate(new HttpAccess(null, null), token, audit.trail(), counters);
    volatile Supplier<List<SessionStatus>> sessions = List::of;
    volatile GoneConsumers gone = GoneConsumers.NONE;
    volatile boolean listening = true;
    volatile @Nullable Duration syncerLag;
    volatile @Nullable ArchiveStatus archive;

    private final BinlogStore store;
    private final EventLoopGroup loop = Transport.newGroup("http", 1);
    private final EventExecutor reportThread = new DefaultEventExecutor(new DefaultThreadFactory("http-report", true));
    private final HttpLimits limits;
    private final InetSocketAddress address;
    private final List<Socket> sockets = new ArrayList<>();

    HttpRig(Path dataDir, HttpLimits limits) throws IOException {
        this(BinlogStore.open(new LocalDisk(), dataDir), limits);
    }

    HttpRig(BinlogStore store, HttpLimits limits) throws IOException {
        this.store = store;
        this.limits = limits;
        address = listen(0);
    }

    InetSocketAddress listen(int port) throws IOException {
        return new HttpPort(loop.next(), reportThread, limits)
                .listen(
                        new Endpoint("127.0.0.1", port),
                        gate,
                        () -> CompletableFuture.completedFuture(new ReloadResult(
                                ReloadResult.Outcome.APPLIED, "relay.toml", List.of(), List.of(), List.of())),
                        () -> CompletableFuture.completedFuture(new SourceLogins.Tried(List.of())),
                        new RelayInfo(9001, new UUID(1, 1), new Endpoint("127.0.0.1", 3307), NOW),
                        this::readiness,
                        this::status,
                        () -> null);
    }

    RelayStatus status() {
        return new RelayStatus(
                "shard7",
                NOW,
                readiness(),
                sessions.get(),
                gone,
                store.view(),
                0,
                syncer(),
                new ConfigStatus(null, List.of(), List.of()),
                counters.snapshot(),
                List.of(),
                List.of(),
                List.of(),
                archive);
    }

    /** As many seconds behind as bytes. */
    static SessionStatus consumer(long id, String name, long serverId, @Nullable Long lagBytes) {
        return consumer(id, new ConsumerName(name, 3306), serverId, lagBytes);
    }

    static SessionStatus consumer(long id, ConsumerName name, long serverId, @Nullable Long lagBytes) {
        State state = lagBytes == null ? State.PARKED : lagBytes == 0 ? State.CAUGHT_UP : State.CATCHING_UP;
        Duration lag = lagBytes == null ? null : Duration.ofSeconds(lagBytes);
        return new SessionStatus(
                id,
                "cdc",
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 40_000),
                "",
                false,
                null,
                SessionStatus.Activity.DUMP,
                NOW,
                new SessionStatus.Registration(serverId, name.host(), name.port()),
                new DumpStatus(
                        id,
                        new DumpStatus.Client(name, "cdc", "", true),
                        state,
                        true,
                        serverId,
                        null,
                        null,
                        "binlog.000001",
                        4,
                        0,
                        0,
                        lagBytes,
                        lag,
                        Duration.ZERO,
                        ""));
    }

    void connected(SessionStatus... all) {
        sessions = () -> List.of(all);
    }

    int port() {
        return address.getPort();
    }

    /** Connects and sends the text. The rig closes the socket. */
    Socket send(String request) throws IOException {
        Socket socket = new Socket();
        sockets.add(socket);
        socket.setReceiveBufferSize(16_384);
        socket.setSoTimeout(20_000);
        socket.connect(address);
        socket.getOutputStream().write(request.getBytes(UTF_8));
        return socket;
    }

    Socket ask(String path) throws IOException {
        return send("GET " + path + " HTTP/1.1\r\nHost: relay\r\n\r\n");
    }

    /** The body of a reply that must be a 200. */
    String get(String path) throws IOException {
        String reply = readToEnd(ask(path));
        assertThat(reply).startsWith("HTTP/1.1 200 ");
        return reply.substring(reply.indexOf("\r\n\r\n") + 4);
    }

    static String readToEnd(Socket socket) throws IOException {
        return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }

    @Override
    public void close() throws IOException {
        for (Socket socket : sockets) {
            socket.close();
        }
        loop.shutdownGracefully(0, 2, TimeUnit.SECONDS).awaitUninterruptibly();
        reportThread.shutdownGracefully(0, 2, TimeUnit.SECONDS);
        store.close();
    }

    private Readiness readiness() {
        return Readiness.of(listening, !store.view().isEmpty());
    }

    private SyncerStatus syncer() {
        Duration lag = syncerLag;
        return new SyncerStatus(
                lag == null ? SyncerState.BACKOFF : SyncerState.STREAMING,
                "",
                NOW,
                1,
                new Endpoint("db1", 3306),
                "repl",
                0,
                lag == null ? null : lag.toSeconds(),
                lag,
                false,
                List.of(),
                false,
                false,
                lag,
                false);
    }
}
