package io.binlogrelay.it.failover;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Login;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Runs a block of SQL from docs/failover.md as it is written there, but for the addresses and the password. */
final class FailoverRunbook {
    private static final Pattern STEP = Pattern.compile("-- On (\\w+):[^\\n]*\\n(.*?;)\\n(?=\\n|```)", Pattern.DOTALL);

    private FailoverRunbook() {}

    /**
     * @param servers by the names that the runbook gives them
     * @param afterStatement is told each statement that has run
     */
    static void run(String heading, Map<String, Server> servers, Consumer<String> afterStatement) throws IOException {
        String page = Files.readString(Folders.project().resolve("docs/failover.md"));
        assertThat(page).contains(heading + "\n");
        int start = page.indexOf("```sql", page.indexOf(heading + "\n"));
        String block =
                page.substring(start, page.indexOf("\n```", start) + 4).replace("<password>", Login.REPLICA.password());
        for (Map.Entry<String, Server> server : servers.entrySet()) {
            block = block.replaceAll(
                    "'" + server.getKey() + "', SOURCE_PORT = \\d+",
                    "'127.0.0.1', SOURCE_PORT = " + server.getValue().port());
        }
        assertThat(block)
                .as("a host that this test did not start")
                .doesNotContainPattern("SOURCE_HOST = (?!'127.0.0.1')");
        List<MatchResult> steps = STEP.matcher(block).results().toList();
        assertThat(steps).isNotEmpty().hasSize(block.split("-- On ", -1).length - 1);

        String noted = "";
        for (MatchResult step : steps) {
            Sql sql = requireNonNull(servers.get(step.group(1))).sql();
            for (String statement : step.group(2).split(";\n?")) {
                if (statement.contains("WAIT_FOR")) {
                    assertThat(sql.number(statement.replaceFirst("<what [^>]+ has>", noted)))
                            .isZero();
                } else if (statement.startsWith("SELECT")) {
                    noted = sql.value(statement);
                } else {
                    sql.exec(statement);
                }
                afterStatement.accept(statement);
            }
        }
    }
}
