package io.binlogrelay.server.cli;

import com.sun.management.OperatingSystemMXBean;
import io.binlogrelay.server.reason.Reason;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;

/** Makes a missing {@link ClassArchive} while the relay serves, for the next start. Closing it gives that up. */
final class BackgroundPrepare implements AutoCloseable {
    /** The source and the clients that have waited for this start come first. */
    private static final int DELAY_SECONDS = 2;

    private static final int STOP_SECONDS = 2;

    /** The maker shares the relay's memory limit, and a service manager may kill both when it is passed. */
    private static final long MIN_MEMORY_BYTES = 1L << 30;

    private final Thread thread;

    BackgroundPrepare(Logger log) {
        thread = new Thread(() -> prepare(log), "prepare");
        thread.setDaemon(true);
    }

    void start() {
        thread.start();
    }

    private static void prepare(Logger log) {
        ClassArchive archive = ClassArchive.ofLauncher(/* lowPriority= */ true);
        if (archive == null) {
            return;
        }
        try {
            TimeUnit.SECONDS.sleep(DELAY_SECONDS);
            Path trying = archive.beside(ClassArchive.TRYING);
            if (memoryBytes() < MIN_MEMORY_BYTES || Files.exists(trying)) {
                log.info("Starts would be faster after `binlog-relay prepare`. The relay does not run it by itself with"
                        + " under 1 GiB of memory, or when another try is under way or was killed");
                return;
            }
            Files.write(trying, new byte[0]);
            try {
                archive.make();
            } finally {
                Files.deleteIfExists(trying);
            }
            log.info("The next start will be faster, with the class-data archive {}", archive.file());
        } catch (InterruptedException expected) {
            // The relay is stopping.
        } catch (IOException e) {
            if (!Thread.currentThread().isInterrupted()) {
                log.warn("The next start will be no faster: {}", Reason.of(e));
            }
        }
    }

    /** Of the machine, or of the relay's control group if that has a limit. */
    private static long memoryBytes() {
        return ManagementFactory.getPlatformMXBean(OperatingSystemMXBean.class).getTotalMemorySize();
    }

    @Override
    public void close() {
        thread.interrupt();
        try {
            TimeUnit.SECONDS.timedJoin(thread, STOP_SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
