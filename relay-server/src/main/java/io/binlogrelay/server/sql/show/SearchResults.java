package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.search.Coverage;
import io.binlogrelay.server.search.Finder;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.search.Top;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs a search, and makes its result set. Names and statements are made printable, since a client shows them raw. */
final class SearchResults {
    private static final int MAX_ROWS = 10_000;
    private static final int MAX_CHARS_IN_ALL = 8 << 20;
    private static final int DEFAULT_LARGEST = 10;

    /** @param warnings all that keeps the rows from being the whole answer */
    record Answer(Table table, List<String> warnings, String howFar) {}

    private final Statement.ShowSearch show;
    private final Table table = new Table();
    private final List<String> warnings = new ArrayList<>();
    private long transactions;
    private long chars;

    private SearchResults(Statement.ShowSearch show) {
        this.show = show;
    }

    /** @param restricted whether the account has a filter */
    static Answer of(Statement.ShowSearch show, Set<Operation> operations, boolean restricted, Search search)
            throws IOException {
        SearchResults results = new SearchResults(show);
        Coverage coverage = switch (show.kind()) {
            case TRANSACTIONS -> results.transactions(operations, search);
            case TOP_TABLES -> results.topTables(search);
            case TOP_TRANSACTIONS -> results.topTransactions(search);
        };
        results.warnings.addAll(coverage.gaps());
        if (coverage.unknown() > 0 && (restricted || !operations.contains(Operation.UNKNOWN))) {
            results.warnings.add(
                    restricted
                            ? "The range has " + Coverage.UNKNOWN_MEANS + ". Any table may have changed there"
                            : "%d of the range's transactions have %s. Any table may have changed there; SHOW BINLOG TRANSACTIONS OP UNKNOWN lists them"
                                    .formatted(coverage.unknown(), Coverage.UNKNOWN_MEANS));
        }
        return new Answer(results.table, results.warnings, coverage.howFar());
    }

    static SqlException failed(String reason) {
        return SqlException.general(1220, "Error when searching the binlog: " + reason);
    }

    private Coverage transactions(Set<Operation> operations, Search search) throws IOException {
        transactionColumns().text("Db", "Table", "Operation").number("Rows").text("Statement");
        Finder.Result result =
                new Finder(operations, show.minRows(), limitOr(Long.MAX_VALUE), this::addRows).find(search);
        if (result.more()) {
            warnings.add("These are only the first " + result.found() + " transactions; more match");
        }
        return result.coverage();
    }

    /** A result that would be too large is an error, because a cut one would pass for the whole. */
    private void addRows(TransactionChanges transaction) {
        for (int i = 0; i < transaction.changes().size(); i++) {
            Change change = transaction.changes().get(i);
            String text = change.text() == null ? null : Wording.statement(transaction, i);
            String database = name(change.table().database());
            String name = name(change.table().table());
            chars += Stream.of(text, database, name)
                    .mapToInt(cell -> cell == null ? 0 : cell.length())
                    .sum();
            if (table.rowCount() == MAX_ROWS || chars > MAX_CHARS_IN_ALL) {
                throw failed("the result is too large for a relay. "
                        + (transactions == 0
                                ? "Use the find command"
                                : "Narrow it, or split it into one search UNTIL '%1$s' and one SINCE '%1$s'"
                                        .formatted(Wording.time(transaction.committed()))));
            }
            Operation operation = change.operation();
            row(transaction, database, name, operation.label(), operation.hasRows() ? change.rows() : null, text);
        }
        transactions++;
    }

    private Coverage topTables(Search search) throws IOException {
        Top.Result result = new Top(true, 0).count(search);
        List<Top.TableLoad> loads = result.tables();
        long shown = Math.min(loads.size(), limitOr(Long.MAX_VALUE));
        if (shown > MAX_ROWS) {
            throw failed("the result is too large for a relay. Narrow it, or add LIMIT " + MAX_ROWS);
        }
        table.text("Db", "Table").number("Size").add(Reply.ColumnType.DECIMAL, "Percent");
        table.text("Bar").number("Rows", "Inserted", "Updated", "Deleted", "Transactions");
        long allBytes = result.bytes();
        for (Top.TableLoad load : loads.subList(0, (int) shown)) {
            table.row(
                    name(load.table().database()),
                    name(load.table().table()),
                    load.bytes(),
                    Wording.percent(load.bytes(), allBytes),
                    Wording.bar(load.bytes(), loads.get(0).bytes()),
                    load.rows(),
                    load.inserted(),
                    load.updated(),
                    load.deleted(),
                    load.transactions());
        }
        if (shown < loads.size()) {
            warnings.add("These are only the first " + shown + " of " + loads.size() + " tables");
        }
        return result.coverage();
    }

    private Coverage topTransactions(Search search) throws IOException {
        if (show.limit() > Top.MAX_LARGEST) {
            throw SqlException.overLimit("the largest transactions", Top.MAX_LARGEST);
        }
        Top.Result result = new Top(false, (int) limitOr(DEFAULT_LARGEST)).count(search);
        transactionColumns().number("Rows").text("Tables");
        result.largest().forEach(large -> row(large.transaction(), large.rows(), large.tableList()));
        return result.coverage();
    }

    private long limitOr(long otherwise) {
        return show.limit() == 0 ? otherwise : show.limit();
    }

    private Table transactionColumns() {
        return table.text("Gtid", "Committed", "Log_name").number("Pos", "Size");
    }

    private void row(TransactionChanges transaction, @Nullable Object... more) {
        List<@Nullable Object> cells = new ArrayList<>();
        cells.add(transaction.head().gtid());
        cells.addAll(List.of(
                Wording.time(transaction.committed()), transaction.file(), transaction.start(), transaction.bytes()));
        cells.addAll(Arrays.asList(more));
        table.row(cells.toArray());
    }

    private static @Nullable String name(String name) {
        return name.isEmpty() ? null : Wording.printable(name);
    }
}
