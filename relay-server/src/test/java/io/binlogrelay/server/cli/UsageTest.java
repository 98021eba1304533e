package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.history.Moment;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What somebody who does not know the commands yet gets to read. */
class UsageTest {
    @Test
    void helpIsACommandToo() {
        assertThat(run(Exit.OK, "help")).isEqualTo(run(Exit.OK, "--help")).contains("BINLOG_RELAY_OPTS");
        assertThat(run(Exit.OK, "help", "serve")).contains("SIGHUP", "3   out of memory");
    }

    @ParameterizedTest
    @ValueSource(strings = {"locate", "export", "find", "top"})
    void samplesAreNotBrokenAcrossLines(String command) {
        assertThat(run(Exit.OK, command, "--help"))
                .contains("/etc/binlog-relay/relay.toml", "conf/relay.toml")
                .contains(Moment.FORMS.split(", | or "));
    }

    @Test
    void aStrayWordIsNamedForWhatItIs() {
        assertThat(run(Exit.BAD_USAGE, "stauts")).contains("Unknown command: 'stauts'", "binlog-relay status?");
        assertThat(run(Exit.BAD_USAGE, "prepare", "now")).contains("Unexpected argument: 'now'");
        assertThat(run(Exit.BAD_USAGE, "prepare", "--now")).contains("Unknown option: '--now'");
    }

    @Test
    void reloadBeforeTheFirstStartAsksWhetherTheRelayRuns(@TempDir Path folder) throws IOException {
        Path config = Files.writeString(folder.resolve("relay.toml"), "server_id = 1\ndata_dir = \"data\"\n");

        assertThat(run(Exit.FAULT, "reload", "--config", config.toString()))
                .contains("has no status.token", "Is the relay running");
    }

    private static String run(int exitCode, String... arguments) {
        StringWriter printed = new StringWriter();
        PrintWriter both = new PrintWriter(printed);
        assertThat(Main.run(both, both, arguments)).as("%s", printed).isEqualTo(exitCode);
        return printed.toString();
    }
}
