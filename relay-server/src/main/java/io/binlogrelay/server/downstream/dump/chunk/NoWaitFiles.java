package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.server.threads.DiskJob;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.SegmentReader.NoWaitBlocks;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;

/**
 * Opens and closes the files of all {@link NoWaitReads}, up to a limit. A disk thread does both: even a close can take
 * long, if it frees a purged file. Thread-safe; no method waits.
 */
final class NoWaitFiles {
    private final SegmentReader store;
    private final Executor disk;
    private final Semaphore places;

    NoWaitFiles(SegmentReader store, Executor disk, int maxFiles) {
        this.store = store;
        this.disk = disk;
        this.places = new Semaphore(maxFiles);
    }

    boolean hasRoom() {
        return places.availablePermits() > 0;
    }

    /** Never fails. The result is empty if the disk threads must do the reading. */
    CompletableFuture<Optional<NoWaitBlocks>> open(Segment segment, FileIndex index, long offset) {
        if (!places.tryAcquire()) {
            return CompletableFuture.completedFuture(Optional.empty());
        }
        return DiskJob.submit(disk, () -> Optional.ofNullable(store.noWaitBlocks(segment, index, offset)))
                .exceptionally(failure -> Optional.empty())
                .thenApply(blocks -> {
                    if (blocks.isEmpty()) {
                        places.release();
                    }
                    return blocks;
                });
    }

    /** The caller must not read from it again. */
    void close(CompletableFuture<Optional<NoWaitBlocks>> opened) {
        opened.thenAccept(result -> result.ifPresent(blocks -> disk.execute(() -> {
            blocks.close();
            places.release();
        })));
    }
}
