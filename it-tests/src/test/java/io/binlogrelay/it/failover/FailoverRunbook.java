package io.binlogrelay.it.failover;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.ManualPage;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Login;
import java.util.List;
import java.util.Map;

/**
 * Runs the SQL of docs/tasks/switch-over.md and fail-over.md as it is written there, but for the addresses and the passwords.
 * Each block begins with a comment that names its server.
 */
final class FailoverRunbook {
    private static final String ON = "-- On ";

    private final Relay relay;
    private final Server db2;
    private final Map<String, Server> servers;

    /** The GTID set that a step has told the reader to note. */
    private String noted = "";

    /** The GTID set that db2 has shown as received. */
    private String retrieved = "";

    FailoverRunbook(Server db1, Server db2, Relay relay) {
        this.relay = relay;
        this.db2 = db2;
        servers = Map.of("db1", db1, "db2", db2, "relay1", relay);
    }

    static List<String> switchOver(String heading) {
        return ManualPage.read("tasks/switch-over.md").section(heading).blocks("sql");
    }

    static List<String> failOver(String heading) {
        return ManualPage.read("tasks/fail-over.md").section(heading).blocks("sql");
    }

    void run(List<String> blocks) {
        for (String block : blocks) {
            assertThat(block).startsWith(ON).endsWith("\n");
            String[] nameAndSql = filledIn(block).substring(ON.length()).split("\n", 2);
            Server server = requireNonNull(servers.get(nameAndSql[0]));
            for (String statement : nameAndSql[1].split("(;|\\\\G)\n")) {
                run(server, statement);
            }
        }
    }

    private void run(Server server, String statement) {
        Sql sql = server.sql();
        if (statement.contains("WAIT_FOR")) {
            String wait = statement.replaceFirst("<what [^>]+ has>", noted).replace("<Retrieved_Gtid_Set>", retrieved);
            assertThat(sql.number(wait)).isZero();
        } else if (statement.startsWith("SELECT")) {
            noted = sql.value(statement);
        } else if (statement.equals("SHOW REPLICA STATUS") && server.equals(db2)) {
            retrieved = requireNonNull(sql.row(statement).get("Retrieved_Gtid_Set"));
        } else if (statement.equals("SHOW REPLICA STATUS")) {
            // Both pages have the reader look until the relay streams from db2.
            relay.awaitSyncer("streaming", "from " + db2.address());
        } else {
            sql.exec(statement);
        }
    }

    private String filledIn(String block) {
        String text = block;
        for (Login login : List.of(Login.SYNCER, Login.REPLICA)) {
            String start = "'" + login.user() + "', SOURCE_PASSWORD = '";
            text = text.replace(start + "<password>", start + login.password());
        }
        for (Map.Entry<String, Server> server : servers.entrySet()) {
            text = text.replaceAll(
                    "'" + server.getKey() + "', SOURCE_PORT = \\d+",
                    "'127.0.0.1', SOURCE_PORT = " + server.getValue().port());
        }
        assertThat(text)
                .as("a host that this test did not start")
                .doesNotContainPattern("SOURCE_HOST = (?!'127.0.0.1')");
        return text;
    }
}
