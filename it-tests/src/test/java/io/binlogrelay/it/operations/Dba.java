package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Login;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Pastes blocks from the manual. It changes only addresses and placeholders, and answers password prompts. */
final class Dba {
    private final Map<String, Server> hosts;
    private final Path folder;
    private final Map<String, String> values = new HashMap<>();

    /**
     * @param hosts by the manual's names for them
     * @param folder where shell commands run
     */
    Dba(Map<String, Server> hosts, Path folder) {
        this.hosts = hosts;
        this.folder = folder;
        for (Login login : List.of(
                Login.SYNCER,
                Login.REPLICA,
                Login.ADMIN,
                new Login("dump", "dump-secret"),
                new Login("donor", "donor-secret"),
                new Login("root", ""))) {
            note(login.user() + " password", login.password());
        }
    }

    /** Gives a placeholder its value. */
    void note(String placeholder, String value) {
        values.put(placeholder, value);
    }

    /** Fails if a placeholder is left, or an address that is not one of this test's servers. */
    String fill(String block) {
        String text = block.replaceAll("-u (\\w+) -p\\b", "-u $1 --password=<$1 password>");
        for (Map.Entry<String, Server> host : hosts.entrySet()) {
            int portInManual = host.getValue() instanceof Relay ? 3307 : 3306;
            text = text.replaceAll(
                    host.getKey() + "(:|':| -P |', \\w+_PORT = )" + portInManual,
                    "127.0.0.1$1" + host.getValue().port());
        }
        for (Map.Entry<String, String> value : values.entrySet()) {
            text = text.replace("<" + value.getKey() + ">", value.getValue());
        }
        assertThat(text)
                .doesNotContainPattern("<\\w[\\w ]*>")
                .doesNotContainPattern("\\b(db|relay|replica)\\d\\b")
                .doesNotContainPattern("(_HOST = '|-h )(?!127.0.0.1)");
        return text;
    }

    List<String> statements(String block) {
        return Stream.of(fill(block).split("(;|\\\\G)\n")).map(String::strip).toList();
    }

    /** Returns the last row that the block shows. Its columns fill the placeholders of their names from then on. */
    Map<String, String> sql(Server server, String block) {
        Map<String, String> shown = Map.of();
        for (String statement : statements(block)) {
            for (Map<String, String> row : server.sql().rows(statement)) {
                shown = row;
            }
        }
        values.putAll(shown);
        return shown;
    }

    /** Returns the output. The block's mysql and mysqldump are those of 8.4. */
    String shell(String block) {
        List<String> script = new ArrayList<>();
        for (String program : List.of("mysql", "mysqldump")) {
            String command = MysqlVersion.V8_4.command(program).stream().collect(Collectors.joining("' '", "'", "'"));
            script.add("%s() { %s \"$@\"; }".formatted(program, command));
        }
        script.add(fill(block));
        Program.Result result =
                Program.run(new ProcessBuilder("sh", "-ec", String.join("\n", script)).directory(folder.toFile()));
        // mysqldump reports some missing privileges, such as PROCESS, and still exits with 0.
        assertThat(result.err()).doesNotContainIgnoringCase("error");
        return result.orFail();
    }
}
