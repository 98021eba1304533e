package io.binlogrelay.server.threads;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Work that may wait for the disk, and so runs off the event loops. If it needs the archive's bucket, it is run again from
 * its start on the {@link PatientThreads}.
 */
public interface DiskJob<T> {
    T run() throws IOException;

    /** Never throws: if the executor does not take the job, the result fails. */
    static <T> CompletableFuture<T> submit(Executor disk, DiskJob<T> job) {
        CompletableFuture<T> result = new CompletableFuture<>();
        start(disk, job, result);
        return result;
    }

    private static <T> void start(Executor threads, DiskJob<T> job, CompletableFuture<T> result) {
        try {
            threads.execute(() -> {
                try {
                    result.complete(job.run());
                } catch (WouldWaitException e) {
                    start(e.elsewhere(), job, result);
                } catch (IOException | RuntimeException | OutOfMemoryError e) {
                    result.completeExceptionally(e);
                }
            });
        } catch (RuntimeException | OutOfMemoryError e) {
            result.completeExceptionally(e);
        }
    }
}
