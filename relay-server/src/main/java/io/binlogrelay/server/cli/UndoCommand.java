package io.binlogrelay.server.cli;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.row.RowOperation;
import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.archive.offline.OfflineStore;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.export.ExportRefused;
import io.binlogrelay.server.export.ExportRequest.Before;
import io.binlogrelay.server.export.Places;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.server.undo.LaterChanges;
import io.binlogrelay.server.undo.Undo;
import io.binlogrelay.server.undo.UndoScope;
import io.binlogrelay.server.undo.UndoneTable;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;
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
        customSynopsis =
                "binlog-relay undo [-hV] [DATA_DIR | -c=FILE] [--archive] GTID -o=FILE%n                         [--table=DB.TABLE]... [--key=DB.TABLE=N]... [--force]",
        description = {
            "Write a binlog file that reverses one transaction, for mysqlbinlog | mysql.",
            "It is applied as a new transaction. Changes nothing in the store or in any database, and is safe beside a"
                    + " running relay. Exits with 1, and writes nothing, if the transaction cannot be reversed exactly or a"
                    + " later one has changed the same rows."
        },
        sortOptions = false)
final class UndoCommand implements Callable<Integer> {
    private static final int LOGS_CASCADES_SINCE = 90600;
    private static final Pattern COLUMN_NUMBERS = Pattern.compile("[1-9]\\d{0,3}(, ?[1-9]\\d{0,3}){0,15}");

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
            names = "--key",
            paramLabel = "DB.TABLE=N",
            description =
                    "The table's primary key, if the binlog does not name it: the numbers of its columns, as in shop.orders=1 or shop.items=1,2. May be repeated.")
    private Map<String, String> keys = new LinkedHashMap<>();

    @Option(
            names = "--force",
            description =
                    "Replace an existing file, and write it even if later transactions have changed the same rows.")
    private boolean force;

    @Override
    public Integer call() throws ConfigException, IOException {
        Before place;
        UndoScope tables;
        try {
            place = place(data.argument(wanted, "GTID"));
            tables = scope();
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), Wording.printable(Reason.of(e)), e);
        }
        if (!force && Files.exists(output)) {
            throw new ResultFile.Refused(
                    output
                            + " exists. Choose a new name, or delete it. --force would replace it, but also overrides later changes to the same rows");
        }
        try (ResultFile result = ResultFile.file(output, force, data.dataDir());
                OpenStore opened = data.open()) {
            try {
                return undo(opened, place, tables, result);
            } catch (BinlogFault | ExportRefused e) {
                throw opened.explained(e);
            }
        }
    }

    private int undo(OpenStore opened, Before place, UndoScope wantedTables, ResultFile result) throws IOException {
        History history = History.of(opened.store());
        PrintWriter err = spec.commandLine().getErr();
        Lookup.Found found = Places.transaction(history, place);
        try (Undo undo = new Undo(history, found, wantedTables, result.scratch())) {
            List<UndoneTable> tables;
            LaterChanges.Findings later;
            try (ProgressLine progress = ProgressLine.onTerminal("Reading the transaction", err)) {
                tables = undo.read(progress);
            }
            try (ProgressLine progress = ProgressLine.onTerminal("Reading what came later", err)) {
                later = withWhatTheStoreLacks(undo.lookAtLater(progress), opened.offline());
            }
            later.objections()
                    .forEach(objection ->
                            err.println((force ? "warning: " : "binlog-relay: ") + Wording.printable(objection)));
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
            print(found, tables, undo.otherTables(), later, history.view());
            return Exit.OK;
        }
    }

    /** What lies beyond an early end may have changed the same rows. */
    private static LaterChanges.Findings withWhatTheStoreLacks(LaterChanges.Findings later, OfflineStore store) {
        List<String> objections = new ArrayList<>(later.objections());
        List<String> notes = new ArrayList<>(later.notes());
        store.notes().forEach(note -> (note.equals(store.earlyEnd()) ? objections : notes).add(note));
        notes.addAll(store.notesOnItsEnd());
        return new LaterChanges.Findings(objections, later.more(), later.unsure(), notes);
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

    private UndoScope scope() {
        Map<TablePattern, List<Integer>> columns = new LinkedHashMap<>();
        keys.forEach((table, numbers) -> {
            if (!COLUMN_NUMBERS.matcher(numbers).matches()) {
                throw new IllegalArgumentException(
                        "--key: give the numbers of the columns, from 1, as mysqlbinlog -v has them after its @");
            }
            columns.put(
                    pattern("--key", table),
                    Stream.of(numbers.split(",", -1))
                            .map(number -> Integer.parseInt(number.strip()) - 1)
                            .toList());
        });
        return new UndoScope(
                patterns.stream().map(text -> pattern("--table", text)).toList(), columns);
    }

    private static TablePattern pattern(String option, String text) {
        try {
            return TablePattern.parse(text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(option + ": " + Reason.of(e), e);
        }
    }

    private void print(
            Lookup.Found found,
            List<UndoneTable> tables,
            List<String> otherTables,
            LaterChanges.Findings later,
            StoreView view) {
        List<List<String>> rows = new ArrayList<>();
        String gtid = Objects.toString(found.head().gtid(), "the transaction");
        rows.add(List.of(
                "Reverses", "%s at %s:%d".formatted(gtid, found.segment().servedName(), found.start())));
        tables.forEach(table -> rows.add(List.of(table.name().toString(), changes(table))));
        if (!otherTables.isEmpty()) {
            rows.add(List.of("Left alone", String.join(", ", otherTables)));
        }
        String seen = later.objections().isEmpty() && later.unsure().isEmpty()
                ? "no change to these rows"
                : "see the warnings";
        rows.add(List.of("Since then", "%s, up to %s, committed %s".formatted(seen, view.end(), view.endTime())));
        String file = Terminal.shellWord(output.toString());
        rows.add(List.of("Review with", "mysqlbinlog -v " + file));
        rows.add(List.of("Apply with", "mysqlbinlog " + file + " | mysql --binary-mode"));
        PrintWriter out = spec.commandLine().getOut();
        Terminal.table(rows).forEach(out::println);
        later.unsure()
                .forEach((table, first) -> out.println(Wording.printable(
                        ("warning: Rows of %s have been changed since, first by %s. None had the values that this transaction left, but the binlog names"
                                        + " no key, so they may be the same rows after a change that is not logged. To be sure, run this again with --key %1$s=N")
                                .formatted(table, first))));
        Stream.concat(later.notes().stream(), blindSpots(found, tables).stream())
                .forEach(note -> out.println("note: " + Wording.printable(note)));
    }

    /** Only those that apply, so that they are read. */
    private static List<String> blindSpots(Lookup.Found found, List<UndoneTable> tables) {
        List<String> notes = new ArrayList<>();
        boolean logsCascades =
                ServerVersion.parse(found.segment().generation().manifest().version())
                                .number()
                        >= LOGS_CASCADES_SINCE;
        if (has(tables, RowOperation.INSERT)) {
            notes.add("Deleting a row also deletes or changes the rows that a cascading foreign key now ties to it");
        }
        if (has(tables, RowOperation.DELETE) && !logsCascades) {
            notes.add(
                    "This MySQL does not log what a foreign key cascades. Child rows that went with a deleted row do not come back");
        }
        if (has(tables, RowOperation.DELETE) || has(tables, RowOperation.UPDATE)) {
            boolean keysKnown = tables.stream().allMatch(UndoneTable::hasKnownKey);
            notes.add("A later row with the same value in a unique key is not seen, and makes the undo fail"
                    + (keysKnown
                            ? ""
                            : ". Without binlog_row_metadata=FULL or --key, that holds for the primary key too"));
        }
        return notes;
    }

    private static boolean has(List<UndoneTable> tables, RowOperation operation) {
        return tables.stream().anyMatch(table -> table.rows(operation) > 0);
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
