package io.binlogrelay.server.archive.window;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.server.archive.object.ObjectReader;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Brings windows from the bucket to the shelf, with one GET for all who want a window. A fetch exists only once a
 * thread runs it, so nobody ever waits for a task in a queue. Thread-safe; this lock is taken before the shelf's.
 */
final class WindowFetches {
    /** Each may hold 8 MiB, so a small heap gets fewer. */
    private static final int MAX_GETS =
            (int) Math.max(2, Math.min(8, (Runtime.getRuntime().maxMemory() >> 20) / 32));

    private static final int MAX_QUEUED = 32;

    /** Equal only to itself. */
    private static final class Fetch {
        final CompletableFuture<byte[]> window = new CompletableFuture<>();
    }

    private final WindowShelf shelf;
    private final Executor fetchers;
    private final Semaphore gets = new Semaphore(MAX_GETS, true);
    private final Map<WindowId, Fetch> running = new HashMap<>();

    /** The prefetches in the executor's queue. False marks one that a reader has overtaken. */
    private final Map<WindowId, Boolean> queued = new HashMap<>();

    WindowFetches(WindowShelf shelf, Executor fetchers) {
        this.shelf = shelf;
        this.fetchers = fetchers;
    }

    /** The window, which nobody may change; null if it has reached the shelf meanwhile. */
    byte @Nullable [] await(ObjectReader object, WindowId id) throws IOException {
        Fetch mine = new Fetch();
        Fetch fetch = join(id, mine);
        if (fetch == null) {
            return null;
        }
        if (fetch.equals(mine)) {
            run(object, id, mine);
        }
        try {
            return fetch.window.get();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("interrupted while waiting for the archive's " + id.key());
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw new IllegalStateException("the fetch of the archive's " + id.key() + " broke off", e);
        }
    }

    /** Never waits. Does nothing if too many are queued: the reader then fetches the window when it gets there. */
    void prefetch(ObjectReader object, WindowId id) {
        synchronized (this) {
            if (shelf.touch(id)
                    || running.containsKey(id)
                    || queued.replace(id, true) != null
                    || queued.size() == MAX_QUEUED) {
                return;
            }
            queued.put(id, true);
        }
        try {
            fetchers.execute(() -> runQueued(object, id));
        } catch (RejectedExecutionException e) {
            dequeue(id);
        }
    }

    private void runQueued(ObjectReader object, WindowId id) {
        Fetch mine = new Fetch();
        if (dequeue(id) && mine.equals(join(id, mine))) {
            run(object, id, mine);
        }
    }

    private synchronized boolean dequeue(WindowId id) {
        return requireNonNullElse(queued.remove(id), false);
    }

    /** The window's fetch, which the caller must run if it is the one offered; null if none is needed. */
    private synchronized @Nullable Fetch join(WindowId id, Fetch offered) {
        queued.replace(id, false);
        return shelf.touch(id) ? null : running.computeIfAbsent(id, unused -> offered);
    }

    private void run(ObjectReader object, WindowId id, Fetch fetch) {
        // The permit also covers the write to disk, or a slow disk would let windows pile up in memory.
        gets.acquireUninterruptibly();
        try {
            byte[] window;
            try {
                window = object.fetch(id.start(), (int) Math.min(WindowId.BYTES, object.storedBytes() - id.start()));
                shelf.add(id, window);
            } finally {
                // This comes before anyone hears of the result, so that a second try makes a new request.
                gets.release();
                synchronized (this) {
                    running.remove(id);
                }
            }
            fetch.window.complete(window);
        } catch (IOException e) {
            fetch.window.completeExceptionally(e);
        } catch (RuntimeException | Error e) {
            fetch.window.completeExceptionally(e);
            throw e;
        }
    }
}
