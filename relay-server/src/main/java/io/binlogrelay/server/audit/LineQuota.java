package io.binlogrelay.server.audit;

import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Limits each account's lines about requests that achieve nothing, and counts the rest. Only accounts that have logged in
 * are kept, so the config bounds their number. Not thread-safe.
 */
final class LineQuota {

    static final int MAX_LINES = 100;
    static final Duration PERIOD = Duration.ofMinutes(1);

    private record Use(Instant since, long lines) {}

    private final Map<String, Use> byAccount = new HashMap<>();

    /** Counts a line, and returns whether it may be written. */
    boolean take(String account, Instant now) {
        return byAccount
                        .merge(account, new Use(now, 1), (use, first) -> new Use(use.since(), use.lines() + 1))
                        .lines()
                <= MAX_LINES;
    }

    /** Ends the periods that began at or before that time. Returns a line for each account that went over. */
    List<AuditLine> endPeriods(Instant begunBy) {
        List<AuditLine> counts = new ArrayList<>();
        byAccount.forEach((account, use) -> {
            if (!use.since().isAfter(begunBy) && use.lines() > MAX_LINES) {
                counts.add(new AuditLine(AuditEvent.LINES_OMITTED)
                        .with("account", account)
                        .with("lines", use.lines() - MAX_LINES));
            }
        });
        byAccount.values().removeIf(use -> !use.since().isAfter(begunBy));
        return counts;
    }
}
