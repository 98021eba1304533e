package io.binlogrelay.server.cli;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.search.Top;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.storage.BinlogStore;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "top",
        description = {
            "Show what fills the binlog: bytes, rows and transactions by table, and the largest transactions.",
            "Safe beside a running relay. Exits with 1 if a damaged file hid part of the range."
        })
final class TopCommand implements Callable<Integer> {
    private record Name(@Nullable String database, @Nullable String table) {}

    private record Load(
            @Nullable String database,
            @Nullable String table,
            long sizeBytes,
            long rows,
            long inserted,
            long updated,
            long deleted,
            long transactions) {}

    private record Large(
            @Nullable String gtid,
            String committed,
            String file,
            long position,
            long sizeBytes,
            long rows,
            int tableCount,
            List<Name> mainTables) {}

    /** The first three are of all tables, also those beyond the limit. */
    private record Report(
            long sizeBytes,
            long rows,
            int tableCount,
            List<Load> tables,
            List<Large> largestTransactions,
            SearchOptions.@Nullable SearchedTo searchedTo,
            long unknownTransactions,
            List<String> notes) {}

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private StoreOption storeOption = new StoreOption();

    @Mixin
    private SearchOptions options = new SearchOptions();

    @Option(names = "--limit", paramLabel = "N", description = "How many tables to show (default: 20).")
    private int limit = 20;

    @Option(names = "--largest", paramLabel = "N", description = "How many transactions to show (default: 10).")
    private int largest = 10;

    @Override
    public Integer call() throws ConfigException, IOException {
        Criteria criteria = options.criteria();
        options.checkRange("--limit", limit, 1, Top.MAX_TABLES);
        options.checkRange("--largest", largest, 0, Top.MAX_LARGEST);
        try (OpenStore store = storeOption.open()) {
            return count(store, criteria);
        }
    }

    private int count(OpenStore opened, Criteria criteria) throws IOException {
        BinlogStore store = opened.store();
        Top.Result result;
        try (ProgressLine progress =
                ProgressLine.onTerminal("Counting", spec.commandLine().getErr())) {
            result = new Top(true, largest)
                    .count(new Search(store, criteria, SearchOptions.pace(store.view(), progress)));
        }
        List<String> notes = SearchOptions.notes(opened, result.coverage(), false);
        PrintWriter out = spec.commandLine().getOut();
        if (options.json()) {
            out.println(Json.text(report(result, notes)));
        } else {
            printTables(result, out);
            printLargest(result.largest(), out);
            out.println("\n" + Wording.printable(result.coverage().howFar()) + ".");
            notes.forEach(note -> out.println("\n" + Wording.printable(note)));
        }
        return options.finish(opened, result.coverage());
    }

    private void printTables(Top.Result result, PrintWriter out) {
        List<Top.TableLoad> tables = result.tables();
        if (tables.isEmpty()) {
            out.println("Found no changes.");
            return;
        }
        long allBytes = result.bytes();
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("TABLE", "SIZE", "SHARE", "", "INSERTED", "UPDATED", "DELETED", "TRANSACTIONS"));
        tables.stream()
                .limit(limit)
                .forEach(load -> rows.add(List.of(
                        Wording.name(load.table()),
                        Units.formatSize(load.bytes()),
                        Wording.percent(load.bytes(), allBytes) + "%",
                        Wording.bar(load.bytes(), tables.get(0).bytes()),
                        number(load.inserted()),
                        number(load.updated()),
                        number(load.deleted()),
                        number(load.transactions()))));
        Terminal.table(rightAligned(rows, 1, 2, 4, 5, 6, 7)).forEach(out::println);
        out.println("In all: %s and %s in %s%s."
                .formatted(
                        Units.formatSize(allBytes),
                        Terminal.count(result.rows(), "row"),
                        Terminal.count(tables.size(), "table"),
                        tables.size() > limit ? ", of which --limit shows " + limit : ""));
    }

    private static void printLargest(List<Top.Large> largest, PrintWriter out) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("LARGEST TRANSACTIONS", "COMMITTED", "POSITION", "SIZE", "ROWS", "TABLES"));
        for (Top.Large large : largest) {
            TransactionChanges transaction = large.transaction();
            rows.add(List.of(
                    Objects.toString(transaction.head().gtid(), "(no GTID)"),
                    Wording.time(transaction.committed()),
                    transaction.file() + ":" + transaction.start(),
                    Units.formatSize(transaction.bytes()),
                    number(large.rows()),
                    large.tableList()));
        }
        if (!largest.isEmpty()) {
            out.println();
            Terminal.table(rightAligned(rows, 3, 4)).forEach(out::println);
        }
    }

    private static List<List<String>> rightAligned(List<List<String>> rows, int... columns) {
        List<List<String>> aligned =
                rows.stream().<List<String>>map(ArrayList::new).toList();
        for (int column : columns) {
            int width = rows.stream()
                    .mapToInt(row -> row.get(column).length())
                    .max()
                    .orElseThrow();
            aligned.forEach(row ->
                    row.set(column, " ".repeat(width - row.get(column).length()) + row.get(column)));
        }
        return aligned;
    }

    private static String number(long count) {
        return String.format(Locale.ROOT, "%,d", count);
    }

    private Report report(Top.Result result, List<String> notes) {
        return new Report(
                result.bytes(),
                result.rows(),
                result.tables().size(),
                result.tables().stream().limit(limit).map(TopCommand::load).toList(),
                result.largest().stream().map(TopCommand::large).toList(),
                SearchOptions.searchedTo(result.coverage()),
                result.coverage().unknown(),
                notes);
    }

    private static Load load(Top.TableLoad load) {
        Name name = name(load.table());
        return new Load(
                name.database(),
                name.table(),
                load.bytes(),
                load.rows(),
                load.inserted(),
                load.updated(),
                load.deleted(),
                load.transactions());
    }

    private static Large large(Top.Large large) {
        TransactionChanges transaction = large.transaction();
        return new Large(
                Objects.toString(transaction.head().gtid(), null),
                transaction.committed().toString(),
                transaction.file(),
                transaction.start(),
                transaction.bytes(),
                large.rows(),
                large.tables(),
                large.mainTables().stream().map(TopCommand::name).toList());
    }

    private static Name name(TableName table) {
        return new Name(Json.orNull(table.database()), Json.orNull(table.table()));
    }
}
