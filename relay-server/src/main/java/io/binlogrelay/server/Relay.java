package io.binlogrelay.server;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.client.SourceClient;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.Listener;
import io.binlogrelay.server.downstream.command.CommandService;
import io.binlogrelay.server.downstream.connection.ConnectionIds;
import io.binlogrelay.server.downstream.connection.ConnectionRegistry;
import io.binlogrelay.server.downstream.dump.DumpService;
import io.binlogrelay.server.downstream.login.LoginService;
import io.binlogrelay.server.http.HttpPort;
import io.binlogrelay.server.http.Readiness;
import io.binlogrelay.server.http.RelayInfo;
import io.binlogrelay.server.http.RelayStatus;
import io.binlogrelay.server.proxy.ProxyService;
import io.binlogrelay.server.retention.RetentionService;
import io.binlogrelay.server.sql.SqlEngine;
import io.binlogrelay.server.sql.admin.AdminStatements;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.log.StoreBinlogs;
import io.binlogrelay.server.sql.show.ShowStatements;
import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.transport.Transport;
import io.binlogrelay.server.upstream.Syncer;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.LocalDisk;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running relay. The one place that wires the parts together and owns their threads. */
public final class Relay implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);

    private static final int DISK_THREADS = 4;
    private static final int SQL_THREADS = 2;
    private static final int STOP_SECONDS = 10;

    /** Closed last first. */
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();

    private final InstantSource clock = InstantSource.system();
    private final Counters counters = new Counters();
    private final OperatorLog operatorLog = new OperatorLog(clock);
    private final ConnectionRegistry sessions = new ConnectionRegistry();
    private final Disk disk = new LocalDisk();

    private volatile RelayConfig config;
    private volatile boolean listening;
    private @Nullable LoginService logins;
    private @Nullable RetentionService retention;

    private Relay(RelayConfig config) {
        this.config = config;
    }

    /** Returns once clients can connect, whether or not the source is there. The exception is for the operator. */
    public static Relay start(RelayConfig config) throws IOException {
        Relay relay = new Relay(config);
        try {
            relay.open();
            return relay;
        } catch (IOException | RuntimeException e) {
            relay.close();
            throw e;
        }
    }

    /** Takes over the accounts, the certificate and the retention limits; all or nothing. */
    public void reload(RelayConfig edited) throws IOException {
        RelayConfig merged = config.reloadedFrom(edited);
        requireNonNull(logins).reload(merged);
        requireNonNull(retention).reload(merged.retention());
        config = merged;
    }

    public OperatorLog operatorLog() {
        return operatorLog;
    }

    @Override
    public void close() {
        listening = false;
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("Did not stop cleanly; the next start recovers: {}", e.toString());
            }
        }
    }

    private void open() throws IOException {
        BinlogStore store = own(BinlogStore.open(disk, config.dataDir()));
        UUID uuid = store.relayUuid(config.serverId());
        Syncer syncer = syncer(store, uuid);
        retention =
                own(new RetentionService(store, sessions, operatorLog, clock, config.dataDir(), config.retention()));

        Executor diskThreads = pool("disk", DISK_THREADS);
        DumpService dumps = new DumpService(
                new DumpService.Settings(
                        config.serverId(), config.midTransaction(), config.parkTimeout(), config.cacheBytes(), clock),
                store,
                diskThreads,
                syncer::sourceEnd,
                retention::dumpEnded,
                counters,
                operatorLog);
        Binlogs log = new StoreBinlogs(store);
        SqlEngine sql = new SqlEngine(
                new GlobalVariables(() -> config, uuid, log, syncer),
                new ShowStatements(() -> config, log, sessions, syncer, counters, clock),
                new AdminStatements(log, sessions, syncer, operatorLog),
                log,
                syncer,
                clock,
                pool("sql", SQL_THREADS));
        EventExecutor reportThread = new DefaultEventExecutor(new DefaultThreadFactory("http-report", true));
        // Not waited for: a report that is still being built has nobody left to read it.
        parts.push(() -> reportThread.shutdownGracefully(0, STOP_SECONDS, TimeUnit.SECONDS));
        Supplier<Readiness> readiness = () -> Readiness.of(listening, store.view());
        new HttpPort(loops("http", 1).next(), reportThread)
                .listen(
                        config.http(),
                        new RelayInfo(config.serverId(), uuid, config.listen().address(), clock.instant()),
                        readiness,
                        () -> new RelayStatus(
                                clock.instant(),
                                readiness.get(),
                                sessions.list(),
                                store.view(),
                                syncer.status(),
                                counters.snapshot(),
                                operatorLog.recent()));
        EventLoopGroup clientLoops = loops("client", Runtime.getRuntime().availableProcessors());
        ProxyService proxy = own(new ProxyService(
                new SourceClient(clientLoops, config.source()),
                config,
                () -> syncer.status().source(),
                counters));
        logins = new LoginService(
                config,
                sql::serverVersion,
                () -> !store.view().isEmpty(),
                new CommandService(sql::open, dumps, proxy::open, counters),
                counters,
                operatorLog);
        ConnectionIds ids = new ConnectionIds(disk, config.dataDir(), diskThreads);
        own(Listener.start(loops("accept", 1), clientLoops, config.listen().address(), sessions, ids, logins));
        listening = true;

        Position end = store.view().end();
        operatorLog.info("Listening on %s as server %d (uuid %s, %s); the store %s"
                .formatted(
                        config.listen().address(),
                        config.serverId(),
                        uuid,
                        Transport.name(),
                        end == null ? "is empty" : "ends at " + end));
        operatorLog.info("The status page is at http://" + config.http() + "/");
        retention.start();
        syncer.start().join();
    }

    private Syncer syncer(BinlogStore store, UUID uuid) throws IOException {
        Executor writer = pool("writer", 1);
        EventLoopGroup loop = loops("source", 1);
        Syncer syncer = new Syncer(
                new Upstream(
                        new Upstream.Identity(
                                config.serverId(), uuid, config.listen().address()),
                        config.source(),
                        store,
                        loop.next(),
                        writer,
                        new SourceClient(loop, config.source())::connect,
                        clock,
                        counters,
                        operatorLog),
                new SourceOverride.File(disk, config.dataDir()));
        parts.push(() -> syncer.stop().get(STOP_SECONDS, TimeUnit.SECONDS));
        return syncer;
    }

    private EventLoopGroup loops(String name, int threads) {
        EventLoopGroup group = Transport.newGroup(name, threads);
        parts.push(() ->
                group.shutdownGracefully(0, STOP_SECONDS, TimeUnit.SECONDS).await(STOP_SECONDS, TimeUnit.SECONDS));
        return group;
    }

    /** Its users bound what they queue. Never interrupted: that would close the file being read or written. */
    private Executor pool(String name, int threads) {
        ExecutorService pool = Executors.newFixedThreadPool(threads, new DefaultThreadFactory(name, true));
        parts.push(() -> {
            pool.shutdown();
            if (!pool.awaitTermination(STOP_SECONDS, TimeUnit.SECONDS)) {
                throw new TimeoutException("the " + name + " threads are still waiting for the disk");
            }
        });
        return pool;
    }

    private <T extends AutoCloseable> T own(T part) {
        parts.push(part);
        return part;
    }
}
