package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.storage.verify.Verifier;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.function.LongSupplier;

/** Shows how far a command is: one line that a terminal redraws, or an occasional line for a log. */
final class ProgressLine implements Verifier.Progress, AutoCloseable {
    private static final String ERASE_LINE = "\r\u001b[K";

    private final String doing;
    private final PrintWriter err;
    private final boolean terminal;
    private final LongSupplier nanoTime;
    private final long pauseNanos;
    private long nextAtNanos;

    ProgressLine(String doing, PrintWriter err, boolean terminal, LongSupplier nanoTime) {
        this.doing = doing;
        this.err = err;
        this.terminal = terminal;
        this.nanoTime = nanoTime;
        this.pauseNanos = Duration.ofMillis(terminal ? 200 : 5000).toNanos();
        this.nextAtNanos = nanoTime.getAsLong();
    }

    /**
     * Shows nothing unless this process runs on a terminal.
     *
     * @param doing such as "Exporting"
     */
    static ProgressLine onTerminal(String doing, PrintWriter err) {
        return new ProgressLine(
                doing, isTerminal() ? err : new PrintWriter(Writer.nullWriter()), true, System::nanoTime);
    }

    /**
     * Java 17 has no better test. Some later JVMs have a console even when output is redirected; a log then gets
     * progress lines meant for a terminal.
     */
    @SuppressWarnings("SystemConsoleNull")
    static boolean isTerminal() {
        return System.console() != null;
    }

    @Override
    public void advance(String file, long doneBytes, long totalBytes) {
        long now = nanoTime.getAsLong();
        if (now - nextAtNanos < 0) {
            return;
        }
        nextAtNanos = now + pauseNanos;
        String line = "%s: %d%% of %s, at %s"
                .formatted(
                        doing,
                        100 * doneBytes / Math.max(1, totalBytes),
                        Units.formatSize(totalBytes),
                        Wording.printable(file));
        err.print(terminal ? ERASE_LINE + line : line + System.lineSeparator());
        err.flush();
    }

    @Override
    public void close() {
        erase();
    }

    /** Makes room for other output. A later {@link #advance} draws the line again. */
    void erase() {
        if (terminal) {
            err.print(ERASE_LINE);
            err.flush();
        }
    }
}
