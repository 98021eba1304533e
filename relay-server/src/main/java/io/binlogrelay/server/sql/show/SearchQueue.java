package io.binlogrelay.server.sql.show;

import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.threads.DiskJob;
import io.binlogrelay.server.threads.Lane;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs one search of an account at a time, so that no account has all the threads. Thread-safe. */
final class SearchQueue {
    private static final int MAX_OF_ACCOUNT = 8;

    /** @param searches running or waiting. One that was killed counts until its turn */
    private record Turns(Lane lane, AtomicInteger searches) {}

    private final Executor threads;
    private final Map<String, Turns> byUser = new ConcurrentHashMap<>();

    SearchQueue(Executor threads) {
        this.threads = threads;
    }

    <T> CompletableFuture<T> submit(String user, DiskJob<T> search) {
        Turns turns = byUser.computeIfAbsent(user, first -> new Turns(new Lane(threads, 1), new AtomicInteger()));
        if (turns.searches().getAndUpdate(count -> Math.min(count + 1, MAX_OF_ACCOUNT)) == MAX_OF_ACCOUNT) {
            throw SqlException.general(
                    1226, "This account has " + MAX_OF_ACCOUNT + " searches running or waiting, which is the limit");
        }
        return DiskJob.submit(turns.lane(), () -> {
            try {
                return search.run();
            } finally {
                turns.searches().decrementAndGet();
            }
        });
    }
}
