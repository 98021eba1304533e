package io.binlogrelay.storage;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import java.io.Closeable;
import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * Syncs a fast-growing file on another thread, so that the disk works while the writer does, and the writer's own sync
 * finds little left to do. Nothing counts as durable because of it.
 *
 * <p>The kernel reports a lost page to one fsync only. So the writer syncs and closes the file through this class, whose
 * monitor makes it wait for the other thread's result, and a failure there fails every later sync.
 */
final class SyncAhead implements Closeable {
    static final int EVERY_BYTES = 8 << 20;

    private final Disk.File file;
    private volatile boolean underWay;
    private volatile @Nullable IOException failure;

    /** Guarded by this. */
    private boolean closed;

    /** Since the last sync of either kind began. Writer only. */
    private long unsyncedBytes;

    SyncAhead(Disk.File file) {
        this.file = file;
    }

    /** Has at most one task on the executor at a time. */
    void wrote(int bytes, Executor executor) {
        unsyncedBytes += bytes;
        if (unsyncedBytes < EVERY_BYTES || underWay) {
            return;
        }
        unsyncedBytes = 0;
        underWay = true;
        try {
            executor.execute(this::run);
        } catch (RejectedExecutionException stopping) {
            underWay = false;
        }
    }

    /** Does not wait. Final once the file is closed. */
    boolean hasFailed() {
        return failure != null;
    }

    synchronized void sync() throws IOException {
        IOException earlier = failure;
        if (earlier != null) {
            throw new IOException(FileErrors.describe(earlier), earlier);
        }
        unsyncedBytes = 0;
        file.sync();
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        file.close();
    }

    private synchronized void run() {
        try {
            if (!closed && failure == null) {
                file.sync();
            }
        } catch (IOException e) {
            failure = e;
        } finally {
            underWay = false;
        }
    }
}
