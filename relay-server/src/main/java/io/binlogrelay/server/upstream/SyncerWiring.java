package io.binlogrelay.server.upstream;

import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.failure.RetryPolicy;
import io.binlogrelay.server.upstream.ingest.DumpRequester;
import io.binlogrelay.server.upstream.repair.RepairScheduler;
import io.binlogrelay.server.upstream.repair.Repairer;
import io.binlogrelay.server.upstream.source.AheadCandidate;
import io.binlogrelay.server.upstream.source.IdleConnections;
import io.binlogrelay.server.upstream.source.PendingProbe;
import io.binlogrelay.server.upstream.source.RelayIdentity;
import io.binlogrelay.server.upstream.source.SettingsReader;
import io.binlogrelay.server.upstream.source.SideConnection;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceConnector;
import io.binlogrelay.server.upstream.source.SourceDialer;
import io.binlogrelay.server.upstream.source.SourceFinder;
import io.binlogrelay.server.upstream.source.SourceMonitor;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.server.upstream.source.SourceProbe;
import io.binlogrelay.server.upstream.source.SourceTarget;
import io.binlogrelay.server.upstream.source.SourceTrial;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.server.upstream.trysync.DumpPreparer;
import io.binlogrelay.storage.BinlogStore;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Function;

/** Puts the syncer together, and the parts of each of its sessions. Each part is given only what it uses. */
public final class SyncerWiring {
    private SyncerWiring() {}

    /** Reads the saved override from the disk. The syncer is stopped until {@link Syncer#start}. */
    public static Syncer syncer(
            RelayIdentity relay,
            SourceConfig atStart,
            SourceOverride.File overrideFile,
            SourceConnector connector,
            BinlogStore store,
            SyncerThreads threads,
            Executor repairThread,
            InstantSource clock,
            Counters counters,
            OperatorLog operatorLog)
            throws IOException {
        SourceTarget target = new SourceTarget(atStart, overrideFile, threads);
        SourceProbe probe = new SourceProbe(relay, atStart, store, threads, clock);
        Repairer repairer = new Repairer(store, threads::nanoTime, counters, operatorLog);
        // A repair's dump is received like any other, with the repair thread in the writer's place.
        SyncerThreads repairThreads = new SyncerThreads(threads.loop(), repairThread);
        repairer.keepRereading(repairThreads);
        IdleConnections idle = new IdleConnections(connector, target, threads);
        PendingProbe pending = new PendingProbe(store, threads);
        BiFunction<SessionId, SyncSession.Listener, SyncSession> sessions = (id, listener) -> {
            // A session keeps these settings, so that its proof and its dump agree on semi_sync.
            SourceConfig config = target.config();
            DumpRequester repairRequester = new DumpRequester(relay, config, repairThreads, counters);
            DumpPreparer preparer = new DumpPreparer(config, store, repairer, threads, counters, operatorLog, clock);
            DumpRequester requester = new DumpRequester(relay, config, threads, counters);
            SourceDialer dialer = new SourceDialer(id, connector, target::config, probe, threads);
            SourceFinder finder = new SourceFinder(dialer, idle, target, config, store, threads);
            Function<Source, SideJobs> sideJobs = source -> {
                Function<Duration, SideConnection> side = pauseAfterFailure -> new SideConnection(
                        id, dialer, source.endpoint(), pauseAfterFailure, threads, listener::onFailure);
                Duration period = config.probePeriod();
                SettingsReader settings = new SettingsReader(
                        source.facts(),
                        side.apply(Duration.ZERO),
                        idle,
                        probe,
                        pending,
                        period,
                        store,
                        listener::onFacts);
                SideConnection forRepairs = side.apply(period);
                return new SideJobs(
                        new SourceMonitor(
                                source.facts(), side.apply(period), finder, settings, config, store, threads, listener),
                        settings,
                        new AheadCandidate(side.apply(period), finder, period, store, threads, listener),
                        new RepairScheduler(id, forRepairs, repairRequester, repairThreads, store, repairer),
                        forRepairs);
            };
            return new SyncSession(id, threads, finder, preparer, requester, sideJobs, listener);
        };
        RetryPolicy retries = new RetryPolicy(atStart.maxBackoff(), relay.uuid());
        SyncerReporter reporter = new SyncerReporter(target, store::view, threads, clock, operatorLog);
        SourceTrial trial = new SourceTrial(connector, relay.serverId());
        return new Syncer(
                sessions, target, idle, pending, retries, reporter, connector, trial, store, threads, counters);
    }
}
