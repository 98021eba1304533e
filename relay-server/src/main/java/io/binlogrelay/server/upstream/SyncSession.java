package io.binlogrelay.server.upstream;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpReceiver;
import io.binlogrelay.server.upstream.ingest.DumpRequester;
import io.binlogrelay.server.upstream.ingest.IngestProgress;
import io.binlogrelay.server.upstream.ingest.StoreAppender;
import io.binlogrelay.server.upstream.repair.RepairScheduler;
import io.binlogrelay.server.upstream.source.PendingProbe;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceDialer;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.server.upstream.source.SourceMonitor;
import io.binlogrelay.server.upstream.source.SourceSelector;
import io.binlogrelay.server.upstream.trysync.DumpPlan;
import io.binlogrelay.server.upstream.trysync.TrySync;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.StoreView;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One upstream session: connect, handshake, TrySync, stream. Loop only, but for the {@link StoreAppender.Listener} methods.
 * After {@link #fence} it reports nothing and starts no write.
 */
final class SyncSession implements StoreAppender.Listener, SourceMonitor.Listener {
    private static final long TICK_MILLIS = 200;

    /** Called on the loop, and only until the fence. */
    interface Listener {
        /** A step on the way to streaming. */
        void onState(SyncerState state, String reason);

        void onSource(Endpoint endpoint);

        void onStreaming(SourceFacts facts);

        /** The source was asked again while it streams. */
        void onFacts(SourceFacts facts);

        void onSourceEnd(SourceEnd end);

        /** The attempt is over without a fault, and the next can follow at once. */
        void onFinding(TrySyncOutcome finding);

        void onFailure(SyncFailure failure);
    }

    private final Upstream upstream;
    private final List<Endpoint> addresses;
    private final TrySyncOutcome finding;
    private final Listener listener;
    private final SourceDialer dialer;
    private final PendingProbe rereads;

    private volatile boolean fenced;
    private volatile @Nullable IngestProgress progress;
    private @Nullable Source source;
    private @Nullable DumpReceiver feed;
    private @Nullable RepairScheduler sideWork;

    SyncSession(
            Upstream upstream, List<Endpoint> addresses, Credentials login, TrySyncOutcome finding, Listener listener) {
        this.upstream = upstream;
        this.addresses = addresses;
        this.finding = finding;
        this.listener = listener;
        this.dialer = new SourceDialer(upstream, login);
        this.rereads = new PendingProbe(upstream.loop());
    }

    void start() {
        Runnable onLogin =
                () -> ifLive(() -> listener.onState(SyncerState.HANDSHAKING, "reading the source's settings"));
        then(new SourceSelector(dialer, upstream.store(), onLogin).choose(addresses), this::trySync);
    }

    void fence() {
        fenced = true;
        if (feed != null) {
            feed.fence();
        }
        if (sideWork != null) {
            sideWork.fence();
        }
        dialer.close();
    }

    /** Any thread. */
    CompletableFuture<Void> settingsRead() {
        return rereads.done();
    }

    /** Any thread. Null until the attempt streams. */
    @Nullable
    IngestProgress progress() {
        return progress;
    }

    /**
     * The position is read on the writer thread, behind whatever the fenced session left there, and after the store has
     * settled. Read any earlier, it could be overtaken by a write that was stuck in the disk.
     */
    private void trySync(Source found) {
        source = found;
        listener.onSource(found.endpoint());
        listener.onState(SyncerState.TRY_SYNC, "draining the last session's writes and syncing the store");
        reportSourceEnd(found.facts());
        then(
                upstream.onWriter(() -> {
                    if (fenced) {
                        throw SyncFailure.linkLost("the session has ended");
                    }
                    upstream.store().writer().settle();
                    return new TrySync(upstream, found, finding, this).plan();
                }),
                plan -> dump(found, plan));
    }

    private void dump(Source found, DumpPlan plan) {
        listener.onState(SyncerState.TRY_SYNC, plan.purpose());
        feed = DumpRequester.start(upstream, found, plan);
        then(feed.result(), listener::onFinding);
        tick();
    }

    private void tick() {
        if (fenced) {
            return;
        }
        long now = upstream.nanoTime();
        requireNonNull(feed).tick(now);
        if (sideWork != null
                && RepairScheduler.awaitsRepair(upstream.store().view().active())) {
            listener.onFinding(TrySyncOutcome.NONE);
        } else if (sideWork != null) {
            sideWork.tick(now);
        }
        upstream.loop().schedule(this::tick, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Lets parked clients be judged before the source's next bytes can make a wrong request look right. */
    private void reportSourceEnd(SourceFacts facts) {
        StoreView view = upstream.store().view();
        Generation current = view.current();
        Position end = facts.end();
        if (current != null && end != null && !facts.isRelay() && facts.originOf(current) != null) {
            GtidSet logged = facts.executed().union(facts.committing()).union(view.executed());
            listener.onSourceEnd(new SourceEnd(current.number(), end, logged, facts.askedNanos()));
        }
    }

    @Override
    public void onStreaming() {
        onLoop(() -> {
            Source main = requireNonNull(source);
            SourceMonitor watch = new SourceMonitor(upstream, dialer, main.facts(), addresses, this);
            sideWork = new RepairScheduler(upstream, dialer, main, () -> !fenced, watch, rereads);
            listener.onStreaming(main.facts());
        });
    }

    @Override
    public void onFacts(SourceFacts facts) {
        ifLive(() -> listener.onFacts(facts));
    }

    @Override
    public void onOutdated(String why) {
        ifLive(() -> {
            upstream.operatorLog().info("Connecting anew: " + why);
            listener.onFinding(TrySyncOutcome.NONE);
        });
    }

    @Override
    public void onLoopFound(SyncFailure loop) {
        ifLive(() -> listener.onFailure(loop));
    }

    /** Not passed to the loop: the read is owed before any client can see the file. */
    @Override
    public void onNewFile(String name) {
        if (requireNonNull(source).facts().files().stream()
                .noneMatch(file -> file.file().endsWith(name))) {
            rereads.owe();
        }
    }

    @Override
    public void onProgress(IngestProgress latest) {
        progress = latest;
    }

    @Override
    public void onSourceEnd(SourceEnd end) {
        onLoop(() -> listener.onSourceEnd(end));
    }

    private <T> void then(CompletableFuture<T> step, Consumer<T> next) {
        step.thenAcceptAsync(result -> ifLive(() -> next.accept(result)), upstream.loop())
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        onLoop(() -> listener.onFailure(SyncFailure.of(failure)));
                    }
                });
    }

    private void onLoop(Runnable work) {
        if (!fenced) {
            upstream.loop().execute(() -> ifLive(work));
        }
    }

    private void ifLive(Runnable work) {
        if (!fenced) {
            work.run();
        }
    }
}
