package io.binlogrelay.server.upstream;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.IngestProgress;
import io.binlogrelay.server.upstream.source.SemiSync;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Runs one {@link SyncSession} at a time, each under a new session id. Its state belongs to the loop; the public methods
 * may be called from anywhere.
 *
 * <pre>
 * connecting -> handshaking -> try_sync -> streaming
 *     ^   any of these -> backoff (a fault that may pass), halted (one that will not), stopped (an admin)
 *     '-- backoff after its pause; halted and stopped on an admin's word
 * </pre>
 */
public final class Syncer implements SyncerControl {
    /** Errands follow each other with no pause; more than these in a row are going nowhere. */
    private static final int MAX_ERRANDS = 4;

    /** A session that streamed for this long was sound, even if the source wrote nothing. */
    private static final Duration SOUND_SESSION = Duration.ofSeconds(5);

    /** After this many silent heartbeat periods the last measured lag is no longer shown. */
    private static final int STALE_PERIODS = 3;

    private final Upstream upstream;
    private final SourceOverride.File overrideFile;
    private final Backoff backoff;

    private volatile SyncerStatus status;
    private volatile @Nullable SyncSession attempt;
    private volatile @Nullable SourceEnd sourceEnd;

    /** Why the source does not wait for acknowledgements, although semi_sync is set. Outlasts a session. */
    private volatile @Nullable String semiSyncObstacle;

    private SourceOverride override;
    private Endpoint endpoint;
    private List<UUID> relayChain = List.of();
    private long sessionId;
    private int errands;
    private @Nullable Position endAtStart;
    private @Nullable ScheduledFuture<?> retry;

    /** What ended the last session; null once another streams. */
    private @Nullable SyncFailure fault;

    /** The last failure's reason and the store's end then. A session that streams up to the same fault leaves it as it is. */
    private String stuckAt = "";

    /** The answer owed to an admin who forced a generation. */
    private @Nullable CompletableFuture<String> forcing;

    /** Reads the saved override. The syncer is stopped until {@link #start}. */
    public Syncer(Upstream upstream, SourceOverride.File overrideFile) throws IOException {
        this.upstream = upstream;
        this.overrideFile = overrideFile;
        this.backoff =
                new Backoff(upstream.config().maxBackoff(), upstream.relay().uuid());
        this.override = overrideFile.load();
        this.endpoint = override.addresses(upstream.config()).get(0);
        this.status = describe(SyncerState.STOPPED, "starting", upstream.clock().instant());
        if (!override.equals(SourceOverride.NONE)) {
            upstream.operatorLog()
                    .info(
                            "CHANGE REPLICATION SOURCE TO outranks the config file: the source is %s@%s. RESET REPLICA ALL undoes that"
                                    .formatted(status.user(), endpoint));
        }
    }

    /** The source's latest word on where its log ends; null if there has been none. */
    public @Nullable SourceEnd sourceEnd() {
        return sourceEnd;
    }

    @Override
    public SyncerStatus status() {
        SyncerStatus base = status;
        SyncSession current = attempt;
        IngestProgress progress = current == null || base.state() != SyncerState.STREAMING ? null : current.progress();
        if (progress == null) {
            return base;
        }
        boolean acknowledging = progress.semiSync() && semiSyncObstacle == null;
        long silentNanos = upstream.nanoTime() - progress.arrivedNanos();
        return silentNanos
                        > STALE_PERIODS
                                * Math.max(upstream.config().heartbeatPeriod().toNanos(), 500_000_000)
                ? base.withProgress(null, null, acknowledging)
                : base.withProgress(progress.lagBytes(), progress.lag(), acknowledging);
    }

    @Override
    public CompletableFuture<Void> settingsRead() {
        SyncSession current = attempt;
        return current == null ? CompletableFuture.completedFuture(null) : current.settingsRead();
    }

    @Override
    public CompletableFuture<Void> start() {
        return CompletableFuture.runAsync(
                () -> {
                    if (attempt != null) {
                        upstream.counters().increment(Counter.JOINED_TRIGGERS);
                    } else {
                        restart(TrySyncOutcome.NONE);
                    }
                },
                upstream.loop());
    }

    @Override
    public CompletableFuture<Void> stop() {
        return CompletableFuture.supplyAsync(
                        () -> {
                            abandon("the syncer was stopped");
                            fault = null;
                            enter(SyncerState.STOPPED, "by STOP REPLICA; START REPLICA resumes");
                            return settle();
                        },
                        upstream.loop())
                .thenCompose(settling -> settling)
                .thenAccept(settled -> {});
    }

    @Override
    public CompletableFuture<Void> changeSource(
            @Nullable String host, @Nullable Integer port, @Nullable String user, @Nullable Secret password) {
        return replaceOverride(old -> new SourceOverride(
                host == null && port == null
                        ? old.address()
                        : new Endpoint(
                                requireNonNullElse(host, status.source().host()),
                                requireNonNullElse(port, status.source().port())),
                user != null ? user : old.user(),
                password != null ? password : old.password()));
    }

    @Override
    public CompletableFuture<Void> resetSource() {
        return replaceOverride(old -> SourceOverride.NONE);
    }

    @Override
    public CompletableFuture<String> forceGeneration() {
        CompletableFuture<String> answer = new CompletableFuture<>();
        upstream.loop().execute(() -> {
            if (status.state() == SyncerState.STREAMING
                    || upstream.store().view().isEmpty()) {
                answer.completeExceptionally(new IllegalStateException(
                        "Nothing to force: the source continues what the relay has. See SHOW REPLICA STATUS"));
            } else {
                restart(new TrySyncOutcome.Forced());
                forcing = answer;
            }
        });
        return answer;
    }

    /** Read, changed and saved on the writer thread, so that two admins cannot lose each other's change. */
    private CompletableFuture<Void> replaceOverride(UnaryOperator<SourceOverride> change) {
        return upstream.onWriter(() -> {
                    SourceOverride changed = change.apply(overrideFile.load());
                    overrideFile.save(changed);
                    return changed;
                })
                .thenAcceptAsync(
                        changed -> {
                            override = changed;
                            // Left standing, it would make a former parent take this relay for part of a loop.
                            relayChain = List.of();
                            endpoint = addresses().get(0);
                            if (status.state() == SyncerState.STOPPED) {
                                enter(SyncerState.STOPPED, status.reason());
                            } else {
                                restart(TrySyncOutcome.NONE);
                            }
                        },
                        upstream.loop());
    }

    private void restart(TrySyncOutcome finding) {
        abandon("another command took over");
        backoff.reset();
        errands = 0;
        fault = null;
        begin(finding);
    }

    private void begin(TrySyncOutcome finding) {
        retry = null;
        sessionId++;
        endAtStart = upstream.store().view().end();
        approach(SyncerState.CONNECTING, "to " + endpoint);
        SyncSession next =
                new SyncSession(upstream, addresses(), override.login(upstream.config()), finding, new Reports());
        attempt = next;
        next.start();
    }

    /** Fences the session, if there is one, and calls off whatever was to follow. */
    private void abandon(String why) {
        SyncSession old = attempt;
        attempt = null;
        if (old != null) {
            old.fence();
        }
        if (retry != null) {
            retry.cancel(false);
            retry = null;
        }
        if (forcing != null) {
            forcing.completeExceptionally(new IllegalStateException("The new generation has not begun: " + why));
            forcing = null;
        }
    }

    private void endSession(String why) {
        boolean streamed = status.state() == SyncerState.STREAMING;
        boolean lasted = upstream.clock().instant().isAfter(status.since().plus(SOUND_SESSION));
        if (streamed
                && (lasted
                        || !Objects.equals(endAtStart, upstream.store().view().end()))) {
            backoff.reset();
            errands = 0;
        }
        abandon(why);
        if (streamed) {
            // The source may stay away for long. If this fails, the next TrySync meets the fault and reports it.
            settle();
        }
    }

    private CompletableFuture<TrySyncOutcome> settle() {
        return upstream.onWriter(() -> {
            upstream.store().writer().settle();
            return TrySyncOutcome.NONE;
        });
    }

    private void retryLater(String reason, TrySyncOutcome finding) {
        enter(SyncerState.BACKOFF, reason);
        retry = upstream.loop().schedule(() -> begin(finding), backoff.nextPauseNanos(), TimeUnit.NANOSECONDS);
    }

    private List<Endpoint> addresses() {
        List<Endpoint> addresses = new ArrayList<>(override.addresses(upstream.config()));
        if (addresses.remove(endpoint)) {
            addresses.add(0, endpoint);
        }
        return addresses;
    }

    /** The last fault stays in sight during the attempts that follow it. */
    private void approach(SyncerState state, String step) {
        enter(state, fault == null ? step : step + ", after: " + fault.reason());
    }

    private void enter(SyncerState state, String reason) {
        status = describe(
                state,
                reason,
                state == status.state() ? status.since() : upstream.clock().instant());
    }

    private SyncerStatus describe(SyncerState state, String reason, Instant since) {
        String user = override.login(upstream.config()).user();
        int code = fault == null ? 0 : fault.code();
        return new SyncerStatus(state, reason, since, sessionId, endpoint, user, code, null, null, false, relayChain);
    }

    private void announceStream() {
        Segment active = upstream.store().view().active();
        upstream.operatorLog()
                .info("Streaming from %s (server %s, generation %d) at %s:%d, session %d"
                        .formatted(
                                endpoint,
                                active.generation().manifest().uuid(),
                                active.generation().number(),
                                active,
                                active.size(),
                                sessionId));
        if (forcing != null) {
            String meaning = ("Generation %d has begun, and does not continue the one before. The old files are still"
                            + " served, but no client crosses by position, and GTIDs now mean the new source's."
                            + " Compare each replica with the source, then repoint or rebuild it")
                    .formatted(active.generation().number());
            upstream.operatorLog().warn(meaning);
            forcing.complete(meaning);
            forcing = null;
        }
    }

    private final class Reports implements SyncSession.Listener {
        @Override
        public void onState(SyncerState state, String reason) {
            approach(state, reason);
        }

        @Override
        public void onStreaming(SourceFacts facts) {
            fault = null;
            onFacts(facts);
            announceStream();
        }

        @Override
        public void onSource(Endpoint chosen) {
            endpoint = chosen;
        }

        @Override
        public void onFacts(SourceFacts facts) {
            relayChain = facts.relayChain();
            String obstacle = upstream.config().semiSync() ? SemiSync.obstacle(facts) : null;
            String notice = obstacle == null ? "" : "semi_sync is set, but no commit waits for the relay: " + obstacle;
            if (obstacle != null && !obstacle.equals(semiSyncObstacle)) {
                upstream.operatorLog().warn(notice);
            } else if (obstacle == null && semiSyncObstacle != null) {
                upstream.operatorLog().info("The source has turned semi-sync on");
            }
            semiSyncObstacle = obstacle;
            boolean demoted = addresses().size() > 1 && !facts.isWritable();
            enter(
                    SyncerState.STREAMING,
                    "from " + endpoint + (demoted ? ", which is read-only" : "")
                            + (obstacle == null ? "" : "; " + notice));
        }

        @Override
        public void onSourceEnd(SourceEnd end) {
            sourceEnd = end;
        }

        @Override
        public void onFinding(TrySyncOutcome finding) {
            endSession("the source ended the dump");
            if (errands++ < MAX_ERRANDS) {
                begin(finding);
            } else {
                retryLater("the source's answers keep changing", finding);
            }
        }

        @Override
        public void onFailure(SyncFailure failure) {
            boolean repeated = fault != null && fault.reason().equals(failure.reason());
            endSession(failure.reason());
            errands = 0;
            fault = failure;
            String stuckBefore = stuckAt;
            stuckAt = failure.reason() + upstream.store().view().end();
            if (failure.kind() == SyncFailure.Kind.HALT
                    || (failure.kind() == SyncFailure.Kind.HALT_IF_REPEATED && stuckAt.equals(stuckBefore))) {
                upstream.operatorLog().error("The syncer has halted: " + failure.reason());
                enter(SyncerState.HALTED, failure.reason());
                return;
            }
            if (!repeated) {
                upstream.operatorLog().warn("The syncer will try again: " + failure.reason());
            }
            retryLater(failure.reason(), TrySyncOutcome.NONE);
        }
    }
}
