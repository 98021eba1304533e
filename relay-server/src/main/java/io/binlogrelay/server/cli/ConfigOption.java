package io.binlogrelay.server.cli;

import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The {@code --config} option. */
final class ConfigOption {
    @Option(
            names = {"-c", "--config"},
            required = true,
            paramLabel = "FILE",
            description = "The relay's TOML config file.")
    private Path file = Path.of("");

    Path file() {
        return file;
    }
}
