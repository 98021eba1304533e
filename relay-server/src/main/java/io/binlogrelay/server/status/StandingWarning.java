package io.binlogrelay.server.status;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Warns of a condition that can last for long, without putting the same line into the log again and again. */
public final class StandingWarning {
    private final Consumer<String> log;
    private @Nullable String logged;

    public StandingWarning(OperatorLog log) {
        this.log = log::warn;
    }

    /** For a condition that a client can raise, end and reword at will. */
    public StandingWarning(OperatorLog log, ClientEvent kind) {
        this.log = line -> log.warn(kind, line, line);
    }

    public void raise(String line) {
        if (!line.equals(logged)) {
            logged = line;
            log.accept(line);
        }
    }

    /** The condition has ended, so it is worth a line if it comes back. */
    public void clear() {
        logged = null;
    }
}
