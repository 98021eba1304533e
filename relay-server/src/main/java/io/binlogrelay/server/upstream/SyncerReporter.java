package io.binlogrelay.server.upstream;

import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.StandingWarning;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.IngestProgress;
import io.binlogrelay.server.upstream.source.SemiSyncObstacle;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.server.upstream.source.SourceTarget;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Holds the syncer's state, and tells the operator of it in the status and the log. Loop only, but for {@link #status}. */
final class SyncerReporter {
    /** After this many silent heartbeat periods the last measured lag is no longer shown. */
    private static final int STALE_PERIODS = 3;

    private static final long MIN_PERIOD_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final SourceConfig config;
    private final SourceTarget target;
    private final SyncerThreads threads;
    private final InstantSource clock;
    private final OperatorLog operatorLog;
    private final StandingWarning retrying;
    private volatile SyncerStatus status;

    /** Set while semi_sync is configured and the source does not wait for acknowledgements. It outlasts a session. */
    private volatile @Nullable SemiSyncObstacle semiSyncObstacle;

    private long sessionNumber;
    private List<UUID> relayChain = List.of();

    /** What ended the last session; null once another streams, or an admin has stepped in. */
    private @Nullable SyncFailure lastFailure;

    /** Any thread. */
    SyncerReporter(
            SourceConfig config,
            SourceTarget target,
            SyncerThreads threads,
            InstantSource clock,
            OperatorLog operatorLog) {
        this.config = config;
        this.target = target;
        this.threads = threads;
        this.clock = clock;
        this.operatorLog = operatorLog;
        this.retrying = new StandingWarning(operatorLog);
        this.status = describe(SyncerState.STOPPED, "starting", clock.instant());
        if (target.isOverridden()) {
            operatorLog.info(
                    "CHANGE REPLICATION SOURCE TO outranks the config file: the source is %s@%s. RESET REPLICA ALL undoes that"
                            .formatted(status.user(), status.source()));
        }
    }

    /** @param progress of the live session, if it has any */
    SyncerStatus status(@Nullable IngestProgress progress) {
        SyncerStatus base = status;
        if (progress == null || base.state() != SyncerState.STREAMING) {
            return base;
        }
        boolean acknowledging = progress.semiSync() && semiSyncObstacle == null;
        long staleNanos = STALE_PERIODS * Math.max(config.heartbeatPeriod().toNanos(), MIN_PERIOD_NANOS);
        return threads.nanoTime() - progress.arrivedNanos() > staleNanos
                ? base.withProgress(null, null, acknowledging)
                : base.withProgress(progress.lagBytes(), progress.lag(), acknowledging);
    }

    SyncerState state() {
        return status.state();
    }

    Duration timeInState() {
        return Duration.between(status.since(), clock.instant());
    }

    void forgetFailure() {
        lastFailure = null;
        retrying.clear();
    }

    void sourceChanged() {
        // If the chain stayed, a former parent that is now pointed at this relay would take that for a loop.
        relayChain = List.of();
        if (state() == SyncerState.STOPPED) {
            enter(SyncerState.STOPPED, status.reason());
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
        SemiSyncObstacle obstacle = config.semiSync() ? SemiSyncObstacle.of(facts) : null;
        String notice =
                obstacle == null ? "" : "semi_sync is set, but no commit waits for the relay: " + obstacle.advice();
        if (obstacle != null && obstacle != semiSyncObstacle) {
            operatorLog.warn(notice);
        } else if (obstacle == null && semiSyncObstacle != null) {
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
        operatorLog.info("Connecting anew: " + why);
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
        operatorLog.error("The syncer has halted: " + failure.reason());
        enter(SyncerState.HALTED, failure.reason());
    }

    /** Every change of state goes through here. */
    void enter(SyncerState state, String reason) {
        assert threads.inLoop();
        status = describe(state().moveTo(state), reason, state == state() ? status.since() : clock.instant());
    }

    private SyncerStatus describe(SyncerState state, String reason, Instant since) {
        int code = lastFailure == null ? 0 : lastFailure.code();
        String user = target.login().user();
        return new SyncerStatus(
                state, reason, since, sessionNumber, target.endpoint(), user, code, null, null, false, relayChain);
    }
}
