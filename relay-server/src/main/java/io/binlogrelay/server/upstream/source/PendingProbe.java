package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.StoreView;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Remembers that the saved settings may be out of date, because the source began a file or the syncer has just been
 * started, and lets clients' statements wait for the probe that settles it. It outlasts a session, since that probe may
 * be the next session's. Thread-safe.
 */
public final class PendingProbe {
    /** Long enough for a new session with a source that first has to notice that the old one is gone. */
    private static final int MAX_WAIT_SECONDS = 10;

    /** The statements that wait for one request. The result is whether the settings were read. */
    private record Waiting(long requestedNanos, CompletableFuture<Boolean> read) {}

    private final BinlogStore store;
    private final SyncerThreads threads;

    /** Oldest first. Each ends within {@link #MAX_WAIT_SECONDS}. */
    private final Deque<Waiting> waiting = new ArrayDeque<>();

    private boolean requested;
    private long requestedNanos;
    private boolean worthWaiting;

    /** The store's GTIDs when gtid_mode may first have changed; null if nothing suggests that it has. */
    private @Nullable GtidSet executedBeforeChange;

    public PendingProbe(BinlogStore store, SyncerThreads threads) {
        this.store = store;
        this.threads = threads;
    }

    /** A probe that is already under way does not count: it may have read the settings before they changed. */
    public synchronized void request() {
        requested = true;
        requestedNanos = threads.nanoTime();
        worthWaiting = true;
    }

    /** As {@link #request}, after a rotation that a change of gtid_mode could have caused. */
    synchronized void requestForGtidMode() {
        request();
        if (executedBeforeChange == null) {
            executedBeforeChange = store.view().executed();
        }
    }

    public synchronized boolean isRequested() {
        return requested;
    }

    synchronized boolean gtidModeMayHaveChanged() {
        return executedBeforeChange != null;
    }

    /** The settings of a probe that began at that time have been saved. */
    public void saved(long askedNanos) {
        List<Waiting> answered;
        synchronized (this) {
            if (askedNanos - requestedNanos >= 0) {
                requested = false;
                executedBeforeChange = null;
            }
            answered = waiting.stream()
                    .filter(each -> askedNanos - each.requestedNanos() >= 0)
                    .toList();
        }
        answered.forEach(each -> each.read().complete(true));
    }

    /** No probe will come soon, so nobody should wait for one. The request stands. */
    public void stopWaiting() {
        stopWaiting(true);
    }

    /** @param evenForGtidMode false if the caller has yet to consider a change of gtid_mode, which may have just been noted */
    void stopWaiting(boolean evenForGtidMode) {
        List<Waiting> unanswered;
        synchronized (this) {
            if (!evenForGtidMode && executedBeforeChange != null) {
                return;
            }
            worthWaiting = false;
            unanswered = List.copyOf(waiting);
        }
        unanswered.forEach(each -> each.read().complete(false));
    }

    /** See {@link io.binlogrelay.server.status.SyncerControl#settingsRead}. */
    public CompletableFuture<Void> done() {
        return read().thenAccept(wasRead -> {
            if (!wasRead && hasNewGtids()) {
                throw new IllegalStateException(
                        "The source logs GTIDs, and the relay has not been able to read its gtid_mode again; try again");
            }
        });
    }

    private synchronized CompletableFuture<Boolean> read() {
        waiting.removeIf(each -> each.read().isDone());
        if (!requested || !worthWaiting) {
            return CompletableFuture.completedFuture(!requested);
        }
        if (waiting.isEmpty() || waiting.getLast().requestedNanos() != requestedNanos) {
            CompletableFuture<Boolean> read = new CompletableFuture<>();
            Runnable giveUp = () -> read.complete(false);
            threads.loop().schedule(giveUp, MAX_WAIT_SECONDS, TimeUnit.SECONDS);
            waiting.add(new Waiting(requestedNanos, read));
        }
        return waiting.getLast().read();
    }

    /** Whether the saved gtid_mode gives new transactions no GTIDs, and yet some have come since it may have changed. */
    synchronized boolean hasNewGtids() {
        StoreView view = store.view();
        return executedBeforeChange != null
                && view.active()
                        .generation()
                        .variables()
                        .getOrDefault("gtid_mode", "OFF")
                        .startsWith("OFF")
                && !executedBeforeChange.containsAll(view.executed());
    }
}
