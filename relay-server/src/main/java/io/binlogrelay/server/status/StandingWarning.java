package io.binlogrelay.server.status;

import org.jspecify.annotations.Nullable;

/** Warns of a condition that can last for long, without putting the same line into the log again and again. */
public final class StandingWarning {
    private final OperatorLog log;
    private @Nullable String logged;

    public StandingWarning(OperatorLog log) {
        this.log = log;
    }

    public void raise(String line) {
        if (!line.equals(logged)) {
            logged = line;
            log.warn(line);
        }
    }

    /** The condition has ended, so it is worth a line if it comes back. */
    public void clear() {
        logged = null;
    }
}
