package io.binlogrelay.server.sql;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.ServerStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;

/** What real clients send, from a table that has a section for each. */
class ClientStatementsTest {
    private final FakeRelay relay = new FakeRelay();

    @ParameterizedTest
    @CsvFileSource(resources = "client-statements.txt", delimiterString = "=>", quoteCharacter = '~')
    void answersWithoutTheSource(String sql, String expected) {
        assertThat(relay.connect(FakeRelay.READER).run(sql)).isEqualTo(expected);
    }

    /** Each statement goes on its own here, as a client sends it. */
    @ParameterizedTest
    @CsvFileSource(resources = "client-statements.txt", delimiterString = "=>", quoteCharacter = '~')
    void answersPassThroughAccountsAlikeWhileTheSourceIsDown(String sql, String expected) {
        Client client = relay.connect(FakeRelay.CDC);
        List<String> answers = new ArrayList<>();
        for (String statement : sql.split("; ", -1)) {
            Outcome outcome = client.outcome(statement);
            answers.add(
                    outcome instanceof Outcome.Ask ask
                            ? Client.describe(ask.fallback().get())
                            : Client.describe(outcome));
        }
        assertThat(String.join("; ", answers)).isEqualTo(expected.replace("reader", "cdc"));
    }

    @Test
    void answersConnectorJBeforeAnySourceWasSeen() {
        relay.variables = Map.of();
        String variables = Stream.of(
                        "character_set_client character_set_connection character_set_results character_set_server",
                        "collation_server collation_connection init_connect interactive_timeout license",
                        "lower_case_table_names max_allowed_packet net_write_timeout performance_schema sql_mode",
                        "system_time_zone time_zone transaction_isolation wait_timeout")
                .flatMap(line -> Stream.of(line.split(" ")))
                .map(name -> ", @@" + name + " AS " + name)
                .collect(Collectors.joining());

        assertThat(relay.connect(FakeRelay.ADMIN)
                        .row("/* mysql-connector-j-9.1.0 (Revision: cf29) */SELECT  @@session.auto_increment_increment"
                                + " AS auto_increment_increment" + variables))
                .hasSize(19)
                .containsEntry("auto_increment_increment", "1")
                .containsEntry("performance_schema", "0")
                .containsEntry("net_write_timeout", "60");
    }

    @Test
    void makesAnotherUuidEachTime() {
        assertThat(relay.connect(FakeRelay.READER).run("SELECT UUID() LIKE '________-____-%', UUID() = UUID()"))
                .isEqualTo("1 0");
    }

    @Test
    void reportsNoLargerPacketThanItPassesOn() {
        Client client = relay.connect(FakeRelay.CDC);
        assertThat(client.run("SELECT @@max_allowed_packet")).isEqualTo("16777216");
        relay.setVariable("max_allowed_packet", "4194304");
        assertThat(client.run("SELECT @@max_allowed_packet")).isEqualTo("4194304");
    }

    @Test
    void namesColumnsAsTyped() {
        assertThat(relay.connect(FakeRelay.READER)
                        .columns("select @@GLOBAL.port , 1 +  2, 'a', 1 x, 2 AS `y z`, 3 'w'"))
                .containsExactly("@@GLOBAL.port", "1 +  2", "a", "x", "y z", "w");
    }

    @Test
    void showsNoSecretPathOrPluginOfTheSource() {
        assertThat(relay.connect(FakeRelay.ADMIN).run("SHOW GLOBAL VARIABLES"))
                .contains("binlog_format ROW", "server_id 9001", "read_only ON")
                .doesNotContain("hunter2", "key.pem", "mysqld.sock", "rpl_semi_sync");
    }

    @Test
    void followsAChangeOfTheSourcesVariables() {
        Client client = relay.connect(FakeRelay.READER);
        assertThat(client.run("SELECT VERSION()")).isEqualTo("8.4.2-relay");
        relay.setVariable("version", "9.6.0");
        assertThat(client.run("SELECT VERSION()")).isEqualTo("9.6.0-relay");
    }

    @Test
    void keepsWhatADumpNeedsUntilReset() {
        Client client = relay.connect(FakeRelay.READER);
        client.run("SET @Master_Heartbeat_Period = 30000001024, net_write_timeout = 7200, wait_timeout = 0");
        client.run("SET autocommit = OFF, sql_mode = 'no_backslash_escapes'; USE `my db`");
        SqlSession session = client.session();

        assertThat(session.userVariable("master_heartbeat_period")).isEqualTo("30000001024");
        assertThat(session.netWriteTimeout()).hasHours(2);
        assertThat(session.waitTimeout()).hasSeconds(1);
        assertThat(session.status()).isEqualTo(ServerStatus.NO_BACKSLASH_ESCAPES);

        session.reset();
        assertThat(session.userVariable("master_heartbeat_period")).isNull();
        assertThat(session.netWriteTimeout()).hasMinutes(1);
        assertThat(session.status()).isEqualTo(ServerStatus.AUTOCOMMIT);
        assertThat(session.database()).isEqualTo("my db");
    }

    @Test
    void needsNoOtherThreadForALogin() {
        relay.blocking = task -> {
            throw new RejectedExecutionException();
        };
        Client client = relay.connect(FakeRelay.READER);

        assertThat(client.run("SET @a = @@global.binlog_checksum; SELECT @a; SHOW MASTER STATUS"))
                .isEqualTo("ok; CRC32; bin.000003 300   A:1-9");
        assertThat(client.run("SHOW BINLOG EVENTS")).isEqualTo("error 1105");
    }

    @Test
    void namesThePassThroughSettingForOtherSql() {
        Client client = relay.connect(FakeRelay.READER);

        assertThat(client.errorMessage("SHOW DATABASES")).contains("pass_through = true", "'reader'");
        assertThat(client.errorMessage("SELECT * FROM t")).contains("pass_through = true");
        assertThat(client.prepare("SELECT 1")).isEqualTo("error 1295");
        assertThat(client.run("SELECT 1")).isEqualTo("1");
    }
}
