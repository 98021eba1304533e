package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.Units;
import io.binlogrelay.storage.verify.Verifier;
import java.io.PrintWriter;
import java.time.Duration;
import java.util.function.LongSupplier;

/** Shows how far {@code verify} is: one line that a terminal redraws, or an occasional line for a log. */
final class ProgressLine implements Verifier.Progress, AutoCloseable {
    private static final String ERASE_LINE = "\r\u001b[K";

    private final PrintWriter err;
    private final boolean terminal;
    private final LongSupplier nanoTime;
    private final long pauseNanos;
    private long nextAtNanos;

    ProgressLine(PrintWriter err, boolean terminal, LongSupplier nanoTime) {
        this.err = err;
        this.terminal = terminal;
        this.nanoTime = nanoTime;
        this.pauseNanos = Duration.ofMillis(terminal ? 200 : 5000).toNanos();
        this.nextAtNanos = nanoTime.getAsLong();
    }

    @Override
    public void advance(String file, long doneBytes, long totalBytes) {
        long now = nanoTime.getAsLong();
        if (now - nextAtNanos < 0) {
            return;
        }
        nextAtNanos = now + pauseNanos;
        String line = "Verifying: %d%% of %s, at %s"
                .formatted(
                        100 * doneBytes / Math.max(1, totalBytes),
                        Units.formatSize(totalBytes),
                        Terminal.printable(file));
        err.print(terminal ? ERASE_LINE + line : line + System.lineSeparator());
        err.flush();
    }

    @Override
    public void close() {
        if (terminal) {
            err.print(ERASE_LINE);
            err.flush();
        }
    }
}
