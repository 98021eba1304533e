package io.binlogrelay.server.upstream.source;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The source's settings are to be read again, and those who wait for that. Thread-safe. */
public final class PendingProbe {
    private static final int MAX_WAIT_SECONDS = 3;

    private final ScheduledExecutorService timer;
    private CompletableFuture<Void> latest = CompletableFuture.completedFuture(null);
    private boolean owed;

    public PendingProbe(ScheduledExecutorService timer) {
        this.timer = timer;
    }

    /** A read that is already under way may be too early, so it does not count. */
    public synchronized void owe() {
        if (!owed) {
            owed = true;
            CompletableFuture<Void> read = new CompletableFuture<>();
            latest = read;
            Runnable giveUp = () -> read.complete(null);
            timer.schedule(giveUp, MAX_WAIT_SECONDS, TimeUnit.SECONDS);
        }
    }

    /** Null if none is owed. Otherwise the caller begins a read, and completes this however that ends. */
    public synchronized @Nullable CompletableFuture<Void> take() {
        boolean wasOwed = owed;
        owed = false;
        return wasOwed ? latest : null;
    }

    public synchronized CompletableFuture<Void> done() {
        return latest.copy();
    }
}
