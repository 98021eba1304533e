package io.binlogrelay.server.downstream.connection;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connection ids that a restart does not repeat: CDC clients KILL their previous id when they come back, and must not
 * hit another client. A file holds a number above every id given out, and is rewritten with a higher one long before
 * the ids reach it. Thread-safe.
 */
public final class ConnectionIds {
    static final int STEP = 100_000;

    private static final Logger LOG = LoggerFactory.getLogger(ConnectionIds.class);

    private final Disk disk;
    private final Path file;
    private final Executor diskThreads;
    private final long first;
    private final AtomicLong issued = new AtomicLong();
    private long saved;

    /** Blocks to read and write the file. Later writes run on {@code diskThreads}. */
    public ConnectionIds(Disk disk, Path dataDir, Executor diskThreads) {
        this.disk = disk;
        this.file = dataDir.resolve("connection-ids");
        this.diskThreads = diskThreads;
        this.first = load();
        save(first + 2 * STEP);
    }

    /** From 1 to 2^31 - 1, and then from 1 again, because some clients hold an id in a signed int. */
    long next() {
        long count = issued.getAndIncrement();
        if (count > 0 && count % STEP == 0) {
            diskThreads.execute(() -> save(first + count + 2 * STEP));
        }
        return Math.floorMod(first + count, Integer.MAX_VALUE) + 1L;
    }

    private long load() {
        try {
            byte[] content = disk.readAll(file);
            return content == null ? 0 : Long.parseLong(new String(content, UTF_8).strip());
        } catch (IOException | NumberFormatException e) {
            LOG.warn("Cannot read {} ({}); connection ids go on from a random number", file, Reason.of(e));
            return ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE);
        }
    }

    /** A full disk must not keep clients from what is stored, so a failure only warns. */
    private synchronized void save(long limit) {
        if (limit <= saved) {
            return;
        }
        try {
            disk.replace(file, (limit + "\n").getBytes(UTF_8));
            saved = limit;
        } catch (IOException e) {
            LOG.warn("Cannot write {} ({}); connection ids may repeat after a restart", file, Reason.of(e));
        }
    }
}
