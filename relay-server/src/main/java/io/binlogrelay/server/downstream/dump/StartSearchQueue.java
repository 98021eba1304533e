package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.threads.DiskJob;
import io.binlogrelay.server.threads.Lane;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * Runs the searches for where dumps start. After an outage thousands of clients ask at once, so only a few searches
 * run at a time, which leaves a disk thread to the running dumps, and those of fenced sessions are dropped.
 *
 * <p>Each search is first tried briefly. One that has to read a long transaction moves to a lane of its own, where it
 * holds up no other kind. That lane runs one at a time, so that the next finds what the last has read. Thread-safe.
 */
final class StartSearchQueue {
    private static final int MAX_BRIEF = 2;

    private final Lane briefLane;
    private final Lane longLane;

    StartSearchQueue(Executor disk) {
        briefLane = new Lane(disk, MAX_BRIEF);
        longLane = new Lane(disk, 1);
    }

    /** For a search that is always brief. The result is empty if the session was fenced before it had its turn. */
    <T> CompletableFuture<Optional<T>> submit(SessionId id, DiskJob<T> search) {
        return unlessFenced(briefLane, id, () -> Optional.of(search.run()));
    }

    /** The same for a search that may be long: {@code full} runs only if {@code brief} has no answer. */
    <T> CompletableFuture<Optional<T>> submit(SessionId id, DiskJob<Optional<T>> brief, DiskJob<T> full) {
        return unlessFenced(briefLane, id, brief)
                .thenCompose(found -> found.isPresent() || !id.isLive()
                        ? CompletableFuture.completedFuture(found)
                        : unlessFenced(longLane, id, () -> Optional.of(full.run())));
    }

    private static <T> CompletableFuture<Optional<T>> unlessFenced(
            Lane lane, SessionId id, DiskJob<Optional<T>> search) {
        return DiskJob.submit(lane, () -> id.isLive() ? search.run() : Optional.empty());
    }
}
