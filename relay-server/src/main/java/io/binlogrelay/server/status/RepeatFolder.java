package io.binlogrelay.server.status;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Decides which events of one kind get a line. The first with each subject does. Its repeats are counted, and become
 * one line at the end of the period. A subject is forgotten after a period without a repeat. Past {@link #MAX_SUBJECTS}
 * all new subjects count as repeats of one, so a client that changes its name each time is folded too. Not thread-safe.
 */
final class RepeatFolder {
    static final Duration PERIOD = Duration.ofMinutes(1);
    static final int MAX_SUBJECTS = 30;

    private static final class Repeats {
        private long count;
        private OperatorLog.@Nullable Entry latest;

        void add(OperatorLog.Entry event) {
            count++;
            latest = event;
        }

        void moveTo(List<OperatorLog.Entry> lines, Instant now) {
            if (latest != null) {
                String tally = " (the latest of " + count + " like it in the last minute)";
                lines.add(new OperatorLog.Entry(now, latest.level(), latest.message() + tally));
            }
            count = 0;
            latest = null;
        }
    }

    private final Map<String, Repeats> bySubject = new LinkedHashMap<>();
    private final Repeats others = new Repeats();
    private Instant periodStart = Instant.EPOCH;

    /** Returns whether the event gets a line now. If not, {@link #endPeriod} accounts for it. */
    boolean isNews(String subject, OperatorLog.Entry event) {
        if (bySubject.isEmpty()) {
            periodStart = event.time();
        }
        if (!bySubject.containsKey(subject) && bySubject.size() < MAX_SUBJECTS) {
            bySubject.put(subject, new Repeats());
            return true;
        }
        bySubject.getOrDefault(subject, others).add(event);
        return false;
    }

    /** A clock that is set back ends the period too. */
    boolean isPeriodOver(Instant now) {
        return Duration.between(periodStart, now).abs().compareTo(PERIOD) >= 0;
    }

    /** Returns the lines that stand for the period's repeats. */
    List<OperatorLog.Entry> endPeriod(Instant now) {
        periodStart = now;
        List<OperatorLog.Entry> lines = new ArrayList<>();
        bySubject.values().removeIf(repeats -> repeats.count == 0);
        bySubject.values().forEach(repeats -> repeats.moveTo(lines, now));
        others.moveTo(lines, now);
        return lines;
    }
}
