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
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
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
        follow(MysqlVersion.V5_7, Mysql.GTID_OFF);
        String firstUuid = source.uuid();

        source.stop();
        Files.delete(source.dataDir().resolve("auto.cnf"));
        source.start();

        assertThat(source.uuid()).isNotEqualTo(firstUuid);
        assertAllCarryOn();
        assertThat(child.binlogNames()).isEqualTo(source.binlogNames());

        // The store names the server by its new uuid from now on, so turning GTIDs on is no failover either.
        source.restart("--gtid-mode=ON_PERMISSIVE", "--enforce-gtid-consistency=ON");
        child.restart();
        relay.restart();
        assertAllCarryOn();
        source.setGtidMode("ON");
        child.awaitCaughtUp(source);
        relay.restart();
        RowWriter.write(source, 1);
        child.awaitCaughtUp(source);
        assertThat(child.binlogNames()).isEqualTo(source.binlogNames());
        assertSound();
    }

    /** MySQL numbers from 1 again if no file of the base name is left. */
    @ParameterizedTest
    @ValueSource(strings = {"--gtid-mode=ON", Mysql.GTID_OFF})
    void logBinGoesBackToABaseNameThatTheRelayHolds(String gtidMode) {
        follow(MysqlVersion.V5_7, gtidMode, "--log-bin-index=binlog.index");
        source.restart("--log-bin=other");
        assertAllCarryOn();
        source.purgeAllButNewest();

        source.restart("--log-bin=binlog");

        assertAllCarryOn();
        assertThat(child.position().file()).startsWith("zz-0002-").endsWith("-binlog.000002");
        relay.restart();
        assertAllCarryOn();
        assertSound();
    }

    /** Each base name has an index file of its own, so the source finds its first files again and forgets the others. */
    @Test
    void logBinGoesBackToAnEarlierIndexFile() {
        follow(MysqlVersion.V5_7);
        source.restart("--log-bin=other");
        assertAllCarryOn();

        source.restart("--log-bin=binlog");

        assertAllCarryOn();
        assertSound();
    }

    @ParameterizedTest
    @EnumSource(names = {"V5_7", "V8_4"})
    void aRestoredSourceGetsItsLastTransactionsBack(MysqlVersion version) throws IOException {
        follow(version);
        source.exec("CREATE DATABASE d", "CREATE TABLE d.t (n INT)");
        String backup = source.gtidExecuted();
        source.exec("INSERT INTO d.t VALUES (1)");
        source.rotate();
        source.exec("INSERT INTO d.t VALUES (2)", "INSERT INTO d.t VALUES (3)");
        direct.awaitEqual(source);
        relayed.awaitEqual(source);
        direct.stopReplica();
        relay.exec("STOP REPLICA");

        source.exec(
                "TRUNCATE d.t",
                version.dialect("RESET BINARY LOGS AND GTIDS"),
                "SET GLOBAL gtid_purged = '" + backup + "'");
        replayStoredFiles();
        direct.startReplica();
        relay.exec("START REPLICA");

        assertAllCarryOn();
        assertSound();
    }

    /** A direct replica skips the new transaction with no error, although the last GTID is the right one again. */
    @Test
    void aRestoredSourceThatGaveAStoredGtidToANewTransactionHaltsTheRelay() throws IOException {
        follow(MysqlVersion.V8_4);
        source.exec("CREATE DATABASE d", "CREATE TABLE d.t (n INT)");
        String backup = source.gtidExecuted();
        String lost = commit(source, "INSERT INTO d.t VALUES (1)").gtid();
        source.exec("INSERT INTO d.t VALUES (2)");
        relay.awaitCaughtUp(source);
        direct.awaitEqual(source);
        direct.stopReplica();
        relay.exec("STOP REPLICA");

        source.exec("TRUNCATE d.t", "RESET BINARY LOGS AND GTIDS", "SET GLOBAL gtid_purged = '" + backup + "'");
        source.exec("INSERT INTO d.t VALUES (100)");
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

    /** The server skips the recovery that would have cut the half transaction off, and exits. */
    @ParameterizedTest
    @EnumSource(names = {"V5_7", "V8_4"})
    void heuristicRecoveryLeavesHalfATransactionInItsFile(MysqlVersion version) throws IOException {
        follow(version);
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

        direct.startReplica();
        relay.exec("START REPLICA");

        for (Replica replica : List.of(direct, relayed)) {
            replica.exec("SET gtid_next = '" + torn.gtid() + "'", "BEGIN", "COMMIT", "SET gtid_next = AUTOMATIC");
        }
        assertAllCarryOn();
        relay.awaitLog("ends inside transaction " + torn.gtid());
        relay.cli("verify", relay.dataDir().toString()).orFail();
    }

    private void follow(MysqlVersion version, String... options) {
        source = lab.source(version, options);
        direct = lab.replica(version, options);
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

    private void assertAllCarryOn() {
        RowWriter.write(source, 1);
        source.rotate();
        RowWriter.write(source, 1);
        direct.awaitEqual(source);
        lab.await("the relayed replica to equal the direct one", () -> {
            assertThat(relayed.status().errors()).isEmpty();
            return relayed.tables().equals(direct.tables());
        });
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
