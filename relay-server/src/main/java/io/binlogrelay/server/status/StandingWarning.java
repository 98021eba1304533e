package io.binlogrelay.server.status;

import org.jspecify.annotations.Nullable;

/**
 * Warns of a condition that can last for long, without putting the same line into the log again and again. Once it is over, or
 * is put in other words, the status no longer shows the line.
 */
public final class StandingWarning {
    private final OperatorLog log;
    private final @Nullable ClientEvent kind;
    private @Nullable String logged;

    public StandingWarning(OperatorLog log) {
        this(log, null);
    }

    /** @param kind for a condition that a client can raise, end and reword at will */
    public StandingWarning(OperatorLog log, @Nullable ClientEvent kind) {
        this.log = log;
        this.kind = kind;
    }

    public void raise(String line) {
        raise(OperatorLog.Level.WARN, line);
    }

    public void raiseError(String line) {
        raise(OperatorLog.Level.ERROR, line);
    }

    /** @param line null if the condition does not hold */
    public void set(@Nullable String line) {
        if (line == null) {
            clear();
        } else {
            raise(line);
        }
    }

    /** The condition has ended, so it is worth a line if it comes back. */
    public void clear() {
        if (logged != null) {
            logged = null;
            log.end(kind == null ? this : kind);
        }
    }

    private void raise(OperatorLog.Level level, String line) {
        if (line.equals(logged)) {
            return;
        }
        if (kind == null) {
            clear();
            log.raise(this, level, line);
        } else {
            // The line may be folded into an earlier one, which must then stay in sight.
            log.warn(kind, line, line);
        }
        logged = line;
    }
}
