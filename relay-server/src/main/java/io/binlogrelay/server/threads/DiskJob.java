package io.binlogrelay.server.threads;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Work that may wait for the disk, and so runs off the event loops. */
public interface DiskJob<T> {
    T run() throws IOException;

    /** Never throws: if the executor does not take the job, the result fails. */
    static <T> CompletableFuture<T> submit(Executor disk, DiskJob<T> job) {
        CompletableFuture<T> result = new CompletableFuture<>();
        try {
            disk.execute(() -> {
                try {
                    result.complete(job.run());
                } catch (IOException | RuntimeException | OutOfMemoryError e) {
                    result.completeExceptionally(e);
                }
            });
        } catch (RuntimeException | OutOfMemoryError e) {
            result.completeExceptionally(e);
        }
        return result;
    }
}
