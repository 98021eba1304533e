package io.binlogrelay.server.reason;

import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;

/**
 * Logs the stack trace of a bug in work that is tried again and again, but not at every try. Any thread may call it, one at
 * a time.
 */
public final class BugLog {
    private final Logger log;
    private final String message;

    private volatile @Nullable Class<?> lastLogged;

    public BugLog(Logger log, String message) {
        this.log = log;
        this.message = message;
    }

    /** Does nothing if the bug before was of the same class. */
    public void report(Throwable bug) {
        if (!bug.getClass().equals(lastLogged)) {
            lastLogged = bug.getClass();
            log.error(message, bug);
        }
    }

    /** Has the next bug logged, whatever its class. */
    public void forget() {
        lastLogged = null;
    }
}
