package io.binlogrelay.server.downstream.dump;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** What became of one bounded piece of a cursor's work. */
sealed interface Step {
    Step MORE = new More();
    Step AT_END = new AtEnd();
    Step FINISHED = new Finished();

    record More() implements Step {}

    /** Nothing to do until the store changes. */
    record AtEnd() implements Step {}

    /** A mirror has reached the end of its generation. */
    record Finished() implements Step {}

    /** @param begin starts a read; the result is run on the event loop, and then the cursor can go on */
    record NeedsDisk(Supplier<CompletableFuture<Runnable>> begin) implements Step {}
}
