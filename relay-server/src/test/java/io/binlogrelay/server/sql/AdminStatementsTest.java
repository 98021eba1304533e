package io.binlogrelay.server.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.ReloadResult;
import io.binlogrelay.server.status.SyncerState;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AdminStatementsTest {
    private final FakeRelay relay = new FakeRelay();
    private final Client admin = relay.connect(FakeRelay.ADMIN);
    private final Client reader = relay.connect(FakeRelay.READER);

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", quoteCharacter = '~', textBlock = """
            STOP REPLICA => stop
            stop slave io_thread for channel '' => stop
            START REPLICA IO_THREAD, SQL_THREAD => start
            START SLAVE => start
            START REPLICA NEW GENERATION => generation
            RESET REPLICA ALL => reset
            RESET SLAVE ALL => reset
            FORGET CONSUMER 16 => forget 16 null
            forget consumer 'db7:3307' => forget null db7:3307
            FORGET GONE CONSUMERS => forget null null
            CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'db2', SOURCE_AUTO_POSITION = 1 => change db2 null null null
            CHANGE MASTER TO master_port=1, master_user='u', master_password='p\\'é' => change null 1 u p'é
            PURGE BINARY LOGS TO 'bin.000003' => purge before bin.000003
            PURGE MASTER LOGS BEFORE NOW() - INTERVAL 2 DAY => purge before bin.000002
            PURGE BINARY LOGS BEFORE '2024-03-09 20:00:00' => purge before bin.000002
            PURGE BINARY LOGS BEFORE '2024-03-09 20:00:01' => purge before bin.000003
            """)
    void changesStateForAdminsOnly(String sql, String action) {
        assertThat(reader.run(sql)).isEqualTo("error 1227");
        assertThat(relay.connect(FakeRelay.CDC).run(sql)).isEqualTo("error 1227");
        assertThat(relay.actions).isEmpty();

        assertThat(admin.run(sql)).isEqualTo("ok");
        assertThat(relay.actions).containsExactly(action);
        assertThat(relay.operatorLog.recent())
                .singleElement()
                .asString()
                .contains("admin")
                .doesNotContain("p'é");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", quoteCharacter = '~', textBlock = """
            ALTER USER replica IDENTIFIED BY 'secret' => [[accounts]] => forward
            create user if not exists a@b => [[accounts]] => forward
            DROP USER a => [[accounts]] => forward
            RENAME USER a TO b => [[accounts]] => forward
            SET PASSWORD FOR a = 'secret' => [[accounts]] => forward
            GRANT REPLICATION SLAVE ON *.* TO a => [[accounts]] => forward
            REVOKE ALL ON *.* FROM a => [[accounts]] => forward
            FLUSH PRIVILEGES => [[accounts]] => forward
            CHANGE REPLICATION FILTER REPLICATE_DO_DB = (shop) => exclude_tables => error 1235
            CLONE INSTANCE FROM a@b:3306 IDENTIFIED BY 'secret' => as the donor => error 1235
            CLONE LOCAL DATA DIRECTORY '/tmp/a' => as the donor => forward
            """)
    void aRefusalSaysWhatToDoInsteadAndDoesNotAdvisePassThrough(String sql, String advice, String withPassThrough) {
        assertThat(admin.errorMessage(sql)).contains(advice).doesNotContain("pass_through", "secret");
        assertThat(relay.connect(FakeRelay.CDC).run(sql)).isEqualTo(withPassThrough);
    }

    @Test
    void otherChangesStillAdvisePassThrough() {
        assertThat(admin.errorMessage("ALTER TABLE user ADD a INT")).contains("pass_through = true");
    }

    @Test
    void aRelayHasNoEngines() {
        assertThat(reader.run("SHOW ENGINES; show storage engines")).isEqualTo("no rows; no rows");
        assertThat(reader.columns("SHOW ENGINES"))
                .startsWith("Engine", "Support")
                .hasSize(6);
        assertThat(relay.connect(FakeRelay.CDC).run("SHOW ENGINES")).isEqualTo("forward");
    }

    @Test
    void aReloadIsForAdminsAndGivesItsResult() {
        assertThat(reader.run("RELOAD CONFIG")).isEqualTo("error 1227");
        assertThat(relay.connect(FakeRelay.CDC).run("RELOAD CONFIG")).isEqualTo("error 1227");

        relay.reloadResult = new ReloadResult(
                ReloadResult.Outcome.APPLIED, "f", List.of("source.user"), List.of("data_dir"), List.of());
        assertThat(admin.run("reload config"))
                .containsSubsequence("applied", "source.user", "needs a restart", "data_dir");
        assertThat(relay.audit.text()).contains("RELOAD CONFIG");

        relay.reloadResult =
                new ReloadResult(ReloadResult.Outcome.BAD_FILE, "f", List.of(), List.of(), List.of("f:3: no"));
        assertThat(admin.errorMessage("RELOAD CONFIG")).contains("Reload refused", "f:3: no");
    }

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", quoteCharacter = '~', textBlock = """
            CHANGE MASTER TO MASTER_HOST='db2', MASTER_LOG_FILE='bin.000009' => MASTER_LOG_FILE
            CHANGE REPLICATION SOURCE TO SOURCE_PORT=70000 => 65535
            CHANGE REPLICATION SOURCE TO SOURCE_HOST='' => host name
            STOP REPLICA SQL_THREAD => no SQL_THREAD
            STOP REPLICA FOR CHANNEL 'other' => unnamed
            START REPLICA UNTIL SQL_AFTER_MTS_GAPS => end of the statement
            RESET BINARY LOGS AND GTIDS => NEW GENERATION
            RESET REPLICA => RESET REPLICA ALL
            SHUTDOWN => SIGTERM
            FORGET 16 => CONSUMER or GONE CONSUMERS
            FORGET CONSUMER db7 => a server id, or a name or uuid in quotes
            PURGE BINARY LOGS TO '../format' => not found
            PURGE BINARY LOGS BEFORE 'yesterday' => YYYY-MM-DD
            PURGE BINARY LOGS BEFORE NULL => YYYY-MM-DD
            """)
    void refusesWithAReasonAndDoesNothing(String sql, String reason) {
        assertThat(admin.errorMessage(sql)).contains(reason);
        assertThat(relay.actions).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "CHANGE MASTER TO MASTER_PASSWORD 'hunter2'",
                "CHANGE MASTER TO MASTER_PASSWORD = hunter2",
                "CHANGE MASTER TO MASTER_PASSWORD = 'hunter2",
                "CHANGE MASTER TO MASTER_PASSWORD = 'a',hunter2='",
                "START REPLICA USER = 'u' PASSWORD = 'hunter2'",
                "CREATE USER u IDENTIFIED BY 'hunter2'",
                "SET PASSWORD = 'hunter2'"
            })
    void neverEchoesAPassword(String sql) {
        assertThat(admin.errorMessage(sql)).doesNotContainIgnoringCase("hunter2");
    }

    @Test
    void answersOnlyOnceTheSyncerHasActed() {
        relay.controlResult = new CompletableFuture<>();
        CompletableFuture<Outcome> outcome = admin.session()
                .execute("STOP REPLICA; START REPLICA".getBytes(UTF_8))
                .toCompletableFuture();
        assertThat(outcome).isNotDone();
        assertThat(relay.actions).containsExactly("stop");

        relay.controlResult.completeExceptionally(new IOException("the disk is full"));
        assertThat(Client.describe(outcome.join())).isEqualTo("error 1105");
        assertThat(admin.run("SHOW ERRORS")).isEqualTo("Error 1105 the disk is full");
        assertThat(relay.actions).containsExactly("stop");
    }

    @Test
    void tellsTheAdminWhatANewGenerationMeans() {
        assertThat(admin.reply("START REPLICA NEW GENERATION")).isEqualTo(new Reply.Ok("Clients must start afresh", 1));
    }

    @Test
    void purgeSparesAFileThatIsBeingRead() {
        relay.addSession(1, "reader", "bin.000002");

        assertThat(admin.run("PURGE BINARY LOGS TO 'bin.000003'; SHOW WARNINGS"))
                .startsWith("ok; Warning 1867 file bin.000002 was not purged")
                .endsWith("purged only 1 out of 2 files.");
        assertThat(relay.actions).containsExactly("purge before bin.000002");
    }

    @Test
    void purgeSaysSoIfTheStoreCannotDoWithoutAFile() {
        relay.filesWithoutHead = 1;

        assertThat(admin.run("PURGE BINARY LOGS TO 'bin.000003'; SHOW WARNINGS"))
                .startsWith("ok; Warning 1105 file bin.000002 was not purged because no later file")
                .endsWith("purged only 1 out of 2 files.");
        assertThat(relay.actions).containsExactly("purge before bin.000002");
    }

    @Test
    void purgeGoesPastAFileOfUnknownAge() {
        relay.files.set(0, new Binlogs.LogFile("bin.000001", 100, null));

        assertThat(admin.run("PURGE BINARY LOGS BEFORE NOW() - INTERVAL 1 HOUR"))
                .isEqualTo("ok");
        assertThat(relay.actions).containsExactly("purge before bin.000003");
    }

    @Test
    void purgeSparesTheActiveFile() {
        assertThat(admin.run("PURGE BINARY LOGS BEFORE '2099-01-01'; SHOW WARNINGS"))
                .startsWith("ok; Warning 1868 file bin.000003");
        assertThat(relay.actions).containsExactly("purge before bin.000003");
    }

    @Test
    void othersSeeAndKillOnlyTheirOwnAccountsSessions() {
        relay.addSession(2, "other", "bin.000001");
        relay.addSession(1, "reader", "bin.000002");
        relay.addSession(3, "reader", null);

        assertThat(reader.run("SHOW FULL PROCESSLIST"))
                .isEqualTo(
                        "1 reader 127.0.0.1:6000 null Binlog Dump GTID 9 Sending binlog event to replica session 101,"
                                + " at bin.000002:4, 50 bytes behind / 3 reader 127.0.0.1:6000 null Sleep 9  null");
        assertThat(reader.run("SHOW REPLICAS")).isEqualTo("1 replica1 3306 9001 u1");
        assertThat(admin.run("SHOW SLAVE HOSTS")).isEqualTo("1 replica1 3306 9001 u1 / 2 replica2 3306 9001 u2");
        assertThat(reader.run("KILL 1; KILL QUERY 1 + 2; KILL 2")).isEqualTo("ok; ok; error 1095");
        assertThat(reader.run("KILL 18446744073709551617")).isEqualTo("error 1094");
        assertThat(admin.run("KILL CONNECTION 2")).isEqualTo("ok");
        assertThat(relay.actions).containsExactly("kill 1", "kill query 3", "kill 2");
    }

    @Test
    void showsGrants() {
        assertThat(reader.run("SHOW GRANTS FOR 'reader'@'%'"))
                .isEqualTo("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO `reader`@`%`");
        assertThat(admin.run("show /* x */ grants for current_user()")).contains("SUPER");
        assertThat(admin.run("SHOW GRANTS FOR reader@localhost"))
                .doesNotContain("SUPER")
                .contains("`reader`");
        assertThat(admin.run("SHOW GRANTS FOR nobody")).isEqualTo("error 1141");
        assertThat(reader.run("SHOW GRANTS FOR admin")).isEqualTo("error 1044");
    }

    @Test
    void replicaStatusTellsALostLinkFromAHalt() {
        assertThat(reader.row("SHOW REPLICA STATUS"))
                .containsEntry("Replica_IO_Running", "Yes")
                .containsEntry("Seconds_Behind_Source", "2")
                .containsEntry("Last_IO_Error", "")
                .containsEntry("Syncer_Session_Id", "42");
        relay.state = SyncerState.BACKOFF;
        assertThat(reader.row("SHOW SLAVE STATUS"))
                .containsEntry("Slave_IO_Running", "Connecting")
                .containsEntry("Seconds_Behind_Master", null)
                .containsEntry("Syncer_State", "backoff");
        relay.state = SyncerState.HALTED;
        assertThat(reader.row("SHOW REPLICA STATUS"))
                .containsEntry("Replica_IO_Running", "No")
                .containsEntry("Last_IO_Errno", "1236")
                .containsEntry("Last_IO_Error", "why")
                .containsEntry("Syncer_State", "halted");
    }

    @Test
    void replicaStatusOfARelayThatFollowsTheArchiveNamesIt() {
        relay.source = new Endpoint("s3://b/p", 0);
        assertThat(reader.row("SHOW REPLICA STATUS"))
                .containsEntry("Source_Host", "s3://b/p")
                .containsEntry("Replica_IO_State", "Waiting for the archive to grow")
                .containsEntry("Replica_IO_Running", "Yes")
                .containsEntry("Source_SSL_Allowed", "No")
                .containsEntry("Seconds_Behind_Source", "2");
    }

    @Test
    void statusHasTheArchiveOnlyIfThereIsOne() {
        assertThat(reader.run("SHOW STATUS LIKE '%archive%'")).isEqualTo("no rows");
        relay.archive = new ArchiveStatus(
                "s3://b/p", ArchiveStatus.State.STANDBY, "", FakeRelay.NOW, null, 70, Duration.ofSeconds(9), 0);
        assertThat(reader.run("SHOW STATUS LIKE '%archive%'"))
                .contains(
                        "Relay_archive_state standby",
                        "Relay_archive_lag_bytes 70",
                        "Relay_archive_lag_seconds 9",
                        "Relay_archive_puts 0");
    }

    @Test
    void unknownLagIsNullEvenWhileStreaming() {
        relay.lag = null;
        assertThat(reader.row("SHOW REPLICA STATUS")).containsEntry("Seconds_Behind_Source", null);
    }

    @Test
    void boundsBinlogEvents() {
        assertThat(reader.run("SHOW BINLOG EVENTS IN 'bin.000002' FROM 100 LIMIT 1, 2"))
                .isEqualTo("bin.000002 110 Xid 1 120 e1 / bin.000002 120 Xid 1 130 e2");
        assertThat(reader.run("SHOW BINLOG EVENTS IN 'nope'")).isEqualTo("error 1220");

        relay.eventsPerFile = 10_001;
        assertThat(reader.errorMessage("SHOW BINLOG EVENTS")).contains("LIMIT 10000", "FROM 100004");
        assertThat(((Reply.Rows) reader.reply("SHOW BINLOG EVENTS LIMIT 10000")).rows())
                .hasSize(10_000);
    }
}
