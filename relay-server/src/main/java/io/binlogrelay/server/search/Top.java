package io.binlogrelay.server.search;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.summary.Span;
import io.binlogrelay.server.summary.Tally;
import java.io.IOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.stream.Collectors;

/** Adds up what each table takes of the binlog, and keeps the largest transactions. Not thread-safe. */
public final class Top implements Search.Collector {
    public static final int MAX_TABLES = 200_000;
    public static final int MAX_LARGEST = 1000;
    private static final int NAMED_TABLES = 3;

    /** @param bytes its share of the stored bytes; for a caller with a filter, the size of its rows */
    public record TableLoad(TableName table, long bytes, long inserted, long updated, long deleted, long transactions) {
        public long rows() {
            return inserted + updated + deleted;
        }

        private TableLoad plus(TableLoad other) {
            return new TableLoad(
                    table,
                    bytes + other.bytes,
                    inserted + other.inserted,
                    updated + other.updated,
                    deleted + other.deleted,
                    transactions + other.transactions);
        }
    }

    /**
     * @param transaction without its changes, which may be many
     * @param mainTables the few that take most of it, of {@code tables} in all
     */
    public record Large(TransactionChanges transaction, long rows, List<TableName> mainTables, int tables) {
        /** For people. */
        public String tableList() {
            String named = mainTables.stream().map(Wording::name).collect(Collectors.joining(", "));
            return tables > mainTables.size() ? named + " and " + (tables - mainTables.size()) + " more" : named;
        }
    }

    /** Both lists begin with the largest. */
    public record Result(List<TableLoad> tables, List<Large> largest, Coverage coverage) {
        public long bytes() {
            return tables.stream().mapToLong(TableLoad::bytes).sum();
        }

        public long rows() {
            return tables.stream().mapToLong(TableLoad::rows).sum();
        }
    }

    private record Ranked(Large large, long order) {
        long bytes() {
            return large.transaction().bytes();
        }
    }

    /** Of two that are equally large, the earlier ranks higher. */
    private static final Comparator<Ranked> SMALLEST_FIRST =
            Comparator.comparingLong(Ranked::bytes).thenComparingLong(ranked -> -ranked.order());

    private final boolean countsTables;
    private final int maxLargest;
    private final Map<TableName, TableLoad> tables = new HashMap<>();
    private final PriorityQueue<Ranked> largest = new PriorityQueue<>(SMALLEST_FIRST);
    private long ranked;

    /** @param maxLargest up to {@link #MAX_LARGEST}. With 0, hardly anything but the summary is read */
    public Top(boolean countsTables, int maxLargest) {
        this.countsTables = countsTables;
        this.maxLargest = maxLargest;
    }

    /** @throws IOException also if the range has more than {@link #MAX_TABLES} */
    public Result count(Search search) throws IOException {
        Coverage coverage = search.run(this);
        if (tables.size() > MAX_TABLES) {
            throw new IOException(
                    "more than " + MAX_TABLES + " tables changed; ask for a shorter time or fewer tables");
        }
        Comparator<TableLoad> largestFirst = Comparator.comparingLong((TableLoad load) -> -load.bytes())
                .thenComparing(load -> load.table().database())
                .thenComparing(load -> load.table().table());
        return new Result(
                tables.values().stream().sorted(largestFirst).toList(),
                largest.stream()
                        .sorted(SMALLEST_FIRST.reversed())
                        .map(Ranked::large)
                        .toList(),
                coverage);
    }

    @Override
    public boolean take(Span span, boolean whole, Sight sight) {
        boolean any = false;
        long largestBytes = 0;
        long mostRowBytes = 0;
        for (Span.Entry entry : span.tables()) {
            if (sight.wants(entry.table())) {
                any = true;
                largestBytes = Math.max(largestBytes, entry.tally().largestBytes());
            }
            mostRowBytes += sight.shows(entry.table()) ? entry.tally().mostRowBytes() : 0;
        }
        if (any && (!whole || ranks(sight.isRestricted() ? mostRowBytes : largestBytes))) {
            return false;
        }
        span.tables().forEach(entry -> add(entry.table(), entry.tally(), sight));
        return true;
    }

    @Override
    public boolean take(TransactionChanges transaction, Sight sight) {
        Tally.ofEachTable(transaction, (table, tally) -> add(table, tally, sight));
        if (ranks(transaction.bytes())
                && transaction.changes().stream().anyMatch(change -> sight.wants(change.table()))) {
            largest.add(new Ranked(large(transaction), ranked++));
            if (largest.size() > maxLargest) {
                largest.remove();
            }
        }
        return tables.size() <= MAX_TABLES;
    }

    private boolean ranks(long bytes) {
        return largest.size() < maxLargest
                || (maxLargest > 0 && bytes > largest.element().bytes());
    }

    private void add(TableName table, Tally tally, Sight sight) {
        if (countsTables && tables.size() <= MAX_TABLES && sight.wants(table)) {
            TableLoad load = new TableLoad(
                    sight.canonical(table),
                    sight.isRestricted() ? tally.rowBytes() : tally.bytes(),
                    tally.inserted(),
                    tally.updated(),
                    tally.deleted(),
                    tally.transactions());
            tables.merge(load.table(), load, TableLoad::plus);
        }
    }

    private static Large large(TransactionChanges whole) {
        List<TableName> tables = whole.changes().stream()
                .sorted(Comparator.comparingLong(change -> -change.eventBytes()))
                .map(Change::table)
                .distinct()
                .toList();
        return new Large(
                new TransactionChanges(whole.file(), whole.start(), whole.bytes(), whole.head(), List.of()),
                whole.changes().stream().mapToLong(Change::rows).sum(),
                tables.stream().limit(NAMED_TABLES).toList(),
                tables.size());
    }
}
