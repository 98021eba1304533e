package io.binlogrelay.server;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.archive.ArchiveLink;
import io.binlogrelay.server.archive.ArchiveService;
import io.binlogrelay.server.archive.bucket.S3Bucket;
import io.binlogrelay.server.archive.format.InParallel;
import io.binlogrelay.server.archive.ship.Archiver;
import io.binlogrelay.server.audit.AuditOutput;
import io.binlogrelay.server.audit.AuditTrail;
import io.binlogrelay.server.client.SourceClient;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.downstream.Listener;
import io.binlogrelay.server.downstream.command.CommandService;
import io.binlogrelay.server.downstream.connection.ConnectionIds;
import io.binlogrelay.server.downstream.connection.ConnectionRegistry;
import io.binlogrelay.server.downstream.dump.filtered.FilteredBlocks;
import io.binlogrelay.server.downstream.login.LoginService;
import io.binlogrelay.server.http.CertificateExpiry;
import io.binlogrelay.server.http.HttpAccess;
import io.binlogrelay.server.http.HttpGate;
import io.binlogrelay.server.http.HttpPort;
import io.binlogrelay.server.http.Readiness;
import io.binlogrelay.server.http.RelayInfo;
import io.binlogrelay.server.http.RelayStatus;
import io.binlogrelay.server.http.StatusToken;
import io.binlogrelay.server.limits.ClientLimits;
import io.binlogrelay.server.proxy.ProxyService;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.reload.ContactNote;
import io.binlogrelay.server.reload.LiveParts;
import io.binlogrelay.server.reload.Reloader;
import io.binlogrelay.server.search.BusiestTables;
import io.binlogrelay.server.search.TableWatch;
import io.binlogrelay.server.status.OldPasswordUse;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.Reloads;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.transport.Transport;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.LocalDisk;
import io.netty.channel.EventLoopGroup;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.DefaultThreadFactory;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.logging.log4j.core.LoggerContext;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A running relay: a {@link RelayCore} with the MySQL and HTTP ports around it. It makes and stops every thread but the
 * JVM's and the logging library's own.
 */
public final class Relay implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Relay.class);

    private static final int DISK_THREADS = 4;
    private static final int SQL_THREADS = 2;
    private static final int SEARCH_THREADS = 2;
    private static final int LOOKUP_THREADS = 8;
    private static final int ARCHIVE_READ_THREADS = 16;

    /** Enough for every thread that may be waiting for the bucket. */
    private static final int ARCHIVE_CALL_THREADS = 48;

    /** The next reload, and the late refusals of the running one and the one before. */
    private static final int MAX_QUEUED_RELOAD_TASKS = 3;

    private static final int MAX_QUEUED_LOOKUPS = 10_000;
    private static final int STOP_SECONDS = 10;

    private interface StopStep<T> {
        void run(T part) throws Exception;
    }

    /** The steps of a shutdown. They run in the reverse of the order in which they were added. */
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();

    private final InstantSource clock = InstantSource.system();
    private final ConnectionRegistry sessions = new ConnectionRegistry();

    private final Disk disk = new LocalDisk();

    private final List<EventExecutor> eventLoops = new ArrayList<>();

    private final Path configFile;
    private final Reloader reloader;
    private volatile boolean listening;
    private volatile List<CertificateExpiry> certificates = List.of();
    private @Nullable RelayCore core;

    private @Nullable AuditTrail trail;

    /** Volatile, because the HTTP port opens first and asks it who uses an old password. */
    private volatile @Nullable LoginService logins;

    private Relay(Path configFile) {
        this.configFile = configFile;
        reloader = new Reloader(configFile, sparePool("reload", 1, MAX_QUEUED_RELOAD_TASKS), clock);
    }

    /** Returns once clients can connect, whether or not the source is there. The exception is for the operator. */
    public static Relay start(Path configFile, RelayConfig config) throws IOException {
        Relay relay = new Relay(configFile);
        try {
            relay.open(config);
            return relay;
        } catch (IOException | RuntimeException e) {
            relay.close();
            throw e;
        }
    }

    public Reloads reloads() {
        return reloader;
    }

    /**
     * An error such as running out of memory can end an event loop. Its sockets then hang, and nothing replaces it.
     *
     * @throws IOException with a message for the operator, if that has happened
     */
    public void checkThreads() throws IOException {
        if (eventLoops.stream().anyMatch(EventExecutor::isShuttingDown)) {
            throw new IOException("a thread that serves sockets has died, and the log says why; start the relay again");
        }
    }

    /** Has the log and the audit trail count what they have held back for a minute. Call it often. */
    public void logDueRepeats() {
        operatorLog().logDueRepeats();
        requireNonNull(trail).renewDueQuotas();
    }

    public OperatorLog operatorLog() {
        return requireNonNull(core).operatorLog();
    }

    @Override
    public void close() {
        listening = false;
        while (!parts.isEmpty()) {
            try {
                parts.pop().close();
            } catch (Exception e) {
                LOG.warn("Did not stop cleanly; the next start recovers: {}", Reason.of(e));
            }
        }
    }

    private void open(RelayConfig config) throws IOException {
        ClientLimits limits = ClientLimits.of(config);
        Executor lookups = sparePool("source-lookup", LOOKUP_THREADS, MAX_QUEUED_LOOKUPS);
        Executor auditThread = pool("audit", 1);
        onStop(running -> running.store().close());
        onArchiveStop(ArchiveService::close);
        ArchiveLink archiveLink = config.archive() == null ? null : archiveLink(config.archive());
        Executor writer = pool("writer", 1);
        Executor repair = pool("repair", 1);
        EventLoopGroup sourceLoop = loops("source", 1);
        onArchiveStop(this::finishShipping);
        onStop(running -> running.stopAppending().get(STOP_SECONDS, TimeUnit.SECONDS));
        RelayCore.Threads threads = new RelayCore.Threads(
                sourceLoop.next(),
                writer,
                repair,
                retentionThread(),
                pool("disk", DISK_THREADS),
                pool("filter", FilteredBlocks.THREADS),
                pool("sql", SQL_THREADS),
                pool("search", SEARCH_THREADS));
        SourceClient client = new SourceClient(sourceLoop, lookups);
        core = new RelayCore(
                config, threads, clock, disk, client::connect, sessions, reloader, limits.dumpFiles(), archiveLink);

        AuditTrail audit = new AuditTrail(
                config.auditFormat(),
                clock,
                auditThread,
                new AuditOutput(LoggerContext.getContext(false).getLogger(AuditTrail.LOGGER), operatorLog(), clock)
                        ::write,
                core.counters());
        trail = audit;
        parts.push(audit::renewAllQuotas);
        TableWatch tables = new TableWatch(core.store(), clock, thread("summary"));
        StatusToken token = new StatusToken();
        HttpGate gate = new HttpGate(HttpAccess.load(config.http()), token, audit, core.counters());
        ContactNote contact = new ContactNote(configFile, token, disk, operatorLog());
        contact.save(config);
        parts.push(() -> contact.remove(config));
        openHttpPort(core, limits, gate, tables.busiest());
        openMysqlPort(core, limits, audit, threads.disk(), lookups);
        LiveParts live = new LiveParts(core, requireNonNull(logins), gate, contact, renewed -> certificates = renewed);

        Position end = core.store().view().end();
        operatorLog()
                .info("Listening on %s as server %d (uuid %s, %s); the store %s"
                        .formatted(
                                config.listen().address(),
                                config.serverId(),
                                core.uuid(),
                                Transport.name(),
                                end == null ? "is empty" : "ends at " + end));
        operatorLog()
                .info("The status page is at %s://%s/"
                        .formatted(
                                config.http().tlsCertificate() == null ? "http" : "https",
                                config.http().address()));
        ClientLimits.Shortfall shortfall = limits.shortfall();
        if (shortfall != null) {
            operatorLog().warn("Further clients will get error 1040: " + shortfall.cause() + "; " + shortfall.remedy());
        }
        tables.start();
        core.start().join();
        reloader.open(live);
    }

    private void openHttpPort(RelayCore core, ClientLimits limits, HttpGate gate, BusiestTables busiest)
            throws IOException {
        RelayConfig config = core.config();
        RelayInfo info =
                new RelayInfo(config.serverId(), core.uuid(), config.listen().address(), clock.instant());
        Supplier<Readiness> readiness = () -> Readiness.of(listening, core.hasBinlog());
        ArchiveService archive = core.archive();
        Supplier<RelayStatus> status = () -> {
            List<SessionStatus> connected = sessions.list();
            return new RelayStatus(
                    core.config().name(),
                    clock.instant(),
                    readiness.get(),
                    connected,
                    core.retention().consumers().gone(connected),
                    core.store().view(),
                    core.retention().unfreedBytes(),
                    core.syncer().status(),
                    reloader.status(core.overriddenKeys()),
                    core.counters().snapshot(),
                    core.operatorLog().recent(),
                    oldPasswordUses(),
                    certificates,
                    archive == null ? null : archive.status());
        };
        certificates = CertificateExpiry.of(config);
        EventExecutor reportThread = thread("http-report");
        new HttpPort(loops("http", 1).next(), reportThread, limits.httpConnections())
                .listen(
                        config.http().address(),
                        gate,
                        reloader,
                        core::tryLogins,
                        info,
                        readiness,
                        status,
                        busiest::look);
    }

    private List<OldPasswordUse> oldPasswordUses() {
        LoginService open = logins;
        return open == null ? List.of() : open.oldPasswordUses();
    }

    private void openMysqlPort(
            RelayCore core, ClientLimits limits, AuditTrail audit, Executor diskThreads, Executor lookups)
            throws IOException {
        RelayConfig config = core.config();
        EventLoopGroup clientLoops = loops("client", Runtime.getRuntime().availableProcessors());
        ProxyService proxy = own(new ProxyService(
                new SourceClient(clientLoops, lookups), core::config, core::acceptedSource, core.counters()));
        logins = new LoginService(
                config,
                limits,
                core.sql()::serverVersion,
                core::hasBinlog,
                new CommandService(
                        core.sql()::open, core.dumps(), proxy::open, limits, core.counters(), core.operatorLog()),
                core.counters(),
                core.operatorLog(),
                audit,
                clock);
        ConnectionIds ids = new ConnectionIds(disk, config.dataDir(), diskThreads);
        own(Listener.start(
                loops("accept", 1), clientLoops, config.listen().address(), limits.sockets(), sessions, ids, logins));
        listening = true;
    }

    private ArchiveLink archiveLink(ArchiveConfig config) throws IOException {
        Executor calls = sparePool("archive-call", ARCHIVE_CALL_THREADS, Integer.MAX_VALUE);
        return new ArchiveLink(
                counters -> new S3Bucket(config, calls, counters),
                ArchiveLink.keysOf(config),
                pool("archive", Archiver.THREADS),
                pool("archive-read", ARCHIVE_READ_THREADS),
                pool("archive-fetch", InParallel.REQUESTS),
                new SecureRandom()::nextLong);
    }

    private void finishShipping(ArchiveService archive) throws InterruptedException, ExecutionException {
        try {
            archive.finish().get(STOP_SECONDS, TimeUnit.SECONDS);
        } catch (TimeoutException e) {
            // What is left is counted below.
        } finally {
            archive.stop();
        }
        long leftBytes = archive.status().lagBytes();
        if (leftBytes > 0) {
            operatorLog()
                    .warn("Stopping with " + Units.formatSize(leftBytes)
                            + " that the archive is not known to have. Keep data_dir until the relay has run again");
        }
    }

    private EventExecutor retentionThread() {
        EventExecutor thread = thread("retention");
        onStop(running -> {
            running.retention().consumers().saveAtShutdown();
            if (!thread.shutdownGracefully(0, STOP_SECONDS, TimeUnit.SECONDS).await(STOP_SECONDS, TimeUnit.SECONDS)) {
                operatorLog().warn("Retention is still deleting files; it goes on at the next start");
            }
        });
        return thread;
    }

    /** For work that can hang, such as name lookups and requests. A shutdown does not wait for it, and idle threads end. */
    private Executor sparePool(String name, int threads, int maxQueued) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                10,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(maxQueued),
                new DefaultThreadFactory(name, true));
        pool.allowCoreThreadTimeOut(true);
        parts.push(pool::shutdown);
        return pool;
    }

    /** One thread with timers. A shutdown neither interrupts it nor waits for it. */
    private EventExecutor thread(String name) {
        EventExecutor thread = new DefaultEventExecutor(new DefaultThreadFactory(name, true));
        parts.push(() -> thread.shutdownGracefully(0, STOP_SECONDS, TimeUnit.SECONDS));
        return thread;
    }

    private EventLoopGroup loops(String name, int threads) {
        EventLoopGroup group = Transport.newGroup(name, threads);
        group.forEach(eventLoops::add);
        parts.push(() ->
                group.shutdownGracefully(0, STOP_SECONDS, TimeUnit.SECONDS).await(STOP_SECONDS, TimeUnit.SECONDS));
        return group;
    }

    /** The queue has no limit, so each user limits what it adds. Never interrupted, since that would close the open file. */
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

    private void onArchiveStop(StopStep<ArchiveService> step) {
        onStop(running -> {
            ArchiveService archive = running.archive();
            if (archive != null) {
                step.run(archive);
            }
        });
    }

    /** The step is skipped if the start failed before there was a core. */
    private void onStop(StopStep<RelayCore> step) {
        parts.push(() -> {
            if (core != null) {
                step.run(core);
            }
        });
    }
}
