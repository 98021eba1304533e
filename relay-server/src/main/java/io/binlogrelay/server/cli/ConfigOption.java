package io.binlogrelay.server.cli;

import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The {@code --config} option. */
final class ConfigOption {
    @Option(
            names = {"-c", "--config"},
            required = true,
            // Set by the launcher. Without the property there is no default.
            defaultValue = "${sys:binlogrelay.config}",
            paramLabel = "FILE",
            description = "The relay's TOML config file. The packages' launcher defaults to their relay.toml.")
    private Path file = Path.of("");

    Path file() {
        return file;
    }
}
