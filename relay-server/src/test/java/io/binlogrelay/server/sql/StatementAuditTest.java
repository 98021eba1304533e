package io.binlogrelay.server.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class StatementAuditTest {

    private final FakeRelay relay = new FakeRelay();
    private final Client admin = relay.connect(FakeRelay.ADMIN);
    private final Client reader = relay.connect(FakeRelay.READER);
    private final Client cdc = relay.connect(FakeRelay.CDC);

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", quoteCharacter = '~', textBlock = """
            stop slave io_thread => STOP REPLICA
            /* why */ START SLAVE => START REPLICA
            START REPLICA NEW GENERATION => START REPLICA NEW GENERATION
            RESET SLAVE ALL => RESET REPLICA ALL
            CHANGE MASTER TO master_port=1, master_password='p', master_host='h', master_user='u' => CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'h', SOURCE_PORT = 1, SOURCE_USER = 'u', SOURCE_PASSWORD = <secret>
            purge master logs to 'bin.000003' => PURGE BINARY LOGS TO 'bin.000003'
            PURGE BINARY LOGS BEFORE '2024-03-09 20:00:00' => PURGE BINARY LOGS BEFORE '2024-03-09 20:00:00'
            """)
    void anAdminStatementHasALineWhetherRunOrRefused(String sql, String shown) {
        reader.run(sql);
        cdc.run(sql);
        admin.run(sql);

        assertThat(fields("event", "result", "error"))
                .containsExactly(
                        "statement_refused error 1227", "statement_refused error 1227", "admin_statement ok -");
        assertThat(fields("statement")).containsOnly(shown);
    }

    @ParameterizedTest
    @ValueSource(strings = {"x;", "KILL 999", "SHOW BINLOG EVENTS IN 'absent'", "SHOW BINLOG EVENTS LIMIT 0"})
    void whatAchievesNothingIsOnlyCountedPastTheQuotaButNoReadOrAdminStatementIs(String sql) {
        for (int i = 0; i < 150; i++) {
            reader.run(sql);
            reader.run("SHOW BINLOG EVENTS IN 'bin.000002' LIMIT 1");
            admin.run("STOP REPLICA");
        }
        relay.audit.trail().renewAllQuotas();

        assertThat(fields("event", "lines")).hasSize(100 + 150 + 150 + 1).endsWith("lines_omitted 50");
    }

    @Test
    void aCommandThatFailsAsAWholeIsRefused() {
        admin.run("STOP REPLICA ;".repeat(33));
        admin.session().allowMultiStatements(false);
        admin.run("STOP REPLICA ; START REPLICA");

        assertThat(fields("event", "statement", "error"))
                .containsExactly("statement_refused STOP REPLICA ... 1105", "statement_refused STOP REPLICA ... 1064");
    }

    @Test
    void eachStatementOfACommandHasItsOwnResultUpToTheFirstError() {
        admin.run("SELECT 1; STOP REPLICA; PURGE BINARY LOGS TO 'absent'; START REPLICA");

        assertThat(fields("event", "statement", "result"))
                .containsExactly(
                        "admin_statement STOP REPLICA ok", "admin_statement PURGE BINARY LOGS TO 'absent' error");
    }

    @Test
    void aLaterStatementCannotChangeWhatIsRecorded() {
        relay.addSession(70, "another", null);

        admin.run("SET @id = 70; KILL @id; SET @id = 1");

        assertThat(fields("statement", "result")).containsExactly("KILL 70 ok");
    }

    @Test
    void showBinlogEventsIsARead() {
        List<String> first = List.copyOf(
                reader.row("SHOW BINLOG EVENTS IN 'bin.000002' LIMIT 1").values());

        assertThat(fields("event", "from", "to", "events"))
                .containsExactly("events_read bin.000002:%s bin.000002:%s 1".formatted(first.get(1), first.get(4)));
        assertThat(fields("bytes"))
                .containsExactly(String.valueOf(String.join("", first).length()));
    }

    @Test
    void whatLacksAnyOtherRightIsRefused() {
        relay.addSession(70, "another", null);

        reader.run("KILL 70");
        reader.run("SHOW GRANTS FOR another");
        reader.run("select * from shop.users");
        cdc.run("PREPARE s FROM 'KILL 1'");
        admin.run("KILL QUERY 70");

        assertThat(fields("event", "statement", "error"))
                .containsExactly(
                        "statement_refused KILL 70 1095",
                        "statement_refused SHOW GRANTS ... 1044",
                        "statement_refused SELECT ... 1064",
                        "statement_refused PREPARE ... 1235",
                        "admin_statement KILL QUERY 70 -");
    }

    @Test
    void ordinaryQueriesLeaveNoLine() {
        reader.run("SELECT @@server_id; SHOW BINARY LOGS; SET @a = 1");
        cdc.run("SELECT * FROM shop.orders");

        assertThat(relay.audit.lines()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD='hunter2'",
                "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD 'hunter2'",
                "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD=hunter2",
                "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD='hunter2",
                "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD='a',hunter2='",
                "CHANGE REPLICATION SOURCE TO SOURCE_PASWORD='hunter2'",
                "CHANGE REPLICATION SOURCE TO hunter2",
                "START REPLICA USER='u' PASSWORD='hunter2'",
                "STOP REPLICA; CHANGE MASTER TO MASTER_PASSWORD=\"hunter2\" x"
            })
    void noPasswordGetsIn(String sql) {
        List.of(admin, reader, cdc).forEach(client -> client.run(sql));

        assertThat(relay.audit.lines()).hasSizeGreaterThanOrEqualTo(3);
        assertThat(relay.audit.text()).doesNotContainIgnoringCase("hunter2");
    }

    @ParameterizedTest
    @ValueSource(strings = {"hunter2", "ALTER USER u IDENTIFIED BY 'hunter2'", "SET PASSWORD FOR u = 'hunter2'"})
    void norDoesOneInAStatementThatTheRelayDoesNotKnow(String sql) {
        reader.run(sql);

        assertThat(relay.audit.lines()).hasSize(1);
        assertThat(relay.audit.text()).doesNotContainIgnoringCase("hunter2");
    }

    private List<String> fields(String... names) {
        return relay.audit.lines().stream().map(line -> joined(line, names)).toList();
    }

    private static String joined(Map<String, String> line, String... names) {
        return String.join(
                " ",
                List.of(names).stream()
                        .map(name -> line.getOrDefault(name, "-"))
                        .toList());
    }
}
