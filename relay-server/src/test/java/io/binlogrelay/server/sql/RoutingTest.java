package io.binlogrelay.server.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.Reply.Column;
import io.binlogrelay.protocol.packet.Reply.ColumnType;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.status.SyncerState;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Who answers a pass_through account, before and after it has a session on the source. */
class RoutingTest {
    private final FakeRelay relay = new FakeRelay();
    private final Client client = relay.connect(FakeRelay.CDC);

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", quoteCharacter = '~', textBlock = """
            SHOW DATABASES => forward => forward
            show create table a; show create table b => forward => forward
            SHOW FULL TABLES IN d where Table_Type = 'BASE TABLE' => forward => forward
            FLUSH TABLES WITH READ LOCK => forward => forward
            START TRANSACTION WITH CONSISTENT SNAPSHOT => forward => forward
            SET TRANSACTION ISOLATION LEVEL SERIALIZABLE => forward => forward
            SHOW GRANTS FOR CURRENT_USER => forward => forward
            USE d => forward => forward
            SELECT a FROM t => forward => forward
            SELECT SLEEP(1) => forward => forward
            SELECT @@innodb_page_size => forward => forward
            SET unknown_here = 1 => forward => forward
            SET @a = 1; SELECT @a => forward => forward
            SET GLOBAL sync_binlog = 1 => forward => forward
            SELECT 1 + 2 * -3 => -5 => forward
            SELECT 'a' = 'A' => forward => forward
            SELECT VERSION() LIKE '8%' => forward => forward
            SELECT NOW() + 0 => forward => forward
            SELECT '1e3' + 0 => forward => forward
            SELECT 'Käse' AS k => forward => forward
            SELECT 1 AS Käse => forward => forward
            SELECT CURRENT_USER() => forward => forward
            SELECT @@server_id = 9001 => 1 => 1
            SET @id = UUID() => forward => forward
            SET @start = NOW() => forward => forward
            SET @same = 'a' = 'A' => forward => forward
            SET @replica_uuid = UUID() => ok => forward
            SET sql_mode = CONCAT(@@sql_mode, ',ANSI'), @n = 30 * 1000 => ok => forward
            SET GLOBAL super_read_only = (SELECT 1) => error 1235 => error 1235
            PREPARE s FROM 'SET GLOBAL server_id = 1' => error 1235 => error 1235
            SELECT 1, @@read_only => 1 0 => forward
            SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ => ok => forward
            COMMIT => ok => forward
            ROLLBACK TO SAVEPOINT sp => forward => forward
            SHOW VARIABLES LIKE 'binlog_format' => binlog_format ROW => ask
            SHOW BINARY LOG STATUS => ask => ask
            SELECT @@GLOBAL.GTID_EXECUTED => ask => ask
            SHOW GLOBAL VARIABLES LIKE 'gtid\\_ex%' => ask => ask
            SELECT @@global.gtid_purged, @@server_id => A:1-2 9001 => A:1-2 9001
            SELECT CONNECTION_ID(), VERSION() => 7 8.4.2-relay => 7 8.4.2-relay
            show binlog events limit 1 => bin.000001 4 Xid 1 14 e0 => bin.000001 4 Xid 1 14 e0
            SHOW SESSION STATUS LIKE 'Ssl_version' => Ssl_version TLSv1.3 => Ssl_version TLSv1.3
            SELECT @@global.rpl_semi_sync_source_enabled => error 1193 => error 1193
            SELECT @@server_id, SLEEP(1) => error 1305 => error 1305
            SET @id = @@server_id => error 1235 => error 1235
            SET GLOBAL read_only = 1 => error 1238 => error 1238
            SET @@GLOBAL.gtid_purged = '' => error 1238 => error 1238
            KILL QUERY 99 => error 1094 => error 1094
            SHOW DATABASES; SHOW BINARY LOGS => error 1235 => error 1235
            FLUSH TABLES; SHOW MASTER STATUS => error 1235 => error 1235
            DO 1; KILL 5 => error 1235 => error 1235
            /*!99999 KILL 5 */ => ok => error 1235
            /*!99999 KILL 5 ; */ SET @a = 1 => error 1235 => error 1235
            PREPARE s FROM @text => error 1235 => error 1235
            STOP GROUP_REPLICATION => error 1064 => error 1064
            """)
    void routes(String sql, String withoutSourceSession, String withSourceSession) {
        assertThat(client.run(sql)).isEqualTo(withoutSourceSession);
        client.session().sourceOpened();
        assertThat(client.run(sql)).isEqualTo(withSourceSession);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", quoteCharacter = '~', textBlock = """
            SELECT a FROM t WHERE b = ? => forward
            SELECT 1 => forward
            KILL ? => error 1295
            /*!99999 KILL */ ? => error 1235
            SET GLOBAL read_only = ? => error 1235
            RESET MASTER => error 1295
            SHOW MASTER STATUS => error 1295
            SELECT @@gtid_purged => error 1295
            """)
    void preparesOnlyWhatTheSourceMayAnswer(String sql, String expected) {
        assertThat(client.prepare(sql)).isEqualTo(expected);
    }

    @Test
    void reportsTheSourcesHeadUnderTheServedName() {
        relay.relayChain = List.of();
        Outcome.Ask ask = (Outcome.Ask) client.outcome("show master status");

        assertThat(ask.query()).isEqualTo("SHOW BINARY LOG STATUS");
        assertThat(answer(ask, List.of(List.of("bin.000009", "77")))).isEqualTo("served-bin.000009 77");
        assertThat(Client.describe(ask.fallback().get())).isEqualTo("bin.000003 300   A:1-9");
    }

    @Test
    void neverReportsTheHeadOfAServerThatItDoesNotFollow() {
        relay.relayChain = List.of();
        Outcome.Ask before = (Outcome.Ask) client.outcome("SHOW MASTER STATUS");
        assertThat(Client.describe(before.answer().apply("other", Reply.OK))).isEqualTo("bin.000003 300   A:1-9");

        client.session().sourceOpened();
        Outcome.Ask inSnapshot = (Outcome.Ask) client.outcome("SHOW MASTER STATUS");
        assertThat(inSnapshot.answer().apply("other", Reply.OK).toString()).contains("not the server that the relay");
    }

    @Test
    void asksAnOldSourceInItsOwnWords() {
        relay.setVariable("version", "8.0.33");
        assertThat(((Outcome.Ask) client.outcome("SHOW BINARY LOG STATUS")).query())
                .isEqualTo("SHOW MASTER STATUS");
    }

    @Test
    void passesOnTheSourcesErrorRatherThanItsOwnHead() {
        Reply denied = new Reply.Failed(ServerError.general(1227, "denied"));
        assertThat(((Outcome.Ask) client.outcome("SHOW MASTER STATUS")).answer().apply("origin", denied))
                .isEqualTo(denied);
    }

    @Test
    void takesTheHeadFromTheSourceAndTheTailFromTheRelayInOneResult() {
        Outcome.Ask select = (Outcome.Ask) client.outcome("SELECT @@global.gtid_executed, @@gtid_purged");
        assertThat(answer(select, List.of(List.of("gtid_executed", "A:1-99")))).isEqualTo("A:1-99 A:1-2");

        client.session().sourceOpened();
        Outcome.Ask show =
                (Outcome.Ask) client.outcome("SHOW VARIABLES WHERE Variable_name LIKE 'gtid%d' OR Value = 'x'");
        assertThat(answer(
                        show,
                        List.of(
                                List.of("gtid_executed", "A:1-99"),
                                List.of("gtid_purged", "A:1-50"),
                                List.of("rpl_semi_sync_source_enabled", "x"),
                                List.of("sql_mode", "x"))))
                .isEqualTo("gtid_executed A:1-99 / gtid_purged A:1-2 / sql_mode x");
    }

    @Test
    void givesNoSnapshotAPositionWhileHalted() {
        relay.state = SyncerState.HALTED;
        assertThat(client.run("SHOW MASTER STATUS")).startsWith("bin.000003");
        client.session().sourceOpened();
        assertThat(client.errorMessage("SHOW MASTER STATUS")).contains("halted");
    }

    @Test
    void keepsSuccessfulSetsForTheSourceByteForByte() {
        byte[] binary = "SET @b = '\u00ff\u00fe'".getBytes(ISO_8859_1);
        client.run("SET NAMES binary");
        client.session().execute(binary);
        assertThat(client.run("SELECT @b")).isEqualTo("forward");
        client.run("SET autocommit = 5");
        for (int i = 0; i < 500; i++) {
            assertThat(client.run("SET autocommit=" + i % 2)).isEqualTo("ok");
            assertThat(client.run("COMMIT")).isEqualTo("ok");
        }

        assertThat(client.session().sourceOpened())
                .map(sql -> new String(sql, ISO_8859_1))
                .containsExactly("SET NAMES binary", "SET @b = '\u00ff\u00fe'", "SET autocommit=0", "SET autocommit=1");
    }

    @Test
    void opensTheSourceSessionRatherThanForgetASet() {
        List<String> answers = IntStream.range(0, 65)
                .mapToObj(i -> client.run("SET @a = " + i))
                .toList();

        assertThat(answers.subList(0, 64)).containsOnly("ok");
        assertThat(answers.get(64)).isEqualTo("forward");
        assertThat(client.session().sourceOpened()).hasSize(64);
    }

    @Test
    void followsForwardedSetsOnceTheyHaveSucceeded() {
        client.run("SET @stale = 1");
        client.session().sourceOpened();
        Outcome.Forward forward = (Outcome.Forward)
                client.outcome(
                        "SET @master_binlog_checksum = @@global.binlog_checksum, @stale = RAND(), net_write_timeout = 7200; USE d");
        assertThat(client.session().userVariable("master_binlog_checksum")).isNull();

        forward.onSuccess().run();
        assertThat(client.session().userVariable("master_binlog_checksum")).isEqualTo("CRC32");
        assertThat(client.session().userVariable("stale")).isNull();
        assertThat(client.session().netWriteTimeout()).hasHours(2);
        assertThat(client.session().database()).isEqualTo("d");
    }

    @Test
    void asksForWarningsWhereTheLastStatementRan() {
        client.run("DO 1");
        client.session().sourceOpened();
        assertThat(client.run("SHOW WARNINGS")).isEqualTo("forward");
        client.run("KILL 99");
        assertThat(client.run("SHOW WARNINGS")).isEqualTo("Error 1094 Unknown thread id: 99");
    }

    @Test
    void forwardsAStoredProgramAsOneStatement() {
        client.session().allowMultiStatements(false);
        assertThat(client.run("CREATE PROCEDURE p() BEGIN SELECT 1; SELECT @@server_id; END"))
                .isEqualTo("forward");
    }

    private static String answer(Outcome.Ask ask, List<List<@Nullable String>> rows) {
        List<Column> columns = List.of(new Column("a", ColumnType.TEXT), new Column("b", ColumnType.TEXT));
        return Client.describe(ask.answer().apply("origin", new Reply.Rows(columns, rows)));
    }
}
