package io.binlogrelay.server;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.archive.ArchiveLink;
import io.binlogrelay.server.archive.ArchiveService;
import io.binlogrelay.server.archive.BucketOrSyncer;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.downstream.dump.DumpService;
import io.binlogrelay.server.reload.LiveParts;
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
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.Reloads;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.SourceLogins;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.threads.PatientThreads;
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
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The parts of a relay that need no socket, put together: store, syncer, archive, retention, dump service and SQL. It makes no
 * thread and reaches the outside only through what it is given, so {@link Relay} and the simulation run the same wiring.
 */
public final class RelayCore implements LiveParts.Core {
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
    /** Null if there is no source. */
    private final @Nullable Syncer syncer;

    private final @Nullable ArchiveService archive;
    private final SyncerControl control;
    private final RetentionService retention;
    private final DumpService dumps;
    private final SqlEngine sql;

    private volatile RelayConfig config;

    /**
     * Opens and recovers the store, which the caller closes. Nothing runs until {@link #start}.
     *
     * @param dumpFiles how many dumps at a time may keep a file open
     * @param archiveLink null unless the config has an archive
     */
    public RelayCore(
            RelayConfig config,
            Threads threads,
            InstantSource clock,
            Disk disk,
            SourceConnector connector,
            Sessions sessions,
            Reloads reloads,
            int dumpFiles,
            @Nullable ArchiveLink archiveLink)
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
            archive = archiveLink == null
                    ? null
                    : new ArchiveService(
                            config,
                            archiveLink,
                            new ArchiveService.Host(
                                    store, disk, threads.source(), threads.writer(), clock, counters, operatorLog));
            syncer = !config.source().isConfigured()
                    ? null
                    : SyncerWiring.syncer(
                            new RelayIdentity(
                                    config.serverId(), uuid, config.listen().address()),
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
        control = archive == null ? requireNonNull(syncer) : new BucketOrSyncer(archive, syncer);
        Offload offload = archive == null ? Offload.none(store) : archive.offload();
        retention = new RetentionService(
                store,
                offload,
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
                archiveLink == null ? threads.filter() : new PatientThreads(archiveLink.reading()),
                access,
                syncer == null ? () -> null : syncer::sourceEnd,
                syncer == null ? () -> control.status().state() == SyncerState.STREAMING : syncer::settingsAreCurrent,
                retention.consumers()::dumpEnded,
                counters,
                operatorLog);
        Binlogs log = new StoreBinlogs(store, offload);
        sql = new SqlEngine(
                new GlobalVariables(this::config, uuid, log, control),
                new ShowStatements(this::config, access, log, sessions, control, this::archiveStatus, counters, clock),
                new SearchStatements(
                        (criteria, pace) -> new Search(store, criteria, pace),
                        access,
                        control::status,
                        clock,
                        new PatientThreads(threads.search())),
                new AdminStatements(log, sessions, control, retention.consumers(), reloads, operatorLog),
                log,
                control,
                clock,
                threads.sql());
    }

    /**
     * Completes once the syncer has begun its first session, whether or not the source is there. If an empty store is first
     * filled from the archive, it does not wait for that.
     */
    public CompletableFuture<Void> start() {
        store.checkSkippedBlocks(
                task -> threads.source().schedule(task, CHECK_PAUSE_SECONDS, TimeUnit.SECONDS), threads.disk());
        retention.start();
        CompletableFuture<Void> restored = archive == null ? CompletableFuture.completedFuture(null) : archive.start();
        CompletableFuture<Void> started = syncer == null ? restored : restored.thenCompose(done -> syncer.start());
        return restored.isDone() ? started : CompletableFuture.completedFuture(null);
    }

    /** For the end of the process. Completes once nothing appends to the store any more, and all of it is synced. */
    CompletableFuture<Void> stopAppending() {
        if (archive != null) {
            archive.stopFollowing();
        }
        // The syncer may be started by the archive's last round, so that has to end first.
        return archive == null
                ? requireNonNull(syncer).close()
                : CompletableFuture.runAsync(() -> {}, threads.writer())
                        .thenCompose(done -> syncer == null ? CompletableFuture.completedFuture(null) : syncer.close());
    }

    /** Whether clients may be let in. */
    public boolean hasBinlog() {
        return !store.view().isEmpty() && !(archive != null && archive.isRestoring());
    }

    /** Where pass-through may go; null if nowhere. */
    @Nullable
    Endpoint acceptedSource() {
        return syncer == null ? null : syncer.acceptedSource();
    }

    /** Null without an archive. */
    public @Nullable ArchiveStatus archiveStatus() {
        return archive == null ? null : archive.status();
    }

    @Override
    public @Nullable ArchiveService archive() {
        return archive;
    }

    @Override
    public List<String> reloadSource(SourceConfig reloaded, boolean renewedFiles, Consumer<String> onLateRefusal)
            throws IOException {
        try {
            return syncer == null
                    ? List.of()
                    : syncer.reload(reloaded, renewedFiles, onLateRefusal).join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof IOException refusal) {
                throw refusal;
            }
            throw e;
        }
    }

    @Override
    public boolean takeBackSource() {
        SourceConfig inForce = requireNonNull(syncer).settingsFromFile();
        boolean differs = !inForce.equals(config.source());
        config = config.withSource(inForce);
        return differs;
    }

    CompletableFuture<SourceLogins.Tried> tryLogins() {
        return syncer == null
                ? CompletableFuture.completedFuture(new SourceLogins.Tried(List.of()))
                : syncer.tryLogins();
    }

    @Override
    public List<String> overriddenKeys() {
        return syncer == null ? List.of() : syncer.overriddenKeys();
    }

    @Override
    public void reload(RelayConfig reloaded) {
        retention.reload(reloaded.retention());
        config = reloaded;
        reloaded.accounts().forEach(account -> access.set(account.login().user(), account.access()));
        dumps.accessChanged();
    }

    public BinlogStore store() {
        return store;
    }

    public SyncerControl syncer() {
        return control;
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

    @Override
    public RelayConfig config() {
        return config;
    }

    UUID uuid() {
        return uuid;
    }

    Counters counters() {
        return counters;
    }

    @Override
    public OperatorLog operatorLog() {
        return operatorLog;
    }
}
