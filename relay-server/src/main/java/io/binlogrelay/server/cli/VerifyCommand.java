package io.binlogrelay.server.cli;

import io.binlogrelay.server.archive.offline.ArchiveVerifier;
import io.binlogrelay.server.archive.offline.BucketSession;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "verify",
        description = {
            "Read every byte of a data folder, of the archive, or of plain binlog files.",
            "Checks checksums, links, transaction grammar and GTID continuity, and names the file and offset of each"
                    + " fault. Changes nothing."
        })
final class VerifyCommand implements Callable<Integer> {
    /** What a wildcard matches besides binlog files: a server's index, and the side files of a relay's generation. */
    private static final Pattern SIDE_FILE =
            Pattern.compile(".*\\.(index|idx|link|base|properties|variables|unreadable|cut-at-\\d+)");

    private static final Pattern URL = Pattern.compile("[a-zA-Z0-9]+://");

    private record Fault(String file, long offset, String detail) {}

    private record Result(boolean ok, int files, long bytes, List<Fault> faults, List<String> notes) {}

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Parameters(
            arity = "0..*",
            paramLabel = "PATH",
            description =
                    "One data folder; or binlog files in order; or an archive's s3://bucket/prefix, which is reached with the config's [archive].")
    private List<String> arguments = new ArrayList<>();

    @Option(names = "--archive", description = "Verify the config's archive, in place of its data folder.")
    private boolean archive;

    @Option(
            names = {"-c", "--config"},
            paramLabel = "FILE",
            description = StoreOption.CONFIG_HELP)
    private @Nullable Path config;

    @Option(names = "--json", description = "Print the result as JSON.")
    private boolean json;

    @Override
    public Integer call() throws ConfigException, IOException {
        Verifier.Report report;
        if (archive
                || arguments.stream().anyMatch(argument -> URL.matcher(argument).lookingAt())) {
            report = verifyArchive();
        } else if (arguments.isEmpty()) {
            report = verifyConfigured(StoreOption.configFile(spec, config));
        } else if (config != null) {
            throw new ParameterException(spec.commandLine(), "Give a path or --config, not both");
        } else {
            report = verify(arguments.stream().map(Path::of).toList());
        }
        PrintWriter out = spec.commandLine().getOut();
        boolean ok = report.faults().isEmpty();
        if (json) {
            List<Fault> faults = report.faults().stream()
                    .map(fault -> new Fault(fault.file(), fault.offset(), fault.detail()))
                    .toList();
            out.println(Json.text(new Result(ok, report.files(), report.bytes(), faults, report.notes())));
        } else {
            report.notes().forEach(note -> out.println("note: " + Wording.printable(note)));
            report.faults()
                    .forEach(fault -> out.println("fault: " + Wording.printable(String.valueOf(fault.getMessage()))));
            out.printf(
                    "%s, %s: %s%n",
                    Terminal.count(report.files(), "file"),
                    Units.formatSize(report.bytes()),
                    ok ? "no faults" : Terminal.count(report.faults().size(), "fault"));
        }
        return ok ? Exit.OK : Exit.FAULT;
    }

    private Verifier.Report verifyArchive() throws ConfigException, IOException {
        if (arguments.size() > 1
                || !arguments.stream()
                        .allMatch(argument -> URL.matcher(argument).lookingAt())) {
            throw new ParameterException(spec.commandLine(), "Give paths or one archive, not both");
        }
        if (config == null && System.getProperty("binlogrelay.config") == null) {
            throw new ParameterException(
                    spec.commandLine(),
                    "Give --config FILE too: its [archive] has the region, the endpoint and the keys");
        }
        Path file = StoreOption.configFile(spec, config);
        ConfigFile.ArchiveAccess access = ConfigFile.archive(file);
        ArchiveConfig wanted = StoreOption.required(spec, access, file);
        try {
            wanted = arguments.isEmpty() ? wanted : wanted.at(arguments.get(0));
        } catch (IllegalArgumentException e) {
            throw new ParameterException(spec.commandLine(), "The archive's URL: " + Reason.of(e), e);
        }
        try (BucketSession session = Main.buckets(spec).open(wanted, access.serverId());
                ProgressLine progress = progress()) {
            return ArchiveVerifier.verify(session, progress);
        }
    }

    private Verifier.Report verifyConfigured(Path file) throws ConfigException, IOException {
        Path dataDir = ConfigFile.dataDir(file);
        if (!StoreOption.hasArchive(file, dataDir)) {
            return verify(List.of(dataDir));
        }
        if (Files.notExists(dataDir)) {
            throw new ParameterException(
                    spec.commandLine(), dataDir + ": no such folder. To verify the archive, add --archive");
        }
        Verifier.Report local = verify(List.of(dataDir));
        List<String> notes = new ArrayList<>(local.notes());
        notes.add("The archive was not checked; --archive does that");
        return new Verifier.Report(local.files(), local.bytes(), local.faults(), notes);
    }

    private ProgressLine progress() {
        return new ProgressLine("Verifying", spec.commandLine().getErr(), ProgressLine.isTerminal(), System::nanoTime);
    }

    private Verifier.Report verify(List<Path> paths) throws IOException {
        for (Path path : paths) {
            if (Files.notExists(path)) {
                throw new ParameterException(spec.commandLine(), path + ": no such file or folder");
            }
            if (paths.size() > 1 && Files.isDirectory(path)) {
                throw new ParameterException(spec.commandLine(), path + " is a folder: give one folder, or only files");
            }
        }
        List<Path> binlogs = paths.stream()
                .filter(path ->
                        paths.size() == 1 || !SIDE_FILE.matcher(path.toString()).matches())
                .toList();
        if (binlogs.isEmpty()) {
            throw new ParameterException(spec.commandLine(), "None of these is a binlog file");
        }
        try (ProgressLine progress = progress()) {
            return Files.isDirectory(paths.get(0))
                    ? Verifier.dataFolder(new LocalDisk(), paths.get(0), progress)
                    : Verifier.files(new LocalDisk(), binlogs, progress);
        }
    }
}
