package io.binlogrelay.server.upstream.source;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.StoreView;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Probes the source again while it streams, on a new connection each time, to notice what a stream does not show: a
 * source that was demoted or reset, an address that has moved, a parent relay that was repointed. Loop only.
 */
public final class SourceMonitor {
    /** Heartbeats alone for this many read timeouts are cause to ask whether the source is really idle. */
    private static final int IDLE_TIMEOUTS = 4;

    /** Called on the loop, and only while the session is live. */
    public interface Listener {
        /** The account may have no connection beside the stream. Called for as long as that lasts. */
        void onShutOut();

        /** A connection beside the stream has been let in. */
        void onLetIn();

        /** The stream is sound, but a new session would do better. */
        void onOutdated(String why);

        /** @param why the relay stays with a read-only source although another candidate is writable; null if it does not */
        void onPassedOver(@Nullable String why);
    }

    private final SourceFacts atStart;
    private final SideConnection side;
    private final SourceFinder finder;
    private final SourceConfig config;
    private final BinlogStore store;
    private final SyncerThreads threads;

    private final Listener listener;
    private final SettingsReader settings;
    private final PendingProbe pending;

    /** The store's end from before the probe under way began, so a sound source reports at least this much. */
    private @Nullable Position storedEnd;

    private long grewNanos;
    private long probedNanos;
    private long answeredNanos;
    private boolean probeFailed;
    private boolean hurried;

    /** @param atStart what the source said on the connection that carries the stream */
    public SourceMonitor(
            SourceFacts atStart,
            SideConnection side,
            SourceFinder finder,
            SettingsReader settings,
            SourceConfig config,
            BinlogStore store,
            SyncerThreads threads,
            Listener listener) {
        this.atStart = atStart;
        this.side = side;
        this.finder = finder;
        this.config = config;
        this.store = store;
        this.threads = threads;

        this.listener = listener;
        this.settings = settings;
        this.pending = settings.pending();
    }

    /** Where the source's binlog ended when the session began; null if that says nothing of the stored generation. */
    public @Nullable SourceEnd endAtStart() {
        StoreView view = store.view();
        Generation current = view.current();
        Position end = atStart.end();
        if (current == null || end == null || atStart.isRelay() || atStart.originOf(current) == null) {
            return null;
        }
        // A source whose newest file is one that the relay has left behind uses its file names again.
        FileName newest = FileName.parse(end.file());
        if (newest != null && !end.file().equals(view.active().name()) && view.hasPassed(newest)) {
            return null;
        }
        GtidSet logged = atStart.executed().union(atStart.committing()).union(view.executed());
        return new SourceEnd(current.number(), end, logged, atStart.askedNanos());
    }

    /** Call once the stream runs, before the first {@link #tick}. */
    public void begin() {
        storedEnd = store.view().originEnd();
        grewNanos = threads.nanoTime();
        probedNanos = grewNanos;
        answeredNanos = grewNanos;
    }

    /** @param isLevel whether the store has all that the source has, so that ending the stream would waste nothing */
    public void tick(long now, boolean isLevel) {
        assert threads.inLoop();
        if (side.isShutOut()) {
            listener.onShutOut();
            boolean modeInDoubt = pending.gtidModeMayHaveChanged();
            if (needsTheStreamsConnection(now, isLevel, modeInDoubt)) {
                listener.onOutdated("the account has no second connection, and the source's settings must be read");
                return;
            }
            if (!settings.hasConnection()) {
                pending.stopWaiting(modeInDoubt);
            }
        }
        if (side.isFree(now) && (isDue(now) || probeFailed || (pending.isRequested() && !settings.hasConnection()))) {
            probe();
        }
    }

    /** Probes now or, since a probe under way may have looked too early, right after that one. */
    public void hurry() {
        hurried = true;
        if (!side.isBusy()) {
            probe();
        }
    }

    private void probe() {
        hurried = false;
        noteGrowth(threads.nanoTime());
        probedNanos = threads.nanoTime();
        side.run(this::saveAndJudge).whenComplete((done, failure) -> {
            probeFailed = failure != null;
            if (failure != null && side.isLive() && !settings.hasConnection() && !side.wasRefusedForLimit()) {
                pending.stopWaiting();
            }
            if (hurried && side.isLive()) {
                probe();
            }
        });
    }

    /**
     * A session begins with a probe, so a new one reads what no second connection can. That is safe only if the stream
     * itself is what fills the account's limit: at a server that is full, or has changed the password, it might not come
     * back. While commits wait for the relay, a gap risks the lock-out, so it takes a sign that gtid_mode has changed.
     */
    private boolean needsTheStreamsConnection(long now, boolean isLevel, boolean gtidModeMayHaveChanged) {
        if (!finder.hasOnlyConnection() || settings.hasConnection()) {
            return false;
        }
        StoreView view = store.view();
        boolean commitsWait = SemiSyncWait.isPossible(config, view);
        boolean forGtidMode = gtidModeMayHaveChanged
                && switch (view.active().generation().variables().getOrDefault("gtid_mode", "OFF")) {
                    // A saved ON puts no client off, so it can stand until the stream contradicts it.
                    case "ON" -> endsWithoutGtids(view);
                    case "ON_PERMISSIVE" -> true;
                    default -> !commitsWait || pending.hasNewGtids();
                };
        return forGtidMode || (isLevel && !commitsWait && now - answeredNanos > idleNanos());
    }

    private static boolean endsWithoutGtids(StoreView view) {
        FileIndex index = view.active().activeIndex();
        return index != null && index.last().summary().anonymous();
    }

    /** A lone MySQL source without semi-sync is spared new logins for as long as it writes. */
    private boolean isDue(long now) {
        noteGrowth(now);
        boolean regularly = config.semiSync() || finder.hasCandidates() || !settings.hasConnection();
        return regularly
                ? now - probedNanos > config.probePeriod().toNanos()
                : isIdle() && now - probedNanos > idleNanos();
    }

    private void noteGrowth(long now) {
        Position latest = store.view().originEnd();
        if (!latest.equals(storedEnd)) {
            storedEnd = latest;
            grewNanos = now;
        }
    }

    private CompletableFuture<Void> saveAndJudge(Source source) {
        answeredNanos = threads.nanoTime();
        listener.onLetIn();
        return side.then(settings.save(source.connection(), source.facts()), saved -> judge(source.facts()));
    }

    private CompletableFuture<Void> judge(SourceFacts now) {
        if (now.originOf(store.view().active().generation()) == null) {
            // The probe reached another server than the stream's. The stream is kept for as long as it brings events.
            if (isIdle()) {
                listener.onOutdated("the source is idle, and its address now leads to another server");
            }
            return CompletableFuture.completedFuture(null);
        }
        Position ours = requireNonNull(storedEnd);
        Position theirs = now.end();
        if (!now.isRelay() && theirs != null && theirs.file().equals(ours.file()) && theirs.offset() < ours.offset()) {
            // After a reset that reuses the file's name, the dump waits in the deleted file and sends heartbeats.
            listener.onOutdated("the source's binlog has shrunk to " + theirs);
        } else if (config.semiSync() && !SemiSyncObstacle.hasPlugin(atStart) && SemiSyncObstacle.hasPlugin(now)) {
            listener.onOutdated("the source has loaded the semi-sync plugin, which serves only new dumps");
        } else if (finder.hasCandidates() && !now.isWritable()) {
            return side.then(
                    finder.chooseAgain(),
                    choice -> onChoice(choice, now.newest().uuid()));
        } else {
            listener.onPassedOver(null);
        }
        return CompletableFuture.completedFuture(null);
    }

    private CompletableFuture<Void> onChoice(SourceChoice.Follow choice, UUID demoted) {
        listener.onPassedOver(choice.passedOver());
        Source chosen = choice.source();
        if (!chosen.facts().newest().uuid().equals(demoted)) {
            listener.onOutdated("the source is read-only, and " + chosen.endpoint() + " is writable");
        }
        return CompletableFuture.completedFuture(null);
    }

    private boolean isIdle() {
        return store.view().originEnd().equals(storedEnd) && threads.nanoTime() - grewNanos > idleNanos();
    }

    private long idleNanos() {
        return IDLE_TIMEOUTS * config.readTimeout().toNanos();
    }
}
