package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.commit;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The source's uuid, file names or files change while its history goes on. One replica follows it directly, and another
 * by position through a relay and that relay's child.
 */
class SameHistoryIT {
    @AutoClose
    private final Lab lab = new Lab();

    private Mysql source;
    private Replica direct;
    private Replica relayed;
    private Relay relay;
    private Relay child;

    @Test
    void aSourceWithoutGtidsGetsANewUuid() throws IOException {
        follow(MysqlVersion.V8_4, Mysql.GTID_OFF);
        String firstUuid = source.uuid();

        Files.delete(source.dataDir().resolve("auto.cnf"));
        restartSource();

        assertThat(source.uuid()).isNotEqualTo(firstUuid);
        assertAllCarryOn();
        assertThat(child.binlogNames()).isEqualTo(source.binlogNames());

        assertSound();

        // The store knows the server by its new uuid from now on, so a reconnect with GTIDs on is no failover either.
        direct.stopReplica();
        relayed.stopReplica();
        source.exec("SET GLOBAL enforce_gtid_consistency = ON");
        source.setGtidMode("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON");
        lab.await(
                "the child to learn of it",
                () -> child.sql().value("SELECT @@GLOBAL.gtid_mode").equals("ON"));
        relay.restart();
        RowWriter.write(source, 1);
        child.awaitCaughtUp(source);
        assertThat(child.binlogNames()).isEqualTo(source.binlogNames());
        assertThat(child.sql().row("SHOW RELAY GENERATIONS").toString()).contains("current_uuid=" + source.uuid());
    }

    /** MySQL numbers from 1 again if no file of the base name is left. */
    @ParameterizedTest
    @ValueSource(strings = {"--gtid-mode=ON", Mysql.GTID_OFF})
    @Tag("soak")
    void logBinGoesBackToABaseNameThatTheRelayHolds(String gtidMode) {
        follow(MysqlVersion.V8_4, gtidMode, "--log-bin-index=binlog.index");
        restartSource("--log-bin=other");
        assertAllCarryOn();
        source.purgeAllButNewest();
        // The child keeps the first files, and its parent does not.
        child.awaitCaughtUp(source);
        relay.exec("PURGE BINARY LOGS TO 'other.000002'");

        restartSource("--log-bin=binlog");

        assertAllCarryOn();
        assertThat(child.position().file()).startsWith("zz-0002-").endsWith("-binlog.000002");
        assertThat(child.position()).isEqualTo(relay.position());
        relay.restart();
        assertAllCarryOn();
        assertSound();
    }

    /** Each base name has an index file of its own, so the source finds its first files again and forgets the others. */
    @Test
    @Tag("soak")
    void logBinGoesBackToAnEarlierIndexFile() {
        follow(MysqlVersion.V8_4);
        restartSource("--log-bin=other");
        assertAllCarryOn();

        restartSource("--log-bin=binlog");

        assertAllCarryOn();
        assertSound();
    }

    @ParameterizedTest
    @EnumSource(names = {"V5_7", "V8_4"})
    @Tag("soak")
    void aRestoredSourceGetsItsLastTransactionsBack(MysqlVersion version) throws IOException {
        follow(version);
        source.exec("CREATE DATABASE d", "CREATE TABLE d.t (n INT)");
        String backup = source.gtidExecuted();
        source.exec("INSERT INTO d.t VALUES (1)");
        source.rotate();
        source.exec(
                "BEGIN",
                "INSERT INTO d.t VALUES (2)",
                "SET timestamp = UNIX_TIMESTAMP() + 5",
                "INSERT INTO d.t VALUES (3)",
                "SET timestamp = UNIX_TIMESTAMP() + 5",
                "COMMIT",
                "SET timestamp = DEFAULT");
        direct.awaitEqual(source);
        relayed.awaitEqual(source);
        direct.stopReplica();
        relay.exec("STOP REPLICA");

        restore(backup, "TRUNCATE d.t");
        replayStoredFiles();
        direct.startReplica();
        relay.exec("START REPLICA");

        assertAllCarryOn();
        assertSound();
    }

    /** A direct replica skips the new transaction with no error, although the last GTID is the right one again. */
    @ParameterizedTest
    @EnumSource(names = {"V5_7", "V8_4"})
    void aRestoredSourceThatGaveAStoredGtidToANewTransactionHaltsTheRelay(MysqlVersion version) throws IOException {
        follow(version);
        source.exec("CREATE DATABASE d", "CREATE TABLE d.t (n INT)");
        String backup = source.gtidExecuted();
        String lost = commit(source, "INSERT INTO d.t VALUES (1)").gtid();
        source.exec("INSERT INTO d.t VALUES (2)");
        relay.awaitCaughtUp(source);
        direct.awaitEqual(source);
        direct.stopReplica();
        relay.exec("STOP REPLICA");

        restore(backup, "TRUNCATE d.t");
        source.exec("SET timestamp = UNIX_TIMESTAMP() + 60", "INSERT INTO d.t VALUES (100)", "SET timestamp = DEFAULT");
        replayStoredFiles();
        assertThat(source.gtidExecuted()).isEqualTo(relay.gtidExecuted());
        relay.exec("START REPLICA");

        relay.awaitSyncer("halted", lost, "is not the stored transaction", "START REPLICA NEW GENERATION");
        relay.exec("START REPLICA NEW GENERATION");
        source.exec("INSERT INTO d.t VALUES (4)");
        relay.awaitCaughtUp(source);
        direct.startReplica();
        lab.await("the direct replica to go on", () -> direct.gtidExecuted().equals(source.gtidExecuted()));
        assertThat(direct.tables()).isNotEqualTo(source.tables());
    }

    @Test
    void aRestoredSourceThatTheRelayCannotCompareIsVouchedForByAPurge() throws IOException {
        follow(MysqlVersion.V8_4);
        String backup = source.gtidExecuted();
        source.exec("CREATE DATABASE d");
        source.rotate();
        direct.awaitEqual(source);
        child.awaitCaughtUp(source);
        direct.stopReplica();
        relay.exec("STOP REPLICA");
        restore(backup, "DROP DATABASE d");
        replayStoredFiles();
        relay.exec("PURGE BINARY LOGS TO '" + relay.position().file() + "'", "START REPLICA");
        relay.awaitSyncer("halted", "cannot compare", "purge those files on the source");
        source.rotate();
        String next = commit(source, "CREATE DATABASE e").gtid();
        relay.exec("START REPLICA");
        relay.awaitSyncer("halted", "never a file that holds " + next);

        source.purgeAllButNewest();
        relay.exec("START REPLICA");

        direct.startReplica();
        assertAllCarryOn();
    }

    /** The source has files that the relay has purged. They lie before one that both have, so they are the old ones. */
    @Test
    void aSourceLosesTheEndOfItsBinlogAndGetsItBack() throws IOException {
        follow(MysqlVersion.V8_4);
        Transaction lost = commit(source, "CREATE DATABASE d");
        direct.awaitEqual(source);
        child.awaitCaughtUp(source);
        direct.stopReplica();
        relay.exec("STOP REPLICA", "PURGE BINARY LOGS TO '" + lost.start().file() + "'");
        source.exec("SET sql_log_bin = 0", "DROP DATABASE d");
        source.kill();
        Tamper.truncate(source.binlog(lost.start().file()), lost.start().offset());
        source.start();
        replayStoredFiles();

        direct.startReplica();
        relay.exec("START REPLICA");

        assertAllCarryOn();
        assertThat(relay.position().file()).startsWith("zz-0002-");
    }

    /** The server skips the recovery that would have cut the half transaction off. MySQL 5.7 then uses GTIDs again. */
    @ParameterizedTest
    @CsvSource({"V5_7, --gtid-mode=OFF", "V8_4, --gtid-mode=ON"})
    @Tag("soak")
    void heuristicRecoveryLeavesHalfATransactionInItsFile(MysqlVersion version, String gtidMode) throws IOException {
        follow(version, gtidMode);
        source.exec("CREATE DATABASE d", "CREATE TABLE d.t (n INT)");
        direct.awaitEqual(source);
        relayed.awaitEqual(source);
        direct.stopReplica();
        relay.exec("STOP REPLICA");
        Transaction torn = commit(source, "INSERT INTO d.t VALUES (1)");
        Event rows = torn.events().get(3);
        source.kill();
        Tamper.truncate(source.binlog(rows.file()), rows.logPos());
        source.launch("--tc-heuristic-recover=ROLLBACK");
        source.awaitExit();
        source.start("--tc-heuristic-recover=OFF");
        source.exec("TRUNCATE d.t");

        // By GTID it would be refused, since the source now calls the half transaction purged.
        direct.followByPosition(source.port(), torn.start());
        relay.exec("START REPLICA");

        assertAllCarryOn();
        relay.awaitLog(rows.file() + " ends inside transaction");
        relay.cli("verify", relay.dataDir().toString()).orFail();
    }

    private void follow(MysqlVersion version, String... options) {
        source = lab.source(version, options);
        String[] logging = Stream.concat(Stream.of(options), Stream.of("--log-slave-updates"))
                .toArray(String[]::new);
        direct = lab.replica(version, logging);
        relayed = lab.replica(version, options);
        relay = lab.relay(source).set("source.max_backoff", "20ms").start();
        child = lab.relay(relay).set("source.max_backoff", "20ms").start();
        if (source.hasGtids()) {
            direct.followByGtid(source.port());
        } else {
            direct.followByPosition(source.port(), Position.FIRST);
        }
        relayed.followByPosition(child.port(), Position.FIRST);
        assertAllCarryOn();
    }

    /** MySQL takes eight seconds to shut down while it sends dumps. */
    private void restartSource(String... options) {
        relay.awaitCaughtUp(source);
        relay.exec("STOP REPLICA");
        direct.stopReplica();
        source.killDumps("KILL");
        source.restart(options);
        direct.startReplica();
        relay.exec("START REPLICA");
    }

    private void assertAllCarryOn() {
        RowWriter.write(source, 1);
        source.rotate();
        RowWriter.write(source, 1);
        for (Replica replica : List.of(direct, relayed)) {
            lab.await(replica.name() + " to have the source's rows", () -> {
                assertThat(replica.status().failed()).as("%s", replica.status()).isFalse();
                return replica.tables().equals(source.tables());
            });
        }
    }

    /** A client that reads the whole store gets each transaction once. */
    private void assertSound() {
        assertThat(DumpClient.fetch(child.port(), Dump.from(Position.FIRST)).transactions())
                .hasSameSizeAs(Observe.served(direct));
        for (Relay each : List.of(relay, child)) {
            assertThat(each.log()).doesNotContain("ERROR");
            each.cli("verify", each.dataDir().toString()).orFail();
        }
    }

    /** @param undo takes the data back to where those GTIDs left it */
    private void restore(String gtids, String undo) {
        source.exec(
                undo,
                source.version().dialect("RESET BINARY LOGS AND GTIDS"),
                "SET GLOBAL gtid_purged = '" + gtids + "'");
    }

    /** A point-in-time recovery from the relay's files. */
    private void replayStoredFiles() throws IOException {
        List<String> read = source.version().command("mysqlbinlog", "--exclude-gtids=" + source.gtidExecuted());
        relay.binlogNames().forEach(name -> read.add(relay.binlog(name).toString()));
        Path script = Files.writeString(
                lab.folder("replay").resolve("replay.sql"), Program.run(read).orFail());
        List<String> apply =
                source.version().command("mysql", "--host=127.0.0.1", "--port=" + source.port(), "--user=root");
        Program.run(new ProcessBuilder(apply).redirectInput(script.toFile())).orFail();
    }
}
