package io.binlogrelay.server.cli;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.export.Backup;
import io.binlogrelay.server.export.ExportFiles;
import io.binlogrelay.server.export.ExportRange;
import io.binlogrelay.server.export.ExportRefused;
import io.binlogrelay.server.export.ExportRequest;
import io.binlogrelay.server.export.ExportRequest.Before;
import io.binlogrelay.server.export.Exporter;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;

@Command(
        name = "export",
        description = {
            "Write the transactions between a backup and an accident as binlog files, for mysqlbinlog | mysql.",
            "Each comes once and in order, across failovers. Changes nothing in the store, and is safe beside a running"
                    + " relay. Exits with 1, and writes nothing, if the store lacks a part of the range."
        },
        sortOptions = false)
final class ExportCommand implements Callable<Integer> {
    private static final Pattern POSITION = Pattern.compile("(.+\\.\\d{6,}):(\\d{1,18})");

    /** The transaction before which the export stops. */
    private record Next(@Nullable String gtid, String file, long position, String committed) {}

    private record Result(
            List<String> files,
            long bytes,
            long transactions,
            String gtids,
            long skipped,
            @Nullable Next next,
            List<String> notes) {}

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private StoreOption data = new StoreOption();

    @Option(
            names = "--after",
            paramLabel = "BACKUP",
            description =
                    "What the backup has: its GTID set or FILE:POSITION, also as mysqldump and XtraBackup print them."
                            + " Default: begin at the oldest stored transaction.")
    private @Nullable String after;

    @Option(
            names = "--after-file",
            paramLabel = "FILE",
            description = "Read that from an uncompressed dump, or from xtrabackup_binlog_info.")
    private @Nullable Path afterFile;

    @Option(
            names = "--before",
            required = true,
            paramLabel = "PLACE",
            description = "Where to stop: a GTID, FILE:POSITION, 'end' for all that is stored, or a time such as"
                    + SearchOptions.TIMES)
    private String before = "";

    @Option(
            names = "--skip",
            paramLabel = "GTID",
            description =
                    "Leave out this transaction's changes, and keep its GTID as an empty transaction. Also takes a GTID set or FILE:POSITION. May be repeated.")
    private List<String> skips = new ArrayList<>();

    @Option(
            names = {"-o", "--output"},
            required = true,
            paramLabel = "FOLDER",
            description = "A new folder for the files.")
    private Path output = Path.of("");

    @Option(names = "--force", description = "Replace an earlier export in that folder.")
    private boolean force;

    @Option(names = "--json", description = "Print the result as JSON.")
    private boolean json;

    @Override
    public Integer call() throws ConfigException, IOException {
        ExportRequest request = request();
        try (ResultFile folder = ResultFile.folder(output, force, ExportFiles.NAMES, data.dataDir());
                OpenStore opened = data.open()) {
            BinlogStore store = opened.store();
            ExportRange range;
            Exporter.Result exported;
            try (ProgressLine progress =
                    ProgressLine.onTerminal("Exporting", spec.commandLine().getErr())) {
                if (request.before() instanceof Before.StoreEnd
                        && opened.offline().earlyEnd() != null) {
                    throw new ExportRefused(
                            "The store's end is not the archive's. To stop there all the same, give its position to --before");
                }
                range = ExportRange.of(History.of(store), request);
                exported = Exporter.write(store, range, folder::open, progress);
            } catch (BinlogFault | ExportRefused e) {
                throw opened.explained(e);
            }
            folder.commit();
            List<String> notes = new ArrayList<>(opened.withNotes(exported.notes()));
            if (request.before() instanceof Before.StoreEnd) {
                notes.addAll(opened.offline().notesOnItsEnd());
            }
            print(result(exported, range.next(), notes), spec.commandLine().getOut());
        }
        return Exit.OK;
    }

    private ExportRequest request() throws IOException {
        if (after != null && afterFile != null) {
            throw new ParameterException(spec.commandLine(), "Give --after or --after-file, not both");
        }
        String option = "--after";
        try {
            Backup backup = after == null ? null : Backup.parse(after);
            option = "--after-file";
            backup = afterFile == null ? backup : Backup.read(afterFile);
            option = "--skip";
            GtidSet skipped = GtidSet.EMPTY;
            List<Position> skippedPlaces = new ArrayList<>();
            for (String skip : skips) {
                Position position = position(skip);
                if (position != null) {
                    skippedPlaces.add(position);
                } else {
                    skipped = skipped.union(gtids(skip));
                }
            }
            option = "--before";
            return new ExportRequest(backup, end(before), skipped, skippedPlaces);
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), option + ": " + Wording.printable(Reason.of(e)), e);
        }
    }

    private static GtidSet gtids(String text) {
        GtidSet set = GtidSet.parse(text);
        if (set.isEmpty()) {
            throw new IllegalArgumentException("It names no transaction");
        }
        return set;
    }

    private static Before end(String text) {
        Position position = position(text);
        if (position != null) {
            return new Before.Offset(position);
        }
        if (text.strip().equalsIgnoreCase("end")) {
            return new Before.StoreEnd();
        }
        LocateTarget target = LocateTarget.parse(text);
        return target instanceof LocateTarget.Transaction transaction
                ? new Before.Transaction(transaction.gtid())
                : new Before.Time(((LocateTarget.Time) target).time());
    }

    static @Nullable Position position(String text) {
        Matcher parts = POSITION.matcher(text.strip());
        return parts.matches() ? new Position(parts.group(1), Long.parseLong(parts.group(2))) : null;
    }

    private Result result(Exporter.Result exported, Lookup.@Nullable Found next, List<String> notes) {
        return new Result(
                exported.files().stream()
                        .map(name -> output.resolve(name).toString())
                        .toList(),
                exported.sizeBytes(),
                exported.transactions(),
                exported.gtids().toString(),
                exported.emptied(),
                next == null
                        ? null
                        : new Next(
                                Objects.toString(next.head().gtid(), null),
                                next.segment().servedName(),
                                next.start(),
                                Instant.EPOCH
                                        .plus(next.head().originalMicros(), ChronoUnit.MICROS)
                                        .toString()),
                notes);
    }

    private void print(Result result, PrintWriter out) {
        if (json) {
            out.println(Json.text(result));
            return;
        }
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of(
                "Exported",
                "%s in %s, %s"
                        .formatted(
                                Terminal.count(result.transactions(), "transaction"),
                                Terminal.count(result.files().size(), "file"),
                                Units.formatSize(result.bytes()))));
        if (!result.gtids().isEmpty()) {
            rows.add(List.of("GTIDs", result.gtids()));
        }
        if (result.skipped() > 0) {
            rows.add(List.of("Skipped", result.skipped() + " of these, left empty"));
        }
        Next next = result.next();
        if (next != null) {
            rows.add(List.of(
                    "Stops before",
                    "%s%s:%d, committed %s"
                            .formatted(
                                    next.gtid() == null ? "" : next.gtid() + " at ",
                                    next.file(),
                                    next.position(),
                                    next.committed())));
        }
        // From 8.4 on mysql sends comments as statements, which the server refuses inside a CREATE TABLE ... SELECT.
        rows.add(List.of(
                "Apply with",
                "mysqlbinlog %s/%s.* | mysql --binary-mode --skip-comments"
                        .formatted(Terminal.shellWord(output.toString()), ExportFiles.BASE)));
        Terminal.table(rows).forEach(out::println);
        result.notes().forEach(note -> out.println("note: " + Wording.printable(note)));
    }
}
