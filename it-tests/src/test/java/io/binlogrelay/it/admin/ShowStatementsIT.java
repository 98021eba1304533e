package io.binlogrelay.it.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Login;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The stock client asks a source and its relay the same things. */
class ShowStatementsIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source("--binlog-rows-query-log-events=ON", "--default-time-zone=+05:30");
    static final Relay RELAY = LAB.relay(SOURCE);
    static final StockClients AT_SOURCE = new StockClients(SOURCE, Login.ADMIN);
    static final StockClients AT_RELAY = new StockClients(RELAY, Login.ADMIN);

    static String file = "";

    @BeforeAll
    static void writeEventsOfTheCommonTypes() {
        file = SOURCE.rotate();
        AT_SOURCE.mysql("""
                CREATE DATABASE d; USE d; CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, v TEXT);
                INSERT INTO t VALUES (1, 'x'); UPDATE t SET v = 'y'; DELETE FROM t;
                XA START 'a', 'b', 7; INSERT INTO t VALUES (9, 'x'); XA END 'a', 'b', 7;
                XA PREPARE 'a', 'b', 7; XA COMMIT 'a', 'b', 7;
                SET gtid_next = 'AUTOMATIC:tag'; INSERT INTO t VALUES (11, 'x'); SET gtid_next = AUTOMATIC;
                SET gtid_next = 'ffffffff-ffff-ffff-ffff-ffffffffffff:5'; BEGIN; COMMIT; SET gtid_next = AUTOMATIC;
                SET binlog_format = STATEMENT; INSERT INTO t (v) VALUES (RAND());
                """);
        SOURCE.rotate();
        RELAY.start().awaitCaughtUp(SOURCE);
    }

    @Test
    void describesTheLogAsTheSourceDoes() {
        assertSame("SHOW BINARY LOGS; SHOW BINARY LOG STATUS; SELECT @@gtid_executed, @@global.gtid_purged");
        assertThat(AT_RELAY.mysql("SHOW MASTER LOGS; SHOW MASTER STATUS"))
                .isEqualTo(AT_SOURCE.mysql("SHOW BINARY LOGS; SHOW BINARY LOG STATUS"));
    }

    @Test
    void listsEventsAsTheSourceDoes() {
        List<String> events = events(AT_RELAY, "IN '" + file + "'");
        assertThat(events).hasSizeGreaterThan(40).isEqualTo(events(AT_SOURCE, "IN '" + file + "'"));

        String insideATransaction = events.get(10).split("\t", -1)[1];
        for (String range : List.of(
                "LIMIT 1",
                "IN '" + file + "' LIMIT 3, 4",
                "IN '" + file + "' FROM " + insideATransaction + " LIMIT 5",
                "IN '" + SOURCE.position().file() + "'")) {
            assertThat(events(AT_RELAY, range)).as(range).isNotEmpty().isEqualTo(events(AT_SOURCE, range));
        }
        assertThat(AT_RELAY.error("SHOW BINLOG EVENTS IN '" + file + "' FROM 5"))
                .startsWith("ERROR 1220")
                .contains("no event starts at 5");
    }

    @Test
    void evaluatesAsTheSourceDoes() {
        assertSame("""
                SELECT 1 + 2 * 3, -2 - -3, 1.50 + 1, 'a' = 'A', '10' > 9, NULL AND 0, NULL OR 0, 1 IN (2, NULL);
                SELECT 'a_c' LIKE 'a\\_c', 'abc' LIKE '%B_', 'it''s' AS quoted, CONCAT('a', 1), IFNULL(@unset, 'b');
                SELECT TIME_TO_SEC(TIMEDIFF(NOW(), UTC_TIMESTAMP())), FROM_UNIXTIME(86400), '2024-03-01' - INTERVAL 1 DAY;
                SELECT GTID_SUBTRACT(@@gtid_executed, ''), GTID_SUBSET(@@gtid_purged, @@gtid_executed);
                SET @a = 1; SET @a = 2, @b = @a; SELECT @a, @b;
                SET autocommit = OFF, net_write_timeout = 7200; SELECT @@autocommit, @@net_write_timeout;
                SHOW GLOBAL VARIABLES LIKE 'binlog\\_row%';
                SHOW VARIABLES WHERE Variable_name IN ('gtid_mode', 'log_bin') AND Value = 'on';
                """);
    }

    /** The relay sees only the text of SHOW VARIABLES, and has to know which ONs a SELECT gives as 1. */
    @Test
    void selectsEverySwitchAsTheSourceDoes() {
        List<String> switches = RELAY.sql()
                .column("SHOW GLOBAL VARIABLES WHERE Value IN ('ON', 'OFF')"
                        + " AND Variable_name NOT IN ('read_only', 'sql_log_bin')");

        assertThat(switches).hasSizeGreaterThan(100);
        assertSame(
                switches.stream().map(name -> "SELECT @@global." + name + ";").collect(Collectors.joining()));
    }

    @Test
    void hasItsOwnIdentityAndNoneOfTheSourcesPaths() {
        assertThat(AT_RELAY.row("SELECT @@server_id id, @@port port, VERSION() version, @@read_only locked"))
                .containsEntry("id", Long.toString(RELAY.serverId()))
                .containsEntry("port", Integer.toString(RELAY.port()))
                .containsEntry("version", SOURCE.sql().value("SELECT VERSION()") + "-relay")
                .containsEntry("locked", "1");
        assertThat(AT_RELAY.mysql("SHOW GLOBAL VARIABLES"))
                .noneMatch(line -> line.contains(SOURCE.folder().toString()))
                .contains("server_uuid\t" + RELAY.uuid())
                .doesNotContain("server_uuid\t" + SOURCE.uuid());
    }

    @Test
    void failsAsTheSourceDoes() {
        for (String sql : List.of("SELECT @@nope", "KILL 4000000000", "SHOW BINLOG EVENTS IN 'nope'")) {
            assertThat(AT_RELAY.error(sql)).isEqualTo(AT_SOURCE.error(sql));
        }
        assertThat(AT_RELAY.error("SHOW DATABASES")).contains("pass_through");
    }

    @Test
    void hasMysqlsColumnsInEachWording() {
        assertSameColumns(SOURCE, "SHOW PROCESSLIST", "SHOW REPLICAS", "SHOW REPLICA STATUS", "SHOW GRANTS");
        assertSameColumns(LAB.source(MysqlVersion.V8_0), "SHOW SLAVE HOSTS", "SHOW SLAVE STATUS");
    }

    @Test
    void servesMysqladminAndTheStatusCommand() {
        assertThat(AT_RELAY.mysqladmin("ping")).isEqualTo(AT_SOURCE.mysqladmin("ping"));
        assertThat(AT_RELAY.mysqladmin("status").replaceAll("\\d+", "0"))
                .isEqualTo(AT_SOURCE.mysqladmin("status").replaceAll("\\d+", "0"));
        assertThat(AT_RELAY.mysqladmin("version", "processlist", "extended-status", "variables"))
                .contains("-relay", Login.ADMIN.user(), "Threads_connected", "binlog_format");
        assertThat(AT_RELAY.mysql("status"))
                .anyMatch(line -> line.matches("Server version:.*-relay binlog-relay"))
                .anyMatch(line -> line.startsWith("Current user:") && line.contains(Login.ADMIN.user()));
        assertThat(AT_RELAY.row("SHOW SESSION STATUS LIKE 'Ssl_version'")).containsEntry("Value", "TLSv1.3");
        assertThat(Long.parseLong(
                        AT_RELAY.row("SHOW GLOBAL STATUS LIKE 'Bytes_received'").get("Value")))
                .isPositive();
    }

    /** Apart from MySQL's warning that a name is deprecated: the relay takes old wordings for good. */
    private static void assertSame(String sql) {
        List<String> expected = AT_SOURCE.mysql(sql).stream()
                .filter(line -> !line.startsWith("Warning (Code 1287)"))
                .toList();
        assertThat(AT_RELAY.mysql(sql)).isNotEmpty().isEqualTo(expected);
    }

    /** The relay may add columns at the end. With --quick the client prints the names of an empty result too. */
    private static void assertSameColumns(Mysql mysql, String... statements) {
        mysql.awaitReady();
        for (String sql : statements) {
            List<String> expected = columns(mysql.version()
                    .client("mysql", mysql.port(), Login.ADMIN, "--quick", "-Be", sql)
                    .orFail());
            List<String> actual = columns(mysql.version()
                    .client("mysql", RELAY.port(), Login.ADMIN, "--quick", "-Be", sql)
                    .orFail());
            assertThat(expected).as(sql).isNotEmpty();
            assertThat(actual.stream().filter(name -> !name.startsWith("Syncer_")))
                    .as(sql)
                    .isEqualTo(expected);
        }
    }

    private static List<String> columns(String output) {
        return output.lines()
                .limit(1)
                .flatMap(line -> Stream.of(line.split("\t", -1)))
                .toList();
    }

    /** Without the comment that MySQL adds to DDL. */
    private static List<String> events(StockClients clients, String range) {
        return clients.mysql("SHOW BINLOG EVENTS " + range).stream()
                .map(line -> line.contains("\tQuery\t") ? line.replaceFirst(" /\\* xid=\\d+ \\*/$", "") : line)
                .toList();
    }
}
