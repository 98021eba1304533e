package io.binlogrelay.server.status;

import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Logs notable events and keeps the latest for the status page. Each kind of {@link ClientEvent} has its repeats folded
 * and is kept apart, so no client can fill the log or push out what the source and the store did. Thread-safe.
 */
public final class OperatorLog {
    private static final Logger LOG = LoggerFactory.getLogger("relay");
    private static final int MAX_OWN_ENTRIES = 200;
    private static final int MAX_ENTRIES_PER_CLIENT_EVENT = 10;
    private static final int MAX_MESSAGE_CHARS = 2000;

    public enum Level {
        INFO,
        WARN,
        ERROR
    }

    public record Entry(Instant time, Level level, String message) {}

    /** @param number orders entries of the same time */
    private record Kept(long number, Entry entry) {}

    private record OfKind(RepeatFolder folder, Deque<Kept> entries) {}

    private final InstantSource clock;
    private final Deque<Kept> own = new ArrayDeque<>();
    private final Map<ClientEvent, OfKind> byKind = new EnumMap<>(ClientEvent.class);
    private long lastNumber;

    public OperatorLog(InstantSource clock) {
        this.clock = clock;
    }

    public void info(String message) {
        logOwn(Level.INFO, message);
    }

    public void warn(String message) {
        logOwn(Level.WARN, message);
    }

    public void error(String message) {
        logOwn(Level.ERROR, message);
    }

    /** As {@link #warn(ClientEvent, String, String)}. */
    public void info(ClientEvent kind, String subject, String message) {
        logFolded(kind, subject, Level.INFO, message);
    }

    /**
     * @param subject what makes the event news, such as the account, the host and the reason. It leaves out what changes
     *     with each try, such as the port and the connection id
     */
    public void warn(ClientEvent kind, String subject, String message) {
        logFolded(kind, subject, Level.WARN, message);
    }

    /** Logs the repeats that have waited for a minute. Call it often, or the end of a flood is never told. */
    public void logDueRepeats() {
        logRepeats(folder -> folder.isPeriodOver(clock.instant()));
    }

    /** For a shutdown. */
    public void logAllRepeats() {
        logRepeats(folder -> true);
    }

    /** Newest first. */
    public synchronized List<Entry> recent() {
        List<Kept> all = new ArrayList<>(own);
        byKind.values().forEach(ofKind -> all.addAll(ofKind.entries()));
        return all.stream()
                .sorted(Comparator.comparingLong(Kept::number).reversed())
                .map(Kept::entry)
                .toList();
    }

    private void logOwn(Level level, String message) {
        Entry entry = new Entry(clock.instant(), level, cut(message));
        keep(entry, own, MAX_OWN_ENTRIES);
        write(entry);
    }

    private void logFolded(ClientEvent kind, String subject, Level level, String message) {
        logDueRepeats();
        Entry entry = new Entry(clock.instant(), level, cut(message));
        synchronized (this) {
            OfKind ofKind = byKind.computeIfAbsent(kind, first -> new OfKind(new RepeatFolder(), new ArrayDeque<>()));
            if (!ofKind.folder().isNews(cut(subject), entry)) {
                return;
            }
            keep(entry, ofKind.entries(), MAX_ENTRIES_PER_CLIENT_EVENT);
        }
        write(entry);
    }

    private void logRepeats(Predicate<RepeatFolder> due) {
        List<Entry> lines = new ArrayList<>();
        synchronized (this) {
            for (OfKind ofKind : byKind.values()) {
                if (due.test(ofKind.folder())) {
                    for (Entry line : ofKind.folder().endPeriod(clock.instant())) {
                        keep(line, ofKind.entries(), MAX_ENTRIES_PER_CLIENT_EVENT);
                        lines.add(line);
                    }
                }
            }
        }
        lines.forEach(OperatorLog::write);
    }

    private synchronized void keep(Entry entry, Deque<Kept> entries, int maxEntries) {
        entries.addFirst(new Kept(++lastNumber, entry));
        if (entries.size() > maxEntries) {
            entries.removeLast();
        }
    }

    private static void write(Entry entry) {
        switch (entry.level()) {
            case INFO -> LOG.info("{}", entry.message());
            case WARN -> LOG.warn("{}", entry.message());
            case ERROR -> LOG.error("{}", entry.message());
        }
    }

    private static String cut(String text) {
        return text.length() > MAX_MESSAGE_CHARS ? text.substring(0, MAX_MESSAGE_CHARS) + "..." : text;
    }
}
