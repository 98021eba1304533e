package io.binlogrelay.server.status;

import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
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

    /** @param ended when the condition that it warns of was over; null if that lasts, or if it tells of a single event */
    public record Entry(
            Instant time,
            Level level,
            String message,
            @Nullable Instant ended) {
        public Entry(Instant time, Level level, String message) {
            this(time, level, message, null);
        }
    }

    /** @param number orders entries of the same time */
    private record Kept(long number, Entry entry, @Nullable Object condition) {
        Kept endedIf(Object over, Instant now) {
            return over.equals(condition)
                    ? new Kept(number, new Entry(entry.time, entry.level, entry.message, now), null)
                    : this;
        }
    }

    private record OfKind(RepeatFolder folder, List<Kept> entries) {}

    private final InstantSource clock;
    private final List<Kept> own = new ArrayList<>();
    private final Map<ClientEvent, OfKind> byKind = new EnumMap<>(ClientEvent.class);
    private long lastNumber;

    public OperatorLog(InstantSource clock) {
        this.clock = clock;
    }

    public void info(String message) {
        logOwn(Level.INFO, message, null);
    }

    public void warn(String message) {
        logOwn(Level.WARN, message, null);
    }

    public void error(String message) {
        logOwn(Level.ERROR, message, null);
    }

    /**
     * Tells of a condition that lasts until {@link #end}. {@link StandingWarning} suits most.
     *
     * @param condition stands for it, and is compared by equals
     */
    public void raise(Object condition, Level level, String message) {
        logOwn(level, message, condition);
    }

    /** Marks the lines of that condition, or of that {@link ClientEvent}, as no longer holding. */
    public synchronized void end(Object condition) {
        Instant now = clock.instant();
        own.replaceAll(kept -> kept.endedIf(condition, now));
        byKind.values().forEach(ofKind -> ofKind.entries().replaceAll(kept -> kept.endedIf(condition, now)));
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

    private void logOwn(Level level, String message, @Nullable Object condition) {
        Entry entry = new Entry(clock.instant(), level, cut(message));
        keep(entry, condition, own, MAX_OWN_ENTRIES);
        write(entry);
    }

    private void logFolded(ClientEvent kind, String subject, Level level, String message) {
        logDueRepeats();
        Entry entry = new Entry(clock.instant(), level, cut(message));
        synchronized (this) {
            OfKind ofKind = byKind.computeIfAbsent(kind, first -> new OfKind(new RepeatFolder(), new ArrayList<>()));
            if (!ofKind.folder().isNews(cut(subject), entry)) {
                return;
            }
            keep(entry, kind, ofKind.entries(), MAX_ENTRIES_PER_CLIENT_EVENT);
        }
        write(entry);
    }

    private void logRepeats(Predicate<RepeatFolder> due) {
        List<Entry> lines = new ArrayList<>();
        synchronized (this) {
            byKind.forEach((kind, ofKind) -> {
                if (due.test(ofKind.folder())) {
                    for (Entry line : ofKind.folder().endPeriod(clock.instant())) {
                        keep(line, kind, ofKind.entries(), MAX_ENTRIES_PER_CLIENT_EVENT);
                        lines.add(line);
                    }
                }
            });
        }
        lines.forEach(OperatorLog::write);
    }

    private synchronized void keep(Entry entry, @Nullable Object condition, List<Kept> entries, int maxEntries) {
        entries.add(new Kept(++lastNumber, entry, condition));
        if (entries.size() > maxEntries) {
            entries.remove(0);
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
