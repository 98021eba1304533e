package io.binlogrelay.server.status;

import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs notable events and keeps the latest for the status page. Thread-safe. */
public final class OperatorLog {
    private static final Logger LOG = LoggerFactory.getLogger("relay");
    private static final int MAX_ENTRIES = 200;
    private static final int MAX_MESSAGE_CHARS = 2000;

    public enum Level {
        INFO,
        WARN,
        ERROR
    }

    public record Entry(Instant time, Level level, String message) {}

    private final InstantSource clock;
    private final Deque<Entry> entries = new ArrayDeque<>();

    public OperatorLog(InstantSource clock) {
        this.clock = clock;
    }

    public void info(String message) {
        LOG.info("{}", keep(Level.INFO, message));
    }

    public void warn(String message) {
        LOG.warn("{}", keep(Level.WARN, message));
    }

    public void error(String message) {
        LOG.error("{}", keep(Level.ERROR, message));
    }

    /** Newest first. */
    public synchronized List<Entry> recent() {
        return List.copyOf(entries);
    }

    private synchronized String keep(Level level, String message) {
        String text = message.length() > MAX_MESSAGE_CHARS ? message.substring(0, MAX_MESSAGE_CHARS) + "..." : message;
        entries.addFirst(new Entry(clock.instant(), level, text));
        if (entries.size() > MAX_ENTRIES) {
            entries.removeLast();
        }
        return text;
    }
}
