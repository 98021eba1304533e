package io.binlogrelay.it.login;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.ManualPage;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Runs a procedure of docs/tasks/rotate-passwords.md. Each call takes the next block of its language. */
final class RotationSteps {
    private static final String CONFIG_FOLDER = "/etc/binlog-relay/";
    private static final String EDIT = "sudo editor " + CONFIG_FOLDER;
    private static final Pattern PASSWORD_KEY = Pattern.compile("(?m)^(\\w*password\\w*) = \"(.*)\"$");

    private final ManualPage section;
    private final Relay relay;
    private final Deque<String> sql;
    private final Deque<String> shell;
    private int accountBlocks;
    private String newPassword = "";

    RotationSteps(String heading, Relay relay) {
        section = ManualPage.read("tasks/rotate-passwords.md").section(heading);
        this.relay = relay;
        sql = new ArrayDeque<>(section.blocks("sql"));
        shell = new ArrayDeque<>(section.blocks("sh"));
    }

    /** Sets what the reader types for {@code <new password>}, and into an editor. */
    void choose(String password) {
        newPassword = password;
    }

    void runSql(Server server) {
        server.exec(sql.remove().replace("<new password>", newPassword).split(";\n"));
    }

    /** Returns what the block's last command printed. */
    String runShell() throws IOException {
        String printed = "";
        for (String line : shell.remove().lines().toList()) {
            if (line.startsWith(EDIT)) {
                Files.writeString(relay.folder().resolve(line.substring(EDIT.length())), newPassword + "\n");
            } else if (line.startsWith("sudo binlog-relay ")) {
                printed = relay.cliWithConfig(line.substring("sudo binlog-relay ".length()))
                        .orFail();
            } else {
                assertThat(line).startsWith("binlog-relay ");
                printed = relay.cli(line.substring("binlog-relay ".length()).split(" "))
                        .orFail();
            }
        }
        return printed.replace(relay.folder() + "/", CONFIG_FOLDER);
    }

    /** Returns the password keys of the next {@code [[accounts]]} block. */
    Map<String, String> accountKeys(String newHash) {
        String block = section.blocks("toml").get(accountBlocks++).replace("<new hash>", newHash);
        return PASSWORD_KEY
                .matcher(block)
                .results()
                .collect(Collectors.toMap(key -> key.group(1), key -> key.group(2)));
    }

    /** Returns an output that the page shows, counted from 0. */
    String shown(int index) {
        return section.blocks("text").get(index);
    }

    void assertAllHaveRun() {
        assertThat(sql).isEmpty();
        assertThat(shell).isEmpty();
    }
}
