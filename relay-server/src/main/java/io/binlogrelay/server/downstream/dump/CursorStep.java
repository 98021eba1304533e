package io.binlogrelay.server.downstream.dump;

import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** What became of one bounded piece of a cursor's work. */
sealed interface CursorStep {
    CursorStep MORE = new More();
    CursorStep MID_CHUNK = new MidChunk();
    CursorStep AT_END = new AtEnd();
    CursorStep FINISHED = new Finished();

    record More() implements CursorStep {}

    /** There is more in the same chunk. */
    record MidChunk() implements CursorStep {}

    /** Nothing to do until the store changes. */
    record AtEnd() implements CursorStep {}

    /** A child relay's dump has reached the end of its generation. */
    record Finished() implements CursorStep {}

    /**
     * The filter threads have work to do first. That can take long, so it does not count among the scheduler's reads.
     *
     * @param begin as that of {@link NeedsDisk}
     */
    record NeedsFilter(Supplier<CompletableFuture<Runnable>> begin) implements CursorStep {}

    /** @param begin starts a disk read. Its result, run on the event loop, gives the cursor what was read */
    record NeedsDisk(Supplier<CompletableFuture<Runnable>> begin) implements CursorStep {}
}
