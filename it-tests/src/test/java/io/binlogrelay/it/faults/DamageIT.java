package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Incident 9: bytes that change under the relay, in its own files or in the source's, and a source that is down. */
class DamageIT extends FreshRelaySetup {
    private static final int COMMIT_TIME_AT = 19 + 42;

    @BeforeEach
    void startAfresh() {
        relay.set("source.max_backoff", "100ms");
        source.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(source, 3);
    }

    /** What lies behind the flipped byte is more than the relay keeps in memory. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFlippedByteIsFetchedAgainAndNeverServed(boolean fileIsClosed) throws IOException {
        Position victim = source.position().plus(-40);
        source.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 6000000) AS filler", "DROP TABLE writer.wide");
        if (fileIsClosed) {
            source.rotate();
        }
        relay.start().awaitCaughtUp(source);
        Tamper.flipByte(relay.binlog(victim.file()), victim.offset());

        assertThat(served(relay)).isEqualTo(served(source));

        awaitCounter(relay, "repairs", 1);
        relay.awaitLog(victim.file() + " at offset");
        RowWriter.write(source, 1);
        assertMirrors(relay, source);
    }

    @Test
    void theSourceIsStillWatchedWhileARepairHangs() throws IOException {
        Position victim = source.position().plus(-40);
        source.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 6000000) AS filler", "DROP TABLE writer.wide");
        source.rotate();
        relay.set("source.read_timeout", "1h").start().awaitCaughtUp(source);
        Tamper.flipByte(relay.binlog(victim.file()), victim.offset());
        Trigger repairing = link.stall(At.before(event -> event.is(EventType.XID)));

        try (DumpClient reader = DumpClient.connect(relay.port()).dump(Dump.from(Position.FIRST))) {
            repairing.await();
            source.exec("SET GLOBAL max_connect_errors = 4321");
            source.rotate();
            lab.await(
                    "the relay to learn of the setting",
                    () -> relay.sql().number("SELECT @@GLOBAL.max_connect_errors") == 4321);
            assertThat(counter(relay, "repairs")).isZero();

            link.resume();
            assertThat(reader.drain().transactions()).isEqualTo(served(source));
        }
    }

    @Test
    void aByteFlippedWhileTheRelayWasDownIsFoundAtItsStart() throws IOException {
        relay.start().awaitCaughtUp(source);
        relay.kill();
        Tamper.flipByte(relay.binlog("binlog.000001"), source.position().offset() / 2);

        assertMirrors(relay.start(), source);

        relay.awaitLog("will be fetched again");
    }

    @Test
    void aByteFlippedBeforeTheCheckpointIsFetchedAgainWithNoClientReading() throws IOException {
        long victim = source.position().offset() + 1_000_000;
        source.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 6000000) AS filler", "DROP TABLE writer.wide");
        relay.start().awaitCaughtUp(source);
        lab.await("a checkpoint", () -> Files.exists(relay.binlog("binlog.000001.active.idx")));
        relay.stop();
        Tamper.flipByte(relay.binlog("binlog.000001"), victim);

        relay.start();

        awaitCounter(relay, "repairs", 1);
        assertThat(relay.log()).contains("a byte has changed");
        RowWriter.write(source, 1);
        assertMirrors(relay, source);
    }

    @Test
    void aSourceThatWasResetHaltsTheSyncer() throws IOException {
        List<Transaction> stored = mirrorAndDisconnect();
        source.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(source, 10);

        assertHaltsAndKeeps(stored);

        relay.exec("START REPLICA NEW GENERATION");
        relay.awaitCaughtUp(source);
        assertThat(BinlogFile.transactions(relay.binlog(1, "binlog.000001"))).isEqualTo(stored);
        assertThat(BinlogFile.transactions(relay.binlog(2, "binlog.000001"))).isEqualTo(served(source));
    }

    @Test
    void anotherLastEventOfTheSameSizeHaltsTheSyncer() throws IOException {
        List<Transaction> stored = mirrorAndDisconnect();
        List<Event> last = stored.get(stored.size() - 1).events();
        Tamper.rewrite(source, last.get(last.size() - 1), xid -> xid.putLong(19, -1));
        // Another transaction has another commit time too, in an event that the proof does not read.
        Tamper.rewrite(source, last.get(0), gtid -> gtid.put(COMMIT_TIME_AT, (byte) ~gtid.get(COMMIT_TIME_AT)));
        RowWriter.write(source, 1);

        assertThat(assertHaltsAndKeeps(stored)).contains("is not the stored transaction");
        assertThat(relay.log()).contains("other bytes");
    }

    @Test
    void theRelayStartsWithoutItsSourceAndHaltsWhenThatComesBackFromABackup() throws IOException {
        Path backup = lab.folder("backup").resolve("data");
        source.stop();
        Folders.copy(source.dataDir(), backup);
        relay.launch().awaitListening();
        assertThatThrownBy(() -> DumpClient.connect(relay.port()))
                .as("a store that has never held a file")
                .hasMessageContaining("1040");
        source.start();
        RowWriter.write(source, 3);
        relay.awaitCaughtUp(source);
        List<Transaction> stored = served(source);
        String gtids = source.gtidExecuted();
        source.kill();

        relay.restart();
        relay.awaitSyncer("backoff");
        try (DumpClient client = DumpClient.connect(relay.port())) {
            assertThat(client.query("SELECT @@GLOBAL.gtid_mode, @@GLOBAL.binlog_checksum, @@GLOBAL.gtid_executed"))
                    .containsExactly(List.of("ON", "CRC32", gtids));
            assertThat(client.dump(Dump.excluding("")).drain().transactions()).isEqualTo(stored);
        }

        link.refuse();
        Folders.delete(source.dataDir());
        Folders.copy(backup, source.dataDir());
        source.start();
        RowWriter.write(source, 10);
        assertThat(source.binlogNames()).isEqualTo(relay.binlogNames());
        assertThat(assertHaltsAndKeeps(stored)).contains("is not the stored transaction");
        assertThat(relay.log()).contains("another file than the stored one");
    }

    private List<Transaction> mirrorAndDisconnect() {
        relay.start().awaitCaughtUp(source);
        link.refuse();
        link.cut();
        return served(source);
    }

    private String assertHaltsAndKeeps(List<Transaction> stored) throws IOException {
        Path active = relay.binlog(relay.position().file());
        byte[] before = Files.readAllBytes(active);
        link.resume();

        ReplicaStatus halted = relay.awaitSyncer("halted");

        assertThat(halted.get("Last_IO_Error")).contains("reset or restored", "START REPLICA NEW GENERATION");
        assertThat(halted.get("Replica_IO_Running")).isEqualTo("No");
        assertThat(halted.get("Seconds_Behind_Source")).isEqualTo("NULL");
        assertThat(active).hasBinaryContent(before);
        assertThat(served(relay)).isEqualTo(stored);
        return halted.get("Syncer_Reason");
    }
}
