package io.binlogrelay.server.cli;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;

/** Makes a missing {@link ClassArchive} while the relay serves, for the next start. Closing it gives that up. */
final class BackgroundPrepare implements AutoCloseable {
    /** The source and the clients that have waited for this start come first. */
    private static final int DELAY_SECONDS = 2;

    private static final int STOP_SECONDS = 2;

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
        if (archive == null || archive.exists()) {
            return;
        }
        try {
            TimeUnit.SECONDS.sleep(DELAY_SECONDS);
            archive.make();
            log.info("The next start will be faster, with the class-data archive {}", archive.file());
        } catch (InterruptedException expected) {
            // The relay is stopping.
        } catch (IOException e) {
            if (!Thread.currentThread().isInterrupted()) {
                log.warn("The next start will be no faster: {}", Main.describe(e));
            }
        }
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
