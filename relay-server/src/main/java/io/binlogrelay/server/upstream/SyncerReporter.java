package io.binlogrelay.server.upstream;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.StandingWarning;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.IngestProgress;
import io.binlogrelay.server.upstream.source.AheadCandidate;
import io.binlogrelay.server.upstream.source.SemiSyncObstacle;
import io.binlogrelay.server.upstream.source.SemiSyncWait;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.server.upstream.source.SourceTarget;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Holds the syncer's state, and tells the operator of it in the status and the log. Loop only, but for {@link #status} and {@link #lag}. */
final class SyncerReporter {
    /** After this many silent heartbeat periods the last measured lag is no longer shown. */
    private static final int STALE_PERIODS = 3;

    private static final long MIN_PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    /** The part of the status that changes only in {@link #enter}. The rest is measured when somebody asks. */
    private record Entered(
            SyncerState state,
            String reason,
            Instant since,
            long sessionId,
            Endpoint source,
            String user,
            int lastErrorCode,
            List<UUID> relayChain) {}

    private final SourceTarget target;
    private final Supplier<StoreView> store;
    private final SyncerThreads threads;
    private final InstantSource clock;
    private final OperatorLog operatorLog;
    private final StandingWarning retrying;
    private final StandingWarning shutOut;
    private final StandingWarning passedOver;
    private final StandingWarning notWaitedFor;
    private final StandingWarning leftBehind;

    /** That the syncer has halted, or was stopped while commits may wait for it. */
    private final StandingWarning standstill;

    private volatile Entered entered;
    private volatile AheadCandidate.@Nullable Finding ahead;

    /** Set while semi_sync is configured and the source does not wait for acknowledgements. It outlasts a session. */
    private volatile @Nullable SemiSyncObstacle semiSyncObstacle;

    /** The last progress of the newest ended session that had any. */
    private volatile @Nullable IngestProgress lastHeard;

    private long sessionNumber;
    private List<UUID> relayChain = List.of();

    /** What ended the last session; null once another streams, or an admin has stepped in. */
    private volatile @Nullable SyncFailure lastFailure;

    /** Why the last sound stream was ended. A cause that recurs by the clock is logged once. */
    private String outdatedBy = "";

    /** Any thread. */
    SyncerReporter(
            SourceTarget target,
            Supplier<StoreView> store,
            SyncerThreads threads,
            InstantSource clock,
            OperatorLog operatorLog) {

        this.target = target;
        this.store = store;
        this.threads = threads;
        this.clock = clock;
        this.operatorLog = operatorLog;
        this.retrying = new StandingWarning(operatorLog);
        this.shutOut = new StandingWarning(operatorLog);
        this.passedOver = new StandingWarning(operatorLog);
        this.notWaitedFor = new StandingWarning(operatorLog);
        this.leftBehind = new StandingWarning(operatorLog);
        this.standstill = new StandingWarning(operatorLog);

        this.entered = describe(SyncerState.STARTING, "the relay has not turned to the source yet", clock.instant());
        if (!target.overriddenKeys().isEmpty()) {
            operatorLog.info(
                    "CHANGE REPLICATION SOURCE TO outranks the config file: the source is %s@%s. RESET REPLICA ALL undoes that"
                            .formatted(entered.user(), entered.source()));
        }
    }

    /** @param progress of the live session, if it has any */
    SyncerStatus status(@Nullable IngestProgress progress) {
        Entered now = entered;
        IngestProgress fresh = ifFresh(now, progress);
        Duration lag = fresh == null ? null : fresh.lag();
        boolean acknowledging = now.state() == SyncerState.STREAMING
                && progress != null
                && progress.semiSync()
                && semiSyncObstacle == null;
        boolean mayHoldCommits = mayHoldCommits(lag);
        IngestProgress heard = progress != null ? progress : lastHeard;
        AheadCandidate.Finding finding = ahead;
        // Having all that a source has says nothing of how old the relay's data is, if that source is itself behind.
        boolean sourceIsBehind = finding != null;
        String reason = now.reason()
                + (finding == null ? "" : "; " + finding.advice())
                + (mayHoldCommits ? ". " + SemiSyncWait.notice(store.get()) : "");
        return new SyncerStatus(
                now.state(),
                reason,
                now.since(),
                now.sessionId(),
                now.source(),
                now.user(),
                now.lastErrorCode(),
                fresh == null || sourceIsBehind ? null : fresh.lagBytes(),
                sourceIsBehind ? null : lag,
                acknowledging,
                now.relayChain(),
                mayHoldCommits,
                sourceIsBehind,
                heard == null ? null : Duration.ofNanos(threads.nanoTime() - heard.arrivedNanos()),
                now.state() == SyncerState.STREAMING && progress != null && fresh == null);
    }

    /** Call before a session's progress is dropped. */
    void sessionEnded(@Nullable IngestProgress last) {
        if (last != null) {
            lastHeard = last;
        }
    }

    /** The lag that {@link #status} shows, without the cost of the rest. */
    @Nullable
    Duration lag(@Nullable IngestProgress progress) {
        IngestProgress fresh = ifFresh(entered, progress);
        return fresh == null || ahead != null ? null : fresh.lag();
    }

    /** Null unless the syncer is streaming and has heard from the source lately. */
    private @Nullable IngestProgress ifFresh(Entered now, @Nullable IngestProgress progress) {
        boolean isFresh = now.state() == SyncerState.STREAMING
                && progress != null
                && threads.nanoTime() - progress.arrivedNanos() <= staleNanos();
        return isFresh ? progress : null;
    }

    /** A stuck disk and a silent link both show as an unknown lag. */
    private boolean mayHoldCommits(@Nullable Duration lag) {
        SyncFailure failure = lastFailure;
        if (target.config().semiSync() && failure != null && SemiSyncWait.isLockOut(failure)) {
            // Semi-sync may have been turned on since the variables were saved.
            return true;
        }
        return SemiSyncWait.isPossible(target.config(), store.get()) && (lag == null || lag.toNanos() > staleNanos());
    }

    private long staleNanos() {
        return STALE_PERIODS * Math.max(target.config().heartbeatPeriod().toNanos(), MIN_PERIOD_NANOS);
    }

    SyncerState state() {
        return entered.state();
    }

    Duration timeInState() {
        return Duration.between(entered.since(), clock.instant());
    }

    void forgetFailure() {
        lastFailure = null;
        retrying.clear();
        standstill.clear();
    }

    void sourceChanged() {
        // If the chain stayed, a former parent that is now pointed at this relay would take that for a loop.
        relayChain = List.of();
        if (state().awaitsStart()) {
            enter(state(), entered.reason());
        }
    }

    void connecting(SessionId session) {
        sessionNumber = session.number();
        step(SyncerState.CONNECTING, "to " + target.endpoint());
    }

    /** The last failure stays in sight during the sessions that follow it. */
    void step(SyncerState state, String step) {
        enter(state, lastFailure == null ? step : step + ", after: " + lastFailure.reason());
    }

    void streamBegan(SourceFacts facts, Segment active) {
        forgetFailure();
        streaming(facts);
        Generation generation = active.generation();
        operatorLog.info("Streaming from %s (server %s, generation %d) at %s:%d, session %d"
                .formatted(
                        target.endpoint(),
                        generation.manifest().uuid(),
                        generation.number(),
                        active,
                        active.size(),
                        sessionNumber));
    }

    void streaming(SourceFacts facts) {
        relayChain = facts.relayChain();
        SemiSyncObstacle obstacle = target.config().semiSync() ? SemiSyncObstacle.of(facts) : null;
        String notice =
                obstacle == null ? "" : "semi_sync is set, but no commit waits for the relay: " + obstacle.advice();
        notWaitedFor.set(obstacle == null ? null : notice);
        if (obstacle == null && semiSyncObstacle != null && target.config().semiSync()) {
            operatorLog.info("The source has turned semi-sync on");
        }
        semiSyncObstacle = obstacle;
        boolean demoted = target.addresses().size() > 1 && !facts.isWritable();
        enter(
                SyncerState.STREAMING,
                "from " + target.endpoint() + (demoted ? ", which is read-only" : "")
                        + (obstacle == null ? "" : "; " + notice));
    }

    void outdated(String why) {
        if (!why.equals(outdatedBy)) {
            outdatedBy = why;
            operatorLog.info("Connecting anew: " + why);
        }
    }

    void aheadCandidate(AheadCandidate.@Nullable Finding finding) {
        if (finding != null && ahead == null) {
            leftBehind.raise("The relay's clients may be missing transactions: " + finding.advice());
        } else if (finding == null) {
            leftBehind.clear();
        }
        ahead = finding;
    }

    void passedOver(@Nullable String why) {
        passedOver.set(why == null ? null : "The relay stays with its read-only source: " + why);
    }

    /** The source has let a second connection in. */
    void notShutOut() {
        shutOut.clear();
    }

    void shutOut() {
        shutOut.raise(("The source allows %s no connection beside the stream. The relay cannot read settings or fetch a"
                        + " damaged file, or has to interrupt the stream for it. Raise the account's MAX_USER_CONNECTIONS")
                .formatted(entered.user()));
    }

    /** The relay may write nothing to the source, so it cannot keep the source from waiting. It can only say so. */
    void stopped() {
        StoreView view = store.get();
        boolean ran = !state().awaitsStart();
        if (ran) {
            forgetFailure();
        }
        if (ran && !view.isEmpty() && SemiSyncWait.isPossible(target.config(), view)) {
            standstill.raise("The relay acknowledges nothing from now on. Unless another replica does, run no account"
                    + " statement on the source until it streams again: that would lock everybody out. "
                    + SemiSyncWait.notice(view));
        }
        enter(SyncerState.STOPPED, "by STOP REPLICA; START REPLICA resumes");
    }

    /** Returns what the new generation means for clients, as the admin who forced it is to be told. */
    String generationForced(Generation generation) {
        String meaning = ("Generation %d has begun, and does not continue the one before. The old files are still"
                        + " served, but no client crosses by position, and GTIDs now mean the new source's."
                        + " Compare each replica with the source, then repoint or rebuild it")
                .formatted(generation.number());
        operatorLog.warn(meaning);
        return meaning;
    }

    void backingOff(SyncFailure failure) {
        retrying.raise("The syncer will try again: " + failure.reason());
        lastFailure = failure;
        enter(SyncerState.BACKOFF, failure.reason());
    }

    void halted(SyncFailure failure) {
        lastFailure = failure;
        retrying.clear();
        standstill.raiseError("The syncer has halted: " + failure.reason());
        enter(SyncerState.HALTED, failure.reason());
    }

    /** Every change of state goes through here. */
    void enter(SyncerState state, String reason) {
        assert threads.inLoop();
        entered = describe(state().moveTo(state), reason, state == state() ? entered.since() : clock.instant());
    }

    private Entered describe(SyncerState state, String reason, Instant since) {
        int code = lastFailure == null ? 0 : lastFailure.code();
        String user = target.config().login().user();
        return new Entered(state, reason, since, sessionNumber, target.endpoint(), user, code, relayChain);
    }
}
