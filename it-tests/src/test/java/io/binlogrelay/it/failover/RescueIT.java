package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Cluster.assertServesEachOnce;
import static io.binlogrelay.it.failover.Cluster.demote;
import static io.binlogrelay.it.failover.Cluster.eager;
import static io.binlogrelay.it.failover.Cluster.lose;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Source and relay die together under load; then the runbook in docs/failover.md brings every commit back. */
class RescueIT {

    private static final Pattern STEP = Pattern.compile("-- On (\\w+):[^\\n]*\\n(.*?;)\\n(?=\\n|```)", Pattern.DOTALL);

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void everyCommitThatAClientSawSurvives() throws IOException {
        Mysql primary = lab.source(Mysql.semiSync());
        Replica standby = lab.replica(Mysql.semiSync());
        Replica byPosition = lab.replica();
        Relay relay = eager(lab.relay(primary)).set("source.semi_sync", true).start();
        primary.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        FaultProxy standbysLink = lab.proxy(primary);
        demote(standby, primary);
        standby.followByGtid(standbysLink.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);

        // The standby has the table before it loses its link.
        RowWriter.write(primary, 1);
        standby.awaitEqual(primary);
        RowWriter load = RowWriter.start(primary, 8, Duration.ZERO);
        load.awaitCommits(100);
        lose(standbysLink);
        load.awaitCommits(200);
        relay.kill();
        primary.kill();
        load.close();
        assertThat(ids(standby))
                .as("the standby lags")
                .hasSizeLessThan(load.acknowledged().size());

        relay.start();
        runRunbook(relay, standby);
        assertThat(ids(standby)).containsAll(load.acknowledged());

        RowWriter.write(standby, 5);
        assertThat(standby.globalStatus("Rpl_semi_sync_source_yes_tx")).isEqualTo(5);
        byPosition.awaitEqual(standby);
        assertServesEachOnce(relay, standby);
    }

    private static void runRunbook(Relay relay, Mysql standby) throws IOException {
        Map<String, Server> servers = Map.of("relay1", relay, "db2", standby);
        String runbook = Files.readString(Folders.project().resolve("docs/failover.md"))
                .replace("'relay1', SOURCE_PORT = 3307", "'127.0.0.1', SOURCE_PORT = " + relay.port())
                .replace("'db2', SOURCE_PORT = 3306", "'127.0.0.1', SOURCE_PORT = " + standby.port())
                .replace("<password>", Login.REPLICA.password());
        List<MatchResult> steps = STEP.matcher(runbook).results().toList();
        assertThat(steps)
                .isNotEmpty()
                .allSatisfy(step -> assertThat(step.group(2))
                        .as("a host that this test did not start")
                        .doesNotContainPattern("SOURCE_HOST = (?!'127.0.0.1')"));
        String noted = "";
        for (MatchResult step : steps) {
            Sql sql = requireNonNull(servers.get(step.group(1))).sql();
            for (String statement : step.group(2).split(";\n?")) {
                if (statement.contains("WAIT_FOR")) {
                    assertThat(sql.number(statement.replace("<what the relay has>", noted)))
                            .isZero();
                } else if (statement.startsWith("SELECT")) {
                    noted = sql.value(statement);
                } else {
                    sql.exec(statement);
                }
            }
        }
    }

    private static List<Long> ids(Mysql server) {
        return server.sql().column("SELECT DISTINCT id FROM " + RowWriter.TABLE).stream()
                .map(Long::valueOf)
                .toList();
    }
}
