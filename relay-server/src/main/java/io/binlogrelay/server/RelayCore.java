package io.binlogrelay.server;

import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.DumpService;
import io.binlogrelay.server.retention.Offload;
import io.binlogrelay.server.retention.RetentionService;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.sql.SqlEngine;
import io.binlogrelay.server.sql.admin.AdminStatements;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.log.StoreBinlogs;
import io.binlogrelay.server.sql.show.SearchStatements;
import io.binlogrelay.server.sql.show.ShowStatements;
import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.upstream.Syncer;
import io.binlogrelay.server.upstream.SyncerWiring;
import io.binlogrelay.server.upstream.source.RelayIdentity;
import io.binlogrelay.server.upstream.source.SourceConnector;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.internal.PlatformDependent;
import java.io.IOException;
import java.time.InstantSource;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;

/**
 * The parts of a relay that need no socket, put together: store, syncer, retention, dump service and SQL. It makes no
 * thread and reaches the outside only through what it is given, so {@link Relay} and the simulation run the same wiring.
 */
public final class RelayCore {
    /**
     * The threads on which the parts run. Whoever made them stops them.
     *
     * @param source the syncer's state and timers
     * @param writer every append and fsync; one task at a time, in order
     * @param repair fills the new copy of a damaged file; one task at a time, in order
     * @param disk reads of the store for dumps and of what start-up skipped, and syncs ahead of the writer
     * @param filter reads of the store for the dumps of accounts with a table filter
     * @param sql statements that wait for the disk or are too long for an event loop
     * @param search the statements that search the stored transactions
     */
    public record Threads(
            EventExecutor source,
            Executor writer,
            Executor repair,
            EventExecutor retention,
            Executor disk,
            Executor filter,
            Executor sql,
            Executor search) {}

    /** Start-up and the clients that come back have the disk to themselves for this long. */
    private static final int CHECK_PAUSE_SECONDS = 5;

    private final Threads threads;
    private final Counters counters = new Counters();
    private final AccessByUser access = new AccessByUser();
    private final OperatorLog operatorLog;
    private final BinlogStore store;
    private final UUID uuid;
    private final Syncer syncer;
    private final RetentionService retention;
    private final DumpService dumps;
    private final SqlEngine sql;

    private volatile RelayConfig config;

    /**
     * Opens and recovers the store, which the caller closes. Nothing runs until {@link #start}.
     *
     * @param dumpFiles how many dumps at a time may keep a file open
     */
    public RelayCore(
            RelayConfig config,
            Threads threads,
            InstantSource clock,
            Disk disk,
            SourceConnector connector,
            Sessions sessions,
            int dumpFiles)
            throws IOException {
        this.config = config;
        this.threads = threads;
        operatorLog = new OperatorLog(clock);
        store = BinlogStore.open(disk, config.dataDir());
        store.writer().syncAheadOn(threads.disk());
        if (config.syncBeforeServing()) {
            store.writer().syncBeforePublishing();
        }
        try {
            uuid = store.relayUuid(config.serverId());
            syncer = SyncerWiring.syncer(
                    new RelayIdentity(config.serverId(), uuid, config.listen().address()),
                    config.source(),
                    new SourceOverride.File(disk, config.dataDir()),
                    connector,
                    store,
                    new SyncerThreads(threads.source(), threads.writer()),
                    threads.repair(),
                    clock,
                    counters,
                    operatorLog);
        } catch (IOException | RuntimeException e) {
            try (store) {
                throw e;
            }
        }
        retention = new RetentionService(
                store,
                Offload.none(store),
                sessions,
                operatorLog,
                clock,
                disk,
                config.dataDir(),
                config.retention(),
                threads.retention());
        dumps = new DumpService(
                new DumpService.Settings(
                        config.serverId(),
                        config.midTransaction(),
                        config.parkTimeout(),
                        config.cacheBytes(),
                        PlatformDependent.maxDirectMemory(),
                        dumpFiles,
                        clock),
                store,
                threads.disk(),
                threads.filter(),
                access,
                syncer::sourceEnd,
                syncer::settingsAreCurrent,
                retention::dumpEnded,
                counters,
                operatorLog);
        Binlogs log = new StoreBinlogs(store, Offload.none(store));
        sql = new SqlEngine(
                new GlobalVariables(this::config, uuid, log, syncer),
                new ShowStatements(this::config, access, log, sessions, syncer, () -> null, counters, clock),
                new SearchStatements(
                        (criteria, pace) -> new Search(store, criteria, pace),
                        access,
                        syncer::status,
                        clock,
                        threads.search()),
                new AdminStatements(log, sessions, syncer, operatorLog),
                log,
                syncer,
                clock,
                threads.sql());
    }

    /** Completes once the syncer has begun its first session, whether or not the source is there. */
    public CompletableFuture<Void> start() {
        store.checkSkippedBlocks(
                task -> threads.source().schedule(task, CHECK_PAUSE_SECONDS, TimeUnit.SECONDS), threads.disk());
        retention.start();
        return syncer.start();
    }

    /** @param reloaded from {@link RelayConfig#reloadedFrom} */
    void reload(RelayConfig reloaded) {
        retention.reload(reloaded.retention());
        config = reloaded;
        reloaded.accounts().forEach(account -> access.set(account.login().user(), account.access()));
        dumps.accessChanged();
    }

    public BinlogStore store() {
        return store;
    }

    public Syncer syncer() {
        return syncer;
    }

    public DumpService dumps() {
        return dumps;
    }

    public SqlEngine sql() {
        return sql;
    }

    RetentionService retention() {
        return retention;
    }

    RelayConfig config() {
        return config;
    }

    UUID uuid() {
        return uuid;
    }

    Counters counters() {
        return counters;
    }

    OperatorLog operatorLog() {
        return operatorLog;
    }
}
