package io.binlogrelay.server.upstream;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionFence;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.status.SourceLogins;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.upstream.failure.RetryPolicy;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.IngestProgress;
import io.binlogrelay.server.upstream.source.AheadCandidate;
import io.binlogrelay.server.upstream.source.IdleConnections;
import io.binlogrelay.server.upstream.source.PendingProbe;
import io.binlogrelay.server.upstream.source.ReadOnlyWatch;
import io.binlogrelay.server.upstream.source.SemiSyncWait;
import io.binlogrelay.server.upstream.source.SideConnection;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceConnector;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.server.upstream.source.SourceTarget;
import io.binlogrelay.server.upstream.source.SourceTrial;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs one {@link SyncSession} at a time, each under a new session id, and carries out the admin's commands. {@link
 * SyncerState} lists the states that it goes through. Its fields belong to the loop; the public methods may be called
 * from any thread.
 */
public final class Syncer implements SyncerControl {
    /** A session that streamed for this long was sound, even if the source wrote nothing. */
    private static final Duration SOUND_SESSION = Duration.ofSeconds(5);

    private static final Duration CURRENT_LAG = Duration.ofSeconds(1);

    /** The session that is to follow a pause. */
    private record Retry(TrySyncOutcome before, ScheduledFuture<?> timer) {}

    private final BiFunction<SessionId, SyncSession.Listener, SyncSession> sessions;
    private final SourceTarget target;
    private final IdleConnections idle;
    private final PendingProbe pending;
    private final RetryPolicy retries;
    private final RepairTurns repairTurns;
    private final SyncerReporter reporter;
    private final ReadOnlyWatch watch;
    private final SourceReload reloads;
    private final BinlogStore store;
    private final SyncerThreads threads;
    private final Counters counters;
    private final SessionFence fence = new SessionFence();
    private volatile @Nullable SyncSession session;
    private volatile @Nullable SourceEnd sourceEnd;
    private long sessionCount;
    private @Nullable Position endAtStart;
    private @Nullable Retry retry;

    /** How the sessions fare that the last restart began: the connection of the first stream, or the first failure. */
    private CompletableFuture<Source> sinceRestart = new CompletableFuture<>();

    /** Set while the sessions are finding out whether the source's new binlog continues the store. */
    private TrySyncOutcome.@Nullable NewBinlog newBinlog;

    /** The answer that an admin is waiting for after START REPLICA NEW GENERATION. */
    private @Nullable CompletableFuture<String> forcing;

    Syncer(
            BiFunction<SessionId, SyncSession.Listener, SyncSession> sessions,
            SourceTarget target,
            IdleConnections idle,
            PendingProbe pending,
            RetryPolicy retries,
            SyncerReporter reporter,
            SourceConnector connector,
            SourceTrial trial,
            BinlogStore store,
            SyncerThreads threads,
            Counters counters) {
        this.sessions = sessions;
        this.target = target;
        this.idle = idle;
        this.pending = pending;
        this.retries = retries;
        this.repairTurns = new RepairTurns(target.config().maxBackoff());
        this.reporter = reporter;
        this.store = store;
        this.threads = threads;
        this.counters = counters;
        Steering steering = new Steering();
        this.watch = new ReadOnlyWatch(connector, target, threads, steering);
        this.reloads = new SourceReload(target, trial, steering, store::view, threads);
    }

    /** The source's latest word on where its binlog ends; null if there has been none. */
    public @Nullable SourceEnd sourceEnd() {
        return sourceEnd;
    }

    /** Where pass-through may go: never to a server that the syncer has refused, or has yet to check. Null if nowhere. */
    public @Nullable Endpoint acceptedSource() {
        return target.accepted();
    }

    @Override
    public SyncerStatus status() {
        return reporter.status(progress());
    }

    private @Nullable IngestProgress progress() {
        SyncSession current = session;
        return current == null ? null : current.progress();
    }

    @Override
    public CompletableFuture<Void> settingsRead() {
        return pending.done();
    }

    /**
     * Whether the saved settings are the source's, as far as the relay can know: it has all of the source's binlog, and
     * has read the settings since the newest file began.
     */
    public boolean settingsAreCurrent() {
        Duration lag = reporter.lag(progress());
        return lag != null && lag.compareTo(CURRENT_LAG) <= 0 && !pending.isRequested();
    }

    /** For the end of the process: as {@link #stop}, and leaves no connection open. */
    public CompletableFuture<Void> close() {
        return stop().whenCompleteAsync((stopped, failure) -> idle.close(), threads.loop());
    }

    @Override
    public CompletableFuture<Void> start() {
        return CompletableFuture.runAsync(
                () -> {
                    if (session != null) {
                        counters.increment(Counter.JOINED_TRIGGERS);
                    } else {
                        restart(TrySyncOutcome.NONE);
                    }
                },
                threads.loop());
    }

    @Override
    public CompletableFuture<Void> stop() {
        return CompletableFuture.supplyAsync(
                        () -> {
                            abandon("the syncer was stopped");
                            sinceRestart.cancel(false);
                            watch.stop();
                            pending.stopWaiting();
                            reporter.stopped();
                            return settle();
                        },
                        threads.loop())
                .thenCompose(settling -> settling);
    }

    @Override
    public CompletableFuture<Void> changeSource(
            @Nullable String host, @Nullable Integer port, @Nullable String user, @Nullable Secret password) {
        return target.change(old -> old.with(status().source(), host, port, user, password), this::onSourceChanged);
    }

    @Override
    public CompletableFuture<Void> resetSource() {
        return target.change(old -> SourceOverride.NONE, this::onSourceChanged);
    }

    @Override
    public CompletableFuture<String> forceGeneration() {
        CompletableFuture<String> answer = new CompletableFuture<>();
        threads.loop().execute(() -> {
            if (reporter.state() == SyncerState.STREAMING || store.view().isEmpty()) {
                answer.completeExceptionally(new IllegalStateException(
                        "Nothing to force: the source continues what the relay has. See SHOW REPLICA STATUS"));
            } else {
                restart(new TrySyncOutcome.Forced());
                forcing = answer;
            }
        });
        return answer;
    }

    /**
     * Puts the file's new settings in force, or none of them. Call it again only once the result is there.
     *
     * @param renewedFiles whether a TLS file has new content, which is then tried like a new setting
     * @param onLateRefusal gets the cause, on the loop, if the old settings come back after the result was given
     * @return what the admin should know. Fails with an IOException that says why the old settings stay
     */
    public CompletableFuture<List<String>> reload(
            SourceConfig edited, boolean renewedFiles, Consumer<String> onLateRefusal) {
        return CompletableFuture.completedFuture(edited)
                .thenComposeAsync(settings -> reloads.run(settings, renewedFiles, onLateRefusal), threads.loop());
    }

    /** The settings in force, without what CHANGE REPLICATION SOURCE TO has set. */
    public SourceConfig settingsFromFile() {
        return target.fromFile();
    }

    /** See {@link SourceLogins}. */
    public CompletableFuture<SourceLogins.Tried> tryLogins() {
        return CompletableFuture.completedFuture(reloads).thenComposeAsync(SourceReload::tryInForce, threads.loop());
    }

    /** The config keys that CHANGE REPLICATION SOURCE TO outranks. */
    public List<String> overriddenKeys() {
        return target.overriddenKeys();
    }

    private void onSourceChanged() {
        idle.close();
        reporter.sourceChanged();
        if (!reporter.state().awaitsStart()) {
            restart(TrySyncOutcome.NONE);
        }
    }

    private void restart(TrySyncOutcome before) {
        abandon("another command took over");
        sinceRestart.cancel(false);
        sinceRestart = new CompletableFuture<>();
        watch.restart();
        retries.reset();
        newBinlog = null;
        reporter.forgetFailure();
        pending.request();
        begin(before);
    }

    private void begin(TrySyncOutcome before) {
        retry = null;
        SessionId id = fence.admit(++sessionCount);
        endAtStart = store.view().end();
        reporter.connecting(id);
        SyncSession next = sessions.apply(id, new Reports());
        session = next;
        next.start(before);
    }

    /** Fences the session, if there is one, and calls off whatever was to follow. */
    private void abandon(String why) {
        assert threads.inLoop();
        SyncSession old = session;
        session = null;
        if (old != null) {
            old.fence();
            reporter.sessionEnded(old.progress());
            idle.closeUnlessSemiSync();
            reporter.aheadCandidate(null);
            reporter.passedOver(null);
        }
        if (retry != null) {
            retry.timer().cancel(false);
            retry = null;
        }
        if (forcing != null) {
            forcing.completeExceptionally(new IllegalStateException("The new generation has not begun: " + why));
            forcing = null;
        }
    }

    private void endSession(String why) {
        boolean streamed = reporter.state() == SyncerState.STREAMING;
        boolean lasted = reporter.timeInState().compareTo(SOUND_SESSION) > 0;
        if (streamed && (lasted || !Objects.equals(endAtStart, store.view().end()))) {
            retries.reset();
        }
        abandon(why);
        if (streamed) {
            // The source may stay away for long, and what it sent should not stay unsynced meanwhile. If this fails,
            // the next TrySync meets the same fault and reports it.
            settle();
        }
    }

    private CompletableFuture<Void> settle() {
        return threads.runOnWriter(() -> store.writer().settle());
    }

    private long damagedFiles() {
        return store.toFetchAgain().stream().filter(Segment::awaitsRepair).count();
    }

    private void beginAfterPause(TrySyncOutcome before) {
        retry = new Retry(
                before, threads.loop().schedule(() -> begin(before), retries.nextPauseNanos(), TimeUnit.NANOSECONDS));
    }

    private final class Steering implements ReadOnlyWatch.Listener, SourceReload.Syncing {
        @Override
        public SyncerState state() {
            return reporter.state();
        }

        @Override
        public void onChange() {
            SyncSession current = session;
            if (current != null) {
                current.probeNow();
            } else if (retry != null) {
                retry.timer().cancel(false);
                begin(retry.before());
            }
        }

        /** The idle connections stay until the new stream runs, since the gap may begin a lock-out. */
        @Override
        public CompletableFuture<Source> reconnect() {
            reporter.sourceChanged();
            restart(TrySyncOutcome.NONE);
            return sinceRestart;
        }

        @Override
        public void carryOn() {
            if (state().awaitsStart()) {
                idle.closeUnlessSemiSync();
                reporter.sourceChanged();
            } else if (state() != SyncerState.HALTED) {
                watch.restart();
                if (target.addresses().size() == 1) {
                    reporter.passedOver(null);
                }
            }
        }
    }

    private final class Reports implements SyncSession.Listener {
        private @Nullable Source source;

        @Override
        public void onStep(SyncerState state, String step) {
            reporter.step(state, step);
        }

        @Override
        public void onSource(Source chosen) {
            source = chosen;
            Generation current = store.view().current();
            target.use(chosen.endpoint(), current != null && chosen.facts().originOf(current) != null);
        }

        @Override
        public void onStreaming(SourceFacts facts) {
            Segment active = store.view().active();
            newBinlog = null;
            target.use(target.endpoint(), true);
            pending.saved(facts.askedNanos());
            idle.openTo(facts);
            watch.streamBegan(facts.isWritable());
            if (damagedFiles() == 0) {
                repairTurns.reset();
            }
            reporter.streamBegan(facts, active);
            sinceRestart.complete(requireNonNull(source));
            if (forcing != null) {
                forcing.complete(reporter.generationForced(active.generation()));
                forcing = null;
            }
        }

        @Override
        public void onFacts(SourceFacts facts) {
            reporter.streaming(facts);
        }

        @Override
        public void onSourceEnd(SourceEnd end) {
            sourceEnd = end;
        }

        @Override
        public void onAheadCandidate(AheadCandidate.@Nullable Finding finding) {
            reporter.aheadCandidate(finding);
        }

        @Override
        public void onPassedOver(@Nullable String why) {
            reporter.passedOver(why);
        }

        @Override
        public void onLetIn() {
            reporter.notShutOut();
        }

        @Override
        public void onShutOut() {
            reporter.shutOut();
        }

        /**
         * While commits wait for the relay, a repair that may take minutes must not have the stream's connection. The
         * active file is the exception: a restart would cut it at the damage, and lose commits that were acknowledged.
         */
        @Override
        public void onRepairShutOut() {
            StoreView view = store.view();
            boolean canWait = SemiSyncWait.isPossible(target.config(), view)
                    && !view.active().awaitsRepair();
            if (!canWait
                    && repairTurns.request(damagedFiles(), counters.get(Counter.REPAIRS), reporter.timeInState())) {
                onOutdated("the account has no second connection, and a damaged file must be fetched again");
            }
        }

        @Override
        public boolean takeRepairTurn() {
            return repairTurns.take();
        }

        @Override
        public void onOutdated(String why) {
            reporter.outdated(why);
            onOutcome(TrySyncOutcome.NONE);
        }

        @Override
        public void onOutcome(TrySyncOutcome outcome) {
            // A forced generation may take a survey first, and the admin waits for the session after that.
            CompletableFuture<String> stillForcing =
                    outcome instanceof TrySyncOutcome.Surveyed || outcome instanceof TrySyncOutcome.FirstFile
                            ? forcing
                            : null;
            if (stillForcing != null) {
                forcing = null;
            }
            endSession("the source ended the dump");
            forcing = stillForcing;
            if (retries.mayFollowAtOnce()) {
                begin(outcome);
            } else {
                reporter.enter(SyncerState.BACKOFF, "the source's answers keep changing");
                beginAfterPause(outcome);
            }
        }

        @Override
        public void onFailure(SyncFailure failure) {
            endSession(failure.reason());
            if (SideConnection.isAccountLimit(failure)) {
                // This passes as soon as the source has noticed the end of the last session, so it breaks no series.
                backOff(failure);
                return;
            }
            pending.stopWaiting();
            sinceRestart.completeExceptionally(failure);
            boolean stuck = retries.mustHalt(failure, store.view().end(), threads.nanoTime());
            if (stuck && newBinlog == null && failure.showsNewBinlog()) {
                reporter.backingOff(failure);
                newBinlog = new TrySyncOutcome.NewBinlog(failure);
                begin(newBinlog);
            } else if (stuck) {
                watch.stop();
                reporter.halted(failure);
            } else {
                // After any other failure the source may be away for long, and come back with its old binlog.
                newBinlog = failure.kind() == SyncFailure.Kind.DIVERGED ? newBinlog : null;
                backOff(failure);
            }
        }

        private void backOff(SyncFailure failure) {
            reporter.backingOff(failure);
            beginAfterPause(newBinlog != null ? newBinlog : TrySyncOutcome.NONE);
        }
    }
}
