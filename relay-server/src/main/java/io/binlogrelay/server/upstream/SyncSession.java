package io.binlogrelay.server.upstream;

import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpReceiver;
import io.binlogrelay.server.upstream.ingest.DumpRequester;
import io.binlogrelay.server.upstream.ingest.IngestProgress;
import io.binlogrelay.server.upstream.ingest.StoreAppender;
import io.binlogrelay.server.upstream.source.AheadCandidate;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.server.upstream.source.SourceFinder;
import io.binlogrelay.server.upstream.source.SourceMonitor;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.server.upstream.trysync.DumpPreparer;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One session with the source: connect, probe, TrySync, stream. Its {@link SessionId} is the only fence. Work of
 * the session enters the loop or the writer only through a check of that id. So once the id is fenced, the session reports
 * nothing and starts no write.
 *
 * <p>Loop only, unless a method says otherwise.
 */
final class SyncSession {
    private static final long TICK_MILLIS = 200;

    /** Called on the loop, and only while the session is live. */
    interface Listener extends SourceMonitor.Listener, AheadCandidate.Listener {
        /** A step on the way to streaming. */
        void onStep(SyncerState state, String step);

        void onSource(Source source);

        void onStreaming(SourceFacts facts);

        /** The source was probed again while it streams. */
        void onFacts(SourceFacts facts);

        void onSourceEnd(SourceEnd end);

        /** A repair can have no connection but the stream's. Called for as long as that lasts. */
        void onRepairShutOut();

        /** Whether this session is to fetch a damaged file instead of streaming. */
        boolean takeRepairTurn();

        /** The session is over without a fault, and the next can follow at once. */
        void onOutcome(TrySyncOutcome outcome);

        void onFailure(SyncFailure failure);
    }

    private final SessionId id;
    private final SyncerThreads threads;
    private final SourceFinder finder;
    private final DumpPreparer preparer;
    private final DumpRequester requester;
    private final Function<Source, SideJobs> sideJobsFor;
    private final Listener listener;
    private volatile @Nullable IngestProgress progress;
    private @Nullable SideJobs sideJobs;
    private @Nullable DumpReceiver receiver;
    private boolean streaming;

    SyncSession(
            SessionId id,
            SyncerThreads threads,
            SourceFinder finder,
            DumpPreparer preparer,
            DumpRequester requester,
            Function<Source, SideJobs> sideJobsFor,
            Listener listener) {
        this.id = id;
        this.threads = threads;
        this.finder = finder;
        this.preparer = preparer;
        this.requester = requester;
        this.sideJobsFor = sideJobsFor;
        this.listener = listener;
    }

    /** @param before what the session before this one found out */
    void start(TrySyncOutcome before) {
        Runnable onLogin =
                () -> ifLive(() -> listener.onStep(SyncerState.HANDSHAKING, "reading the source's settings"));
        ifLive(() -> then(finder.find(onLogin), source -> trySync(source, before)));
    }

    /** Fences the session's id, and closes its connections. */
    void fence() {
        assert threads.inLoop();
        id.fence();
        if (receiver != null) {
            receiver.close();
        }
        if (sideJobs != null) {
            sideJobs.repairs().close();
        }
        finder.close();
    }

    /** Has a streaming session ask now whether another candidate should take over. */
    void probeNow() {
        SideJobs side = sideJobs;
        if (streaming && side != null) {
            ifLive(side.monitor()::hurry);
        }
    }

    /** Any thread. Null until the session streams. */
    @Nullable
    IngestProgress progress() {
        return progress;
    }

    private void trySync(Source source, TrySyncOutcome before) {
        listener.onSource(source);
        listener.onStep(SyncerState.TRY_SYNC, "draining the last session's writes and syncing the store");
        SideJobs side = sideJobsFor.apply(source);
        sideJobs = side;
        // Publish the source's end as just probed, before the stream starts. A parked client may have asked for a place
        // beyond that end. If new bytes grew past that place first, the client would be served from there.
        SourceEnd end = side.monitor().endAtStart();
        if (end != null) {
            listener.onSourceEnd(end);
        }
        if (listener.takeRepairTurn()) {
            listener.onStep(SyncerState.TRY_SYNC, "fetching a damaged file again, on the account's only connection");
            side.repairConnection().lend(source);
            side.repairs().tick(threads.nanoTime());
            awaitRepair(side);
            return;
        }
        IngestReports reports = new IngestReports(source.facts(), side);
        then(threads.callOnWriter(id, () -> preparer.prepare(source, before, reports)), prepared -> {
            listener.onStep(SyncerState.TRY_SYNC, prepared.purpose());
            DumpReceiver dump = requester.start(id, source, prepared.dump());
            receiver = dump;
            then(dump.result(), done -> listener.onOutcome(prepared.outcome().get()));
            tick(dump, side);
        });
    }

    private void tick(DumpReceiver dump, SideJobs side) {
        long now = threads.nanoTime();
        dump.tick(now);
        if (streaming && side.repairs().needsNewSession()) {
            listener.onOutcome(TrySyncOutcome.NONE);
        } else if (streaming) {
            tickSideJobs(side, now);
        }
        atNextTick(() -> tick(dump, side));
    }

    /** Any of these may end the session, and the rest must then do nothing. */
    private void tickSideJobs(SideJobs side, long now) {
        IngestProgress latest = progress;
        Long levelNanos = latest != null && Objects.equals(latest.lagBytes(), 0L) ? latest.arrivedNanos() : null;
        ifLive(() -> side.settings().tick(now));
        ifLive(() -> side.monitor().tick(now, levelNanos != null));
        ifLive(() -> side.ahead().tick(now, levelNanos));
        ifLive(() -> side.repairs().tick(now));
        if (side.repairConnection().isShutOut()) {
            ifLive(listener::onShutOut);
            if (levelNanos != null && finder.hasOnlyConnection()) {
                ifLive(listener::onRepairShutOut);
            }
        }
    }

    private void awaitRepair(SideJobs side) {
        if (side.repairConnection().isBusy()) {
            side.repairs().tick(threads.nanoTime());
            atNextTick(() -> awaitRepair(side));
        } else {
            listener.onOutcome(TrySyncOutcome.NONE);
        }
    }

    private void atNextTick(Runnable work) {
        threads.loop().schedule(() -> ifLive(work), TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Goes on with the step's result on the loop, or reports its failure. */
    private <T> void then(CompletableFuture<T> step, Consumer<T> next) {
        step.whenComplete((result, failure) -> onLoop(() -> {
            if (failure == null) {
                next.accept(result);
            } else {
                listener.onFailure(SyncFailure.of(failure));
            }
        }));
    }

    /** Any thread. */
    private void onLoop(Runnable work) {
        if (id.isLive()) {
            threads.loop().execute(() -> ifLive(work));
        }
    }

    /** An exception that escaped to the loop would leave the session hanging, with no timer to end it. */
    private void ifLive(Runnable work) {
        assert threads.inLoop();
        try {
            if (id.isLive()) {
                work.run();
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            SyncFailure failure = SyncFailure.of(e);
            if (id.isLive()) {
                listener.onFailure(failure);
            }
        }
    }

    /** Called on the writer thread. */
    private final class IngestReports implements StoreAppender.Listener {
        private final SourceFacts facts;
        private final SideJobs side;

        IngestReports(SourceFacts facts, SideJobs side) {
            this.facts = facts;
            this.side = side;
        }

        @Override
        public void onStreaming() {
            onLoop(() -> {
                streaming = true;
                side.monitor().begin();
                listener.onStreaming(facts);
            });
        }

        /**
         * This one does not go through the loop. The new file may come with a new gtid_mode, and a client that sees the
         * file before the probe is requested would be told the old one.
         */
        @Override
        public void onNewFile(String name) {
            side.settings().onNewFile(name);
        }

        @Override
        public void onProgress(IngestProgress latest) {
            progress = latest;
        }

        @Override
        public void onSourceEnd(SourceEnd end) {
            onLoop(() -> listener.onSourceEnd(end));
        }
    }
}
