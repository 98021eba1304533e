package io.binlogrelay.server.cli;

import io.binlogrelay.server.archive.offline.BucketSession;
import io.binlogrelay.server.archive.offline.OfflineStore;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.storage.disk.LocalDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Which store a command reads: a data folder as its first argument, or the one in a config file, with its archive. */
final class StoreOption {
    static final String CONFIG_HELP =
            "Take the data folder and [archive] from this config file." + ConfigOption.DEFAULTS;

    @Spec(Spec.Target.MIXEE)
    private CommandSpec spec = CommandSpec.create();

    @Parameters(index = "0", arity = "0..1", paramLabel = "DATA_DIR", description = "The relay's data folder.")
    private @Nullable String folder;

    @Option(
            names = {"-c", "--config"},
            paramLabel = "FILE",
            description = CONFIG_HELP)
    private @Nullable Path config;

    @Option(names = "--archive", description = "Read the config's archive alone, as when there is no data folder.")
    private boolean archiveAlone;

    /**
     * For a command with one more argument, which it declares with {@code index = "1", arity = "0..1"}. Without a folder
     * that argument comes first. Call this once, before the other methods.
     *
     * @param second what picocli gave the command
     */
    String argument(@Nullable String second, String label) {
        if (second != null) {
            return second;
        }
        String only = folder;
        if (only == null || (config == null && !archiveAlone && Files.isDirectory(Path.of(only)))) {
            throw new ParameterException(spec.commandLine(), "Missing required parameter: '" + label + "'");
        }
        folder = null;
        return only;
    }

    /** Null if there is none, which {@link #open} reports unless the archive can stand in. */
    @Nullable
    Path dataDir() {
        try {
            Path dataDir = folder != null ? Path.of(folder) : ConfigFile.dataDir(configFile(spec, config));
            return Files.isDirectory(dataDir) ? dataDir : null;
        } catch (ConfigException e) {
            return null;
        }
    }

    /** A data folder is only read, so a relay may be running on it. */
    OpenStore open() throws ConfigException, IOException {
        if (folder != null && (config != null || archiveAlone)) {
            throw new ParameterException(
                    spec.commandLine(),
                    "Give a data folder or %s, not both".formatted(config != null ? "--config" : "--archive"));
        }
        if (folder != null) {
            return onDisk(Path.of(folder));
        }
        Path file = configFile(spec, config);
        Path dataDir = archiveAlone ? null : dataDir();
        if (dataDir != null && mayHoldAStore(dataDir)) {
            OpenStore opened = hasArchive(file, dataDir)
                    ? new OpenStore(OfflineStore.withArchive(new LocalDisk(), dataDir, () -> openLate(file)))
                    : onDisk(dataDir);
            if (!opened.offline().hasArchive() || !opened.store().view().isEmpty()) {
                return opened;
            }
            opened.close();
        }
        ConfigFile.ArchiveAccess access = ConfigFile.archive(file);
        if (access.config() == null && !archiveAlone) {
            return onDisk(ConfigFile.dataDir(file));
        }
        return OpenStore.fromBucket(Main.buckets(spec).open(required(spec, access, file), access.serverId()));
    }

    /** The one that was named, or else the launcher's. */
    static Path configFile(CommandSpec spec, @Nullable Path config) {
        String launchers = System.getProperty("binlogrelay.config");
        if (config == null && launchers == null) {
            throw new ParameterException(spec.commandLine(), "Give a data folder, or --config FILE");
        }
        return config != null ? config : Path.of(launchers);
    }

    static ArchiveConfig required(CommandSpec spec, ConfigFile.ArchiveAccess access, Path file) {
        ArchiveConfig archive = access.config();
        if (archive == null) {
            throw new ParameterException(
                    spec.commandLine(), file + " has no [archive], which gives the bucket's URL, region and keys");
        }
        return archive;
    }

    /** The archive's secret may be in the service's environment alone, which must not keep anybody from the local files. */
    static boolean hasArchive(Path file, Path dataDir) {
        try {
            return ConfigFile.archive(file).config() != null;
        } catch (ConfigException e) {
            return Files.isDirectory(dataDir.resolve("archive"));
        }
    }

    private OpenStore onDisk(Path dataDir) throws IOException {
        if (Files.notExists(dataDir) || Files.isRegularFile(dataDir)) {
            throw new ParameterException(spec.commandLine(), dataDir + ": no such folder");
        }
        return new OpenStore(OfflineStore.onDisk(new LocalDisk(), dataDir));
    }

    private BucketSession openLate(Path file) throws IOException {
        try {
            ConfigFile.ArchiveAccess access = ConfigFile.archive(file);
            return Main.buckets(spec).open(required(spec, access, file), access.serverId());
        } catch (ConfigException e) {
            throw new IOException("This needs files that are only in the archive: " + String.join("; ", e.errors()), e);
        }
    }

    /** A folder that has lost only its format file, or that cannot be read, must not pass for an empty one. */
    private static boolean mayHoldAStore(Path dataDir) throws IOException {
        if (!Files.notExists(dataDir.resolve("format"))) {
            return true;
        }
        try (Stream<Path> entries = Files.list(dataDir)) {
            return entries.anyMatch(entry -> entry.getFileName().toString().matches("\\d{4,}"));
        }
    }
}
