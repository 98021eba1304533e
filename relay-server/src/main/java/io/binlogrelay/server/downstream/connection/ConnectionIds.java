package io.binlogrelay.server.downstream.connection;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connection ids that a restart does not repeat: CDC clients KILL their previous id when they come back, and must
 * not hit a stranger. A file holds a number above every id given out, and is moved ahead long before it is reached.
 * Thread-safe.
 */
public final class ConnectionIds {
    public static final int STEP = 100_000;

    private static final Logger LOG = LoggerFactory.getLogger(ConnectionIds.class);

    private final Path file;
    private final Executor disk;
    private final long first;
    private final AtomicLong issued = new AtomicLong();
    private long saved;

    /** Blocks. Later writes go to {@code disk}. */
    public ConnectionIds(Path file, Executor disk) {
        this.file = file;
        this.disk = disk;
        this.first = load(file);
        save(first + 2 * STEP);
    }

    /** From 1 to 2^31 - 1, and then around: some clients hold an id in a signed int. */
    public long next() {
        long count = issued.getAndIncrement();
        if (count > 0 && count % STEP == 0) {
            disk.execute(() -> save(first + count + 2 * STEP));
        }
        return Math.floorMod(first + count, Integer.MAX_VALUE) + 1L;
    }

    private static long load(Path file) {
        try {
            return Files.exists(file) ? Long.parseLong(Files.readString(file).strip()) : 0;
        } catch (IOException | NumberFormatException e) {
            LOG.warn("Cannot read {} ({}); connection ids go on from a random number", file, e.toString());
            return ThreadLocalRandom.current().nextInt(Integer.MAX_VALUE);
        }
    }

    /** A full disk must not keep clients from what is stored, so a failure only warns. */
    private synchronized void save(long limit) {
        if (limit <= saved) {
            return;
        }
        try {
            Path draft = file.resolveSibling(file.getFileName() + ".tmp");
            Files.writeString(
                    draft,
                    limit + "\n",
                    StandardOpenOption.CREATE,
                    StandardOpenOption.TRUNCATE_EXISTING,
                    StandardOpenOption.WRITE,
                    StandardOpenOption.SYNC);
            Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-------"));
            Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
            saved = limit;
        } catch (IOException e) {
            LOG.warn("Cannot write {} ({}); connection ids may repeat after a restart", file, e.toString());
        }
    }
}
