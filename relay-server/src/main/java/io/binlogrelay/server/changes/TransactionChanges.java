package io.binlogrelay.server.changes;

import io.binlogrelay.protocol.binlog.TransactionHead;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;

/**
 * A stored transaction and what it changed.
 *
 * @param file its served name
 * @param bytes that it takes in that file
 * @param changes in the order in which they first occur
 */
public record TransactionChanges(String file, long start, long bytes, TransactionHead head, List<Change> changes) {
    /** When it was first committed, on whichever server. */
    public Instant committed() {
        return Instant.EPOCH.plus(head.originalMicros(), ChronoUnit.MICROS);
    }

    /** Whether the change with that index has the text of the one before, as the tables of one statement do. */
    public boolean repeatsText(int index) {
        String text = changes.get(index).text();
        return text != null && index > 0 && text.equals(changes.get(index - 1).text());
    }

    /** The latest that {@link #committed} can mean: MySQL 5.7 logs only the second. */
    public long latestMicros() {
        return head.originalMicros() + (head.wholeSeconds() ? 999_999 : 0);
    }
}
