package io.binlogrelay.server.cli;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.row.RowOperation;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.export.ExportRequest.Before;
import io.binlogrelay.server.export.Places;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.undo.LaterChanges;
import io.binlogrelay.server.undo.Undo;
import io.binlogrelay.server.undo.UndoneTable;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "undo",
        customSynopsis = "binlog-relay undo [-hV] [DATA_DIR | -c=FILE] GTID -o=FILE [--table=DB.TABLE]... [--force]",
        description = {
            "Write a binlog file that reverses one transaction, for mysqlbinlog | mysql.",
            "It is applied as a new transaction. Changes nothing in the store or in any database, and is safe beside a"
                    + " running relay. Exits with 1, and writes nothing, if the transaction cannot be reversed exactly or a"
                    + " later one has changed the same rows."
        },
        sortOptions = false)
final class UndoCommand implements Callable<Integer> {
    private static final int MAX_LISTED = 5;

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private StoreOption data = new StoreOption();

    @Parameters(
            index = "1",
            arity = "0..1",
            paramLabel = "GTID",
            description = "The transaction. Without GTIDs, the FILE:POSITION at which it starts.")
    private @Nullable String wanted;

    @Option(
            names = {"-o", "--output"},
            required = true,
            paramLabel = "FILE",
            description = "A new file. Its folder needs room for twice the transaction.")
    private Path output = Path.of("");

    @Option(
            names = "--table",
            paramLabel = "DB.TABLE",
            description = "Reverse only the rows of this table; * stands for any text. May be repeated.")
    private List<String> patterns = new ArrayList<>();

    @Option(
            names = "--force",
            description =
                    "Replace an existing file, and write it even if later transactions have changed the same rows.")
    private boolean force;

    @Override
    public Integer call() throws ConfigException, IOException {
        Before place;
        TableFilter tables;
        try {
            place = place(data.argument(wanted, "GTID"));
            tables = new TableFilter(
                    patterns.stream().map(UndoCommand::pattern).collect(Collectors.toSet()),
                    Set.of(),
                    TableFilter.Unfilterable.STOP);
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), Terminal.printable(String.valueOf(e.getMessage())), e);
        }
        try (ResultFile result = ResultFile.file(output, force, data.dataDir());
                BinlogStore store = data.open()) {
            try {
                return undo(History.of(store), place, tables, result);
            } catch (BinlogFault e) {
                throw ExportCommand.explained(e, store);
            }
        }
    }

    private int undo(History history, Before place, TableFilter wantedTables, ResultFile result) throws IOException {
        PrintWriter err = spec.commandLine().getErr();
        Lookup.Found found = Places.transaction(history, place);
        try (Undo undo = new Undo(history, found, wantedTables, result.scratch())) {
            List<UndoneTable> tables;
            LaterChanges.Findings later;
            try (ProgressLine progress = ProgressLine.onTerminal("Reading the transaction", err)) {
                tables = undo.read(progress);
            }
            try (ProgressLine progress = ProgressLine.onTerminal("Reading what came later", err)) {
                later = undo.lookAtLater(progress);
            }
            later.objections()
                    .forEach(objection ->
                            err.println((force ? "warning: " : "binlog-relay: ") + Terminal.printable(objection)));
            if (later.more()) {
                err.println("... and there are more.");
            }
            if (!later.objections().isEmpty() && !force) {
                err.println(
                        "The undo would overwrite such changes, or fail on them. Nothing was written. With --force it is written all the same.");
                return Exit.FAULT;
            }
            try (ProgressLine progress = ProgressLine.onTerminal("Writing", err);
                    OutputStream out = result.open()) {
                undo.write(out, Instant.now(), progress);
            }
            result.commit();
            print(found, tables, later, history.view(), spec.commandLine().getOut());
            return Exit.OK;
        }
    }

    private static Before place(String text) {
        Position position = ExportCommand.position(text);
        if (position != null) {
            return new Before.Offset(position);
        }
        try {
            if (LocateTarget.parse(text) instanceof LocateTarget.Transaction transaction) {
                return new Before.Transaction(transaction.gtid());
            }
        } catch (IllegalArgumentException e) {
            // Its advice would offer a time.
        }
        throw new IllegalArgumentException(
                "Give one transaction, as UUID:NUMBER, UUID:TAG:NUMBER or FILE:POSITION. The find command lists them");
    }

    private static TablePattern pattern(String text) {
        try {
            return TablePattern.parse(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException("--table: " + e.getMessage(), e);
        }
    }

    private void print(
            Lookup.Found found,
            List<UndoneTable> tables,
            LaterChanges.Findings later,
            StoreView view,
            PrintWriter out) {
        List<List<String>> rows = new ArrayList<>();
        String gtid = Objects.toString(found.head().gtid(), "the transaction");
        rows.add(List.of(
                "Reverses", "%s at %s:%d".formatted(gtid, found.segment().servedName(), found.start())));
        tables.forEach(table -> rows.add(List.of(table.name().toString(), changes(table))));
        String seen = later.objections().isEmpty() ? "no change to these rows" : "see the warnings";
        rows.add(List.of("Since then", "%s, up to %s, committed %s".formatted(seen, view.end(), view.endTime())));
        String file = Terminal.shellWord(output.toString());
        rows.add(List.of("Review with", "mysqlbinlog -v " + file));
        rows.add(List.of("Apply with", "mysqlbinlog " + file + " | mysql --binary-mode"));
        Terminal.table(rows).forEach(out::println);
        List<String> notes = new ArrayList<>(later.notes());
        notes.add(
                "Before MySQL 9.6, what a foreign key cascades is not logged. Child rows that went with a deleted row do not come back, and deleting a row deletes those that it has now");
        List<String> keyless = tables.stream()
                .filter(table -> !table.hasKnownKey())
                .map(table -> table.name().toString())
                .toList();
        notes.add("A later row with the same value in a unique key is not seen, and makes the undo fail"
                + (keyless.isEmpty()
                        ? ""
                        : ". That holds for the primary key too where the binlog names none (binlog_row_metadata=FULL does): "
                                + keyless.stream()
                                        .limit(MAX_LISTED)
                                        .collect(Collectors.joining(
                                                ", ", "", keyless.size() > MAX_LISTED ? ", ..." : ""))));
        notes.forEach(note -> out.println("note: " + Terminal.printable(note)));
    }

    private static String changes(UndoneTable table) {
        return String.format(
                Locale.ROOT,
                "rows to insert again: %,d, to change back: %,d, to delete: %,d",
                table.rows(RowOperation.DELETE),
                table.rows(RowOperation.UPDATE),
                table.rows(RowOperation.INSERT));
    }
}
