package io.binlogrelay.server.upstream.source;

import io.netty.util.concurrent.EventExecutor;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Remembers that the source must be probed again because it began a file, and lets clients' statements wait for the
 * settings that the probe brings. Thread-safe.
 */
final class PendingProbe {
    private static final int MAX_WAIT_SECONDS = 3;

    private final EventExecutor timer;
    private CompletableFuture<Void> latest = CompletableFuture.completedFuture(null);
    private boolean requested;

    PendingProbe(EventExecutor timer) {
        this.timer = timer;
    }

    /** A probe that is already under way does not count: it may have read the settings before they changed. */
    synchronized void request() {
        if (!requested) {
            requested = true;
            CompletableFuture<Void> probed = new CompletableFuture<>();
            latest = probed;
            Runnable giveUp = () -> probed.complete(null);
            timer.schedule(giveUp, MAX_WAIT_SECONDS, TimeUnit.SECONDS);
        }
    }

    /** Null if no probe is requested. Otherwise the caller begins one, and completes the result however that ends. */
    synchronized @Nullable CompletableFuture<Void> take() {
        boolean wasRequested = requested;
        requested = false;
        return wasRequested ? latest : null;
    }

    /** Completes when the probe last requested has ended, or has taken too long. */
    synchronized CompletableFuture<Void> done() {
        return latest.copy();
    }
}
