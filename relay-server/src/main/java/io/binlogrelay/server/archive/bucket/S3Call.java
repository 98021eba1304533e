package io.binlogrelay.server.archive.bucket;

import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** The HTTP requests that one call makes, one after another. It counts them, and lets the waiting thread end them. */
final class S3Call {
    private final S3Operation operation;
    private final Counters counters;
    /** Closes the connection of the request that has no good answer yet. */
    private @Nullable Runnable unanswered;

    private boolean failed;

    S3Call(S3Operation operation, Counters counters) {
        this.operation = operation;
        this.counters = counters;
    }

    S3Operation operation() {
        return operation;
    }

    /** @throws CancellationException if nobody waits for the answer any more */
    synchronized void attempt(Runnable abort) {
        if (failed) {
            throw new CancellationException();
        }
        if (unanswered != null) {
            counters.increment(Counter.ARCHIVE_FAILED_REQUESTS);
        }
        unanswered = abort;
        counters.increment(operation.counter);
    }

    /** The next request is not a retry. */
    synchronized void answered() {
        unanswered = null;
    }

    /** Ends the request that is under way, and lets no other start. Call it once. */
    void fail() {
        Runnable abort;
        synchronized (this) {
            failed = true;
            abort = unanswered;
        }
        counters.increment(Counter.ARCHIVE_FAILED_REQUESTS);
        if (abort != null) {
            abort.run();
        }
    }
}
