package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A mysqld that is killed or gives up while it starts leaves a file without Previous_gtids. From the next start on it
 * calls its whole history purged, and leaves it out of every Previous_gtids.
 */
class FailedStartIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    @Tag("soak")
    void theRelayCarriesOnAsADirectReplicaDoes() throws IOException {
        carriesOn(MysqlVersion.V5_7);
    }

    @Tag("soak")
    @ParameterizedTest
    @EnumSource(names = "V5_7", mode = EnumSource.Mode.EXCLUDE)
    void carriesOn(MysqlVersion version) throws IOException {
        Mysql source = lab.source(version);
        Replica direct = lab.replica(version);
        Replica relayed = lab.replica(version);
        Relay relay = lab.relay(source).set("source.max_backoff", "200ms").start();
        RowWriter.write(source, 3);
        relayed.followByGtid(relay.port()).awaitEqual(source);
        relayed.stopReplica();
        // The relay lags, so the source will call GTIDs purged that are still to arrive.
        relay.exec("STOP REPLICA");
        RowWriter.write(source, 3);
        direct.followByGtid(source.port()).awaitEqual(source);
        String history = source.gtidExecuted();
        source.stop();

        if (version == MysqlVersion.V5_7) {
            giveUpWhileStarting(source);
        }
        Path killed = killWhileStarting(source);
        source.start();
        assertThat(source.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(history);
        RowWriter.write(source, 3);
        relay.exec("START REPLICA");
        relayed.startReplica();

        direct.awaitEqual(source);
        relayed.awaitEqual(source);
        Relay child = lab.relay(relay).start();
        for (Relay each : List.of(relay.restart(), child)) {
            each.awaitCaughtUp(source);
            assertThat(each.binlogNames()).isEqualTo(source.binlogNames());
            assertThat(each.gtidExecuted()).isEqualTo(source.gtidExecuted());
            assertThat(each.sql().value("SELECT @@GLOBAL.gtid_purged")).isEmpty();
        }
        relayed.reset();
        relayed.followByPosition(child.port(), Position.FIRST).awaitEqual(source);
        assertThat(relay.cli("verify", relay.dataDir().toString()).orFail()).contains("no faults");

        String oldest = killed.getFileName().toString();
        relay.exec("PURGE BINARY LOGS TO '" + oldest + "'");
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(history);
        Relay late = lab.relay(source).set("source.start_at", oldest).start();
        late.awaitCaughtUp(source);
        assertThat(late.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(history);
    }

    /**
     * The source is lost while GTIDs that it calls purged are on their way. If the relay counted them as executed, it
     * would not ask the next source for them.
     */
    @ParameterizedTest(name = "first start: {0}")
    @ValueSource(booleans = {true, false})
    void aFailoverBringsWhatTheOldSourceCalledPurgedAndHadNotSent(boolean firstStart) throws IOException {
        Mysql source = lab.source(MysqlVersion.V5_7);
        Replica standby = lab.replica(MysqlVersion.V5_7, "--log-slave-updates");
        Replica relayed = lab.replica(MysqlVersion.V5_7);
        FaultProxy link = lab.proxy(source);
        Relay relay = lab.relay(link.port());
        RowWriter.write(source, 1);
        Position sent = source.position();
        String arrived = source.gtidExecuted();
        if (!firstStart) {
            source.exec(
                    "SET sql_log_bin = 0",
                    "REVOKE REPLICATION CLIENT ON *.* FROM " + Login.SYNCER.user(),
                    "SET sql_log_bin = 1");
            relay.start().awaitCaughtUp(source);
            relay.exec("STOP REPLICA");
        }
        RowWriter.write(source, 2);
        standby.followByGtid(source.port()).awaitEqual(source);
        standby.stopReplica();
        source.killDumps("KILL");
        source.stop();
        giveUpWhileStarting(source);
        source.start();
        // At a first start, the first dump only reads one transaction.
        link.stall(At.before(
                event -> link.dumps().size() > 1 && event.is(EventType.GTID) && event.logPos() > sent.offset()));
        if (firstStart) {
            relay.start();
        } else {
            relay.exec("START REPLICA");
        }
        relay.awaitSyncer("streaming");
        lab.await("the first transactions", () -> relay.position().equals(sent));
        relayed.followByPosition(relay.port(), Position.FIRST);
        assertThat(relay.gtidExecuted()).isEqualTo(arrived);

        source.kill();
        RowWriter.write(standby, 1);
        relay.repoint(standby.port());

        relayed.awaitEqual(standby);
    }

    /** Without a failed start, what a source calls purged is not in its files, and a new source need not send it. */
    @Test
    void aRestoredSourceIsLostDuringTheFirstCopy() {
        Replica standby = lab.replica();
        Mysql source = lab.source();
        standby.exec("CREATE DATABASE backup");
        String backup = standby.gtidExecuted();
        source.exec("SET GLOBAL gtid_purged = '" + backup + "'", "CREATE DATABASE a");
        Position sent = source.position();
        source.exec("CREATE DATABASE b");
        source.rotate();
        standby.followByGtid(source.port()).awaitEqual(source);
        FaultProxy link = lab.proxy(source);
        link.stall(At.before(
                event -> link.dumps().size() > 1 && event.is(EventType.GTID) && event.logPos() > sent.offset()));
        Relay relay = lab.relay(link.port()).start();
        lab.await("the first transaction", () -> relay.position().equals(sent));
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(backup);

        relay.repoint(standby.port());

        relay.awaitCaughtUp(standby);
        assertThat(DumpClient.fetch(relay.port(), Dump.from(Position.FIRST)).transactions())
                .extracting(Transaction::gtid)
                .containsExactly(source.uuid() + ":1", source.uuid() + ":2");
    }

    /** MySQL 5.7 reads its uuid after it has begun the file. */
    private static void giveUpWhileStarting(Mysql source) throws IOException {
        Path identity = source.dataDir().resolve("auto.cnf");
        String sound = Files.readString(identity);
        Files.writeString(identity, "[auto]\nserver-uuid=none\n");
        source.launch();
        source.awaitExit();
        Files.writeString(identity, sound);
        assertThat(BinlogFile.events(newestFile(source))).hasSize(2).last().matches(event -> event.is(EventType.STOP));
    }

    /** The moment lasts a few milliseconds, so a kill that comes too late is tried again. */
    private Path killWhileStarting(Mysql source) throws IOException {
        long deadline = System.nanoTime() + Lab.PATIENCE.toNanos();
        while (System.nanoTime() < deadline) {
            Path index = source.dataDir().resolve("binlog.index");
            long listed = index.toFile().length();
            source.launch();
            while (index.toFile().length() <= listed && System.nanoTime() < deadline) {
                Thread.onSpinWait();
            }
            source.kill();
            if (BinlogFile.events(newestFile(source)).size() == 1) {
                return newestFile(source);
            }
        }
        throw lab.failure("no kill came before the Previous_gtids event");
    }

    private static Path newestFile(Mysql source) throws IOException {
        List<String> names = Files.readAllLines(source.dataDir().resolve("binlog.index"));
        return source.dataDir().resolve(names.get(names.size() - 1)).normalize();
    }
}
