package io.binlogrelay.server.upstream.source;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.status.StandingWarning;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.StoreView;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Probes the source again while it streams, to notice what a stream does not show: new settings, a source that was
 * demoted or reset, an address that has moved, a parent relay that was repointed. Loop only, unless a method says
 * otherwise.
 */
public final class SourceMonitor {
    /** Heartbeats alone for this many read timeouts are cause to ask whether the source is really idle. */
    private static final int IDLE_TIMEOUTS = 4;

    /** Called on the loop, and only while the session is live. */
    public interface Listener {
        /** The source was probed again while it streams. */
        void onFacts(SourceFacts facts);

        /** The stream is sound, but a new session would do better. */
        void onOutdated(String why);
    }

    private final SourceFacts atStart;
    private final SideConnection side;
    private final SourceFinder finder;
    private final SourceConfig config;
    private final BinlogStore store;
    private final SyncerThreads threads;
    private final StandingWarning passedOver;
    private final Listener listener;
    private final PendingProbe pending;

    /** The store's end from before the probe under way began, so a sound source reports at least this much. */
    private @Nullable Position storedEnd;

    private long grewNanos;
    private long probedNanos;
    private boolean probeFailed;

    /** @param atStart what the source said on the connection that carries the stream */
    public SourceMonitor(
            SourceFacts atStart,
            SideConnection side,
            SourceFinder finder,
            SourceConfig config,
            BinlogStore store,
            SyncerThreads threads,
            OperatorLog operatorLog,
            Listener listener) {
        this.atStart = atStart;
        this.side = side;
        this.finder = finder;
        this.config = config;
        this.store = store;
        this.threads = threads;
        this.passedOver = new StandingWarning(operatorLog);
        this.listener = listener;
        this.pending = new PendingProbe(threads.loop());
    }

    /** Where the source's binlog ended when the session began; null if that says nothing of the stored generation. */
    public @Nullable SourceEnd endAtStart() {
        StoreView view = store.view();
        Generation current = view.current();
        Position end = atStart.end();
        if (current == null || end == null || atStart.isRelay() || atStart.originOf(current) == null) {
            return null;
        }
        GtidSet logged = atStart.executed().union(atStart.committing()).union(view.executed());
        return new SourceEnd(current.number(), end, logged, atStart.askedNanos());
    }

    /**
     * Any thread. Settings that matter to clients, such as gtid_mode, change only with a new file. So a file that was
     * not listed when the session began calls for a probe.
     */
    public void onNewFile(String name) {
        if (atStart.files().stream().noneMatch(file -> file.file().endsWith(name))) {
            pending.request();
        }
    }

    /** Any thread. Completes once the probe that the newest file called for has ended. */
    public CompletableFuture<Void> settingsRead() {
        return pending.done();
    }

    /** Call once the stream runs, before the first {@link #tick}. */
    public void begin() {
        storedEnd = store.view().originEnd();
        grewNanos = threads.nanoTime();
        probedNanos = grewNanos;
    }

    public void tick(long now) {
        assert threads.inLoop();
        if (!side.isFree(now)) {
            return;
        }
        CompletableFuture<Void> requested = pending.take();
        if (requested != null || probeFailed || isDue(now)) {
            probedNanos = now;
            side.run(source -> saveAndJudge(source.facts())).whenComplete((done, failure) -> {
                probeFailed = failure != null;
                if (requested != null) {
                    requested.complete(null);
                }
            });
        }
    }

    /** A lone MySQL source without semi-sync is spared the second connection for as long as it writes. */
    private boolean isDue(long now) {
        Position latest = store.view().originEnd();
        if (!latest.equals(storedEnd)) {
            storedEnd = latest;
            grewNanos = now;
        }
        boolean mayChange = atStart.isRelay() || config.semiSync() || finder.hasCandidates();
        return mayChange
                ? now - probedNanos > config.maxBackoff().toNanos()
                : isIdle() && now - probedNanos > idleNanos();
    }

    private CompletableFuture<Void> saveAndJudge(SourceFacts now) {
        CompletableFuture<Void> saving = side.runOnWriter(() -> {
            Manifest stored = store.view().active().generation().manifest();
            if (now.newest().uuid().equals(stored.uuid())) {
                store.writer().saveSource(stored, now.variables());
            }
        });
        return side.then(saving, saved -> judge(now));
    }

    private CompletableFuture<Void> judge(SourceFacts now) {
        if (now.originOf(store.view().active().generation()) == null) {
            // The probe reached another server than the stream's. The stream is kept for as long as it brings events.
            if (isIdle()) {
                listener.onOutdated("the source is idle, and its address now leads to another server");
            }
            return CompletableFuture.completedFuture(null);
        }
        listener.onFacts(now);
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
        }
        return CompletableFuture.completedFuture(null);
    }

    private CompletableFuture<Void> onChoice(SourceChoice.Follow choice, UUID demoted) {
        if (choice.passedOver() == null) {
            passedOver.clear();
        } else {
            passedOver.raise("The relay stays with its read-only source: " + choice.passedOver());
        }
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
