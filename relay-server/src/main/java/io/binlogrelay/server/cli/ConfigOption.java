package io.binlogrelay.server.cli;

import java.nio.file.Path;
import picocli.CommandLine.Option;

/** The {@code --config} option. */
final class ConfigOption {
    /** On lines of their own, since picocli would break a path at any dot. */
    static final String DEFAULTS =
            "%nDefault in the .deb: /etc/binlog-relay/relay.toml%nDefault in the tar.gz: its conf/relay.toml";

    @Option(
            names = {"-c", "--config"},
            required = true,
            // Set by the launcher. Without the property there is no default.
            defaultValue = "${sys:binlogrelay.config}",
            paramLabel = "FILE",
            description = "The relay's TOML config file." + DEFAULTS)
    private Path file = Path.of("");

    Path file() {
        return file;
    }
}
