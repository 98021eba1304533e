package io.binlogrelay.server.summary;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.changes.TransactionChanges;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The summary of some whole transactions that follow each other in a file. A transaction belongs to one span, however
 * many blocks it spans.
 *
 * @param earliestMicros of their original commit times, which need not rise
 * @param unknown how many have a change of {@link Operation#UNKNOWN}
 * @param complete false if there were too many tables to list
 */
public record Span(
        long start,
        long end,
        long earliestMicros,
        long latestMicros,
        long unknown,
        boolean complete,
        List<Entry> tables) {
    /** A search reads about so much for each place that may match. */
    static final int MIN_BYTES = 512 << 10;

    static final int MAX_TABLES = 100_000;

    /** A span grows with its tables, so that the summary stays under a hundredth of the binlog. */
    private static final int BYTES_PER_TABLE = 8 << 10;

    /** With more, nearly every span would hold the table that a search wants. */
    private static final int ENOUGH_TABLES = 4096;

    public record Entry(TableName table, Tally tally) {}

    /** Where a span ends follows from the file's bytes alone, so all builders agree. Not thread-safe. */
    static final class Builder {
        private final long start;
        private final Map<TableName, Tally> tables = new LinkedHashMap<>();
        private long earliestMicros = Long.MAX_VALUE;
        private long latestMicros = Long.MIN_VALUE;
        private long unknown;
        private boolean complete = true;

        Builder(long start) {
            this.start = start;
        }

        long start() {
            return start;
        }

        void add(TransactionChanges transaction) {
            earliestMicros = Math.min(earliestMicros, transaction.head().originalMicros());
            latestMicros = Math.max(latestMicros, transaction.latestMicros());
            Tally.ofEachTable(transaction, this::add);
        }

        boolean isFullAt(long end) {
            return end - start >= MIN_BYTES
                    && (tables.size() >= ENOUGH_TABLES || end - start >= (long) tables.size() * BYTES_PER_TABLE);
        }

        Span endAt(long end) {
            List<Entry> entries = new ArrayList<>(tables.size());
            tables.forEach((table, tally) -> entries.add(new Entry(table, tally)));
            return new Span(start, end, earliestMicros, latestMicros, unknown, complete, entries);
        }

        private void add(TableName table, Tally tally) {
            unknown += tally.has(Operation.UNKNOWN) ? 1 : 0;
            if (tables.size() < MAX_TABLES) {
                tables.merge(table, tally, Tally::plus);
            } else {
                complete = false;
            }
        }
    }
}
