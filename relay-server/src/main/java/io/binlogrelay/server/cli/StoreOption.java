package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.LocalDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

/** Which store a command reads: a data folder as its first argument, or the one in a config file. */
final class StoreOption {
    static final String CONFIG_HELP =
            "Take the data folder from this config file. The packages' launcher defaults to their relay.toml.";

    @Spec(Spec.Target.MIXEE)
    private CommandSpec spec = CommandSpec.create();

    @Parameters(index = "0", arity = "0..1", paramLabel = "DATA_DIR", description = "The relay's data folder.")
    private @Nullable String folder;

    @Option(
            names = {"-c", "--config"},
            paramLabel = "FILE",
            description = CONFIG_HELP)
    private @Nullable Path config;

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
        if (only == null || (config == null && Files.isDirectory(Path.of(only)))) {
            throw new ParameterException(spec.commandLine(), "Missing required parameter: '" + label + "'");
        }
        folder = null;
        return only;
    }

    Path dataDir() throws ConfigException {
        if (folder != null && config != null) {
            throw new ParameterException(spec.commandLine(), "Give a data folder or --config, not both");
        }
        Path dataDir = folder != null ? Path.of(folder) : configured(spec, config);
        if (Files.notExists(dataDir) || Files.isRegularFile(dataDir)) {
            throw new ParameterException(spec.commandLine(), dataDir + ": no such folder");
        }
        return dataDir;
    }

    /** Read-only, so a relay may be running on it. */
    BinlogStore open() throws ConfigException, IOException {
        return BinlogStore.openReadOnly(new LocalDisk(), dataDir());
    }

    /** The data folder in that config file, or else in the launcher's. */
    static Path configured(CommandSpec spec, @Nullable Path config) throws ConfigException {
        String launchers = System.getProperty("binlogrelay.config");
        if (config == null && launchers == null) {
            throw new ParameterException(spec.commandLine(), "Give a data folder, or --config FILE");
        }
        return ConfigFile.dataDir(config != null ? config : Path.of(launchers));
    }
}
