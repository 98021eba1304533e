package io.binlogrelay.it.workload;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.ServerException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Commits in the background until closed, and reconnects when the source goes away. Each transaction has a number of
 * its own and inserts parts 1 and 2 of it, in two statements, into {@link #TABLE}.
 */
public final class RowWriter implements AutoCloseable {
    /** Columns: id, part, filler. No key. */
    public static final String TABLE = "writer.entries";

    private static final AtomicLong IDS = new AtomicLong();
    private static final long RECONNECT_PAUSE_MS = 100;

    private final Mysql source;
    private final Duration pause;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Set<Long> acknowledged = ConcurrentHashMap.newKeySet();
    private volatile boolean running = true;

    private RowWriter(Mysql source, Duration pause) {
        this.source = source;
        this.pause = pause;
    }

    /** Two connections with about 100 commits a second in all. */
    public static RowWriter start(Mysql source) {
        return start(source, 2, Duration.ofMillis(20));
    }

    /** @param pause each connection's rest between commits; zero for full load */
    public static RowWriter start(Mysql source, int connections, Duration pause) {
        createTable(source);
        RowWriter writer = source.lab().own(new RowWriter(source, pause));
        for (int i = 0; i < connections; i++) {
            writer.threads.execute(writer::keepWriting);
        }
        return writer;
    }

    /** Commits that many transactions now, in the caller's thread. */
    public static void write(Mysql source, int transactions) {
        createTable(source);
        for (int i = 0; i < transactions; i++) {
            commitOne(source.sql());
        }
    }

    /** The ids of the transactions whose COMMIT was answered with OK. */
    public Set<Long> acknowledged() {
        return Set.copyOf(acknowledged);
    }

    /** Waits for that many more commits. */
    public void awaitCommits(int more) {
        int goal = acknowledged.size() + more;
        source.lab().await(more + " more commits", () -> acknowledged.size() >= goal);
    }

    /** Returns once no commit is under way. */
    @Override
    public void close() {
        running = false;
        threads.shutdown();
        source.lab().await("the writer's last commits", threads::isTerminated);
    }

    private static void createTable(Mysql source) {
        if (source.sql().rows("SHOW DATABASES LIKE 'writer'").isEmpty()) {
            source.exec(
                    "CREATE DATABASE writer", "CREATE TABLE " + TABLE + " (id BIGINT, part INT, filler VARCHAR(100))");
        }
    }

    private static long commitOne(Sql sql) {
        long id = IDS.incrementAndGet();
        String insert = "INSERT INTO " + TABLE + " VALUES (" + id + ", %d, REPEAT('x', 100))";
        sql.exec("BEGIN", insert.formatted(1), insert.formatted(2), "COMMIT");
        return id;
    }

    private void keepWriting() {
        try {
            while (running) {
                try (Sql sql = Sql.connect(source.port(), Login.ADMIN)) {
                    while (running) {
                        acknowledged.add(commitOne(sql));
                        Thread.sleep(pause.toMillis());
                    }
                } catch (ServerException sourceIsAway) {
                    Thread.sleep(RECONNECT_PAUSE_MS);
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
