package io.binlogrelay.server.cli;

import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.Finder;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.storage.BinlogStore;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "find",
        description = {
            "List the transactions that changed a table, oldest first.",
            "Gives each one's GTID, original commit time, position and size, its rows by table and operation, and the"
                    + " text of DDL. Safe beside a running relay. Exits with 1 if a damaged file hid part of the range."
        })
final class FindCommand implements Callable<Integer> {
    private record Found(
            @Nullable String gtid,
            String committed,
            String file,
            long position,
            long sizeBytes,
            List<Changed> changes) {}

    private record Changed(
            @Nullable String database,
            @Nullable String table,
            String operation,
            @Nullable Long rows,
            @Nullable String text) {}

    /** @param more whether the limit has kept back further matches */
    private record Ending(
            boolean more,
            SearchOptions.@Nullable SearchedTo searchedTo,
            long unknownTransactions,
            List<String> notes) {}

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private StoreOption storeOption = new StoreOption();

    @Mixin
    private SearchOptions options = new SearchOptions();

    @Option(
            names = "--op",
            split = ",",
            paramLabel = "OP",
            description = "Only insert, update, delete or ddl. Or unknown: statement-format DML, and all else whose"
                    + " tables cannot be told.")
    private List<String> operationNames = new ArrayList<>();

    @Option(
            names = "--min-rows",
            paramLabel = "N",
            description = "Only transactions with at least so many rows of those tables and operations.")
    private long minRows;

    @Option(names = "--limit", paramLabel = "N", description = "Stop after so many transactions (default: 1000).")
    private long limit = 1000;

    private long printed;

    @Override
    public Integer call() throws ConfigException, IOException {
        Criteria criteria = options.criteria();
        Set<Operation> operations = EnumSet.noneOf(Operation.class);
        operationNames.forEach(name -> operations.add(options.parsed("--op", () -> Operation.parse(name))));
        options.checkRange("--min-rows", minRows, 0, Long.MAX_VALUE);
        options.checkRange("--limit", limit, 1, Long.MAX_VALUE);
        PrintWriter out = spec.commandLine().getOut();
        // The bucket may fail halfway, and the matches until then must not pass for the answer.
        try (OpenStore store = storeOption.open();
                HeldOutput held = !store.store().view().archivedSegments().isEmpty() ? new HeldOutput() : null) {
            int exit = find(store, criteria, operations, held == null ? out : held.writer());
            if (held != null) {
                held.release(out);
            }
            return exit;
        }
    }

    private int find(OpenStore opened, Criteria criteria, Set<Operation> operations, PrintWriter out)
            throws IOException {
        BinlogStore store = opened.store();
        Finder.Result result;
        try (ProgressLine progress =
                ProgressLine.onTerminal("Searching", spec.commandLine().getErr())) {
            Finder finder = new Finder(operations, minRows, limit, transaction -> {
                progress.erase();
                print(transaction, out);
            });
            result = finder.find(new Search(store, criteria, SearchOptions.pace(store.view(), progress)));
        }
        boolean listsUnknown = minRows == 0
                && (operations.isEmpty() ? criteria.tables().isEmpty() : operations.contains(Operation.UNKNOWN));
        printEnding(result, SearchOptions.notes(opened, result.coverage(), listsUnknown), out);
        return options.finish(opened, result.coverage());
    }

    /** JSON too is printed as it is found, so that no limit takes memory. */
    private void print(TransactionChanges transaction, PrintWriter out) {
        if (options.json()) {
            out.print(printed++ == 0 ? "{\n  \"transactions\": [\n" : ",\n");
            out.print(Json.text(found(transaction)).indent(4).stripTrailing());
            return;
        }
        StringBuilder text = new StringBuilder(String.join(
                "  ",
                Objects.toString(transaction.head().gtid(), "(no GTID)"),
                Wording.time(transaction.committed()),
                Wording.printable(transaction.file()) + ":" + transaction.start(),
                Units.formatSize(transaction.bytes())));
        for (int i = 0; i < transaction.changes().size(); i++) {
            Change change = transaction.changes().get(i);
            String what =
                    change.text() == null ? Terminal.count(change.rows(), "row") : Wording.statement(transaction, i);
            text.append("\n    %-7s  %s  %s".formatted(change.operation().label(), Wording.name(change.table()), what));
        }
        out.println(text);
    }

    private void printEnding(Finder.Result result, List<String> notes, PrintWriter out) {
        if (options.json()) {
            out.print(printed == 0 ? "{\n  \"transactions\": []," : "\n  ],");
            // Without its opening brace, the object continues the one that is open.
            out.println(Json.text(new Ending(
                            result.more(),
                            SearchOptions.searchedTo(result.coverage()),
                            result.coverage().unknown(),
                            notes))
                    .substring(1));
            return;
        }
        String count = Terminal.count(result.found(), "transaction");
        out.println(
                result.more()
                        ? "These are only the first " + count + "; more match. Narrow the search, or raise --limit."
                        : "Found " + count + ".");
        out.println(Wording.printable(result.coverage().howFar()) + ".");
        notes.forEach(note -> out.println(Wording.printable(note)));
    }

    private static Found found(TransactionChanges transaction) {
        return new Found(
                Objects.toString(transaction.head().gtid(), null),
                transaction.committed().toString(),
                transaction.file(),
                transaction.start(),
                transaction.bytes(),
                IntStream.range(0, transaction.changes().size())
                        .mapToObj(i -> changed(transaction, i))
                        .toList());
    }

    private static Changed changed(TransactionChanges transaction, int index) {
        Change change = transaction.changes().get(index);
        return new Changed(
                Json.orNull(change.table().database()),
                Json.orNull(change.table().table()),
                change.operation().label(),
                change.operation().hasRows() ? change.rows() : null,
                transaction.repeatsText(index) ? null : change.text());
    }
}
