package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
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
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Incident 9: bytes that change under the relay, in its own files or in the source's, and a source that is down. */
class DamageIT {
    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();

    @AutoClose
    private final FaultProxy link = LAB.proxy(SOURCE);

    @AutoClose
    private final Relay relay = LAB.relay(link.port()).set("source.max_backoff", "100ms");

    @BeforeEach
    void startAfresh() {
        SOURCE.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(SOURCE, 3);
    }

    /** What lies behind the flipped byte is more than the relay keeps in memory. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFlippedByteIsFetchedAgainAndNeverServed(boolean fileIsClosed) throws IOException {
        Position victim = SOURCE.position().plus(-40);
        SOURCE.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 6000000) AS filler", "DROP TABLE writer.wide");
        if (fileIsClosed) {
            SOURCE.rotate();
        }
        relay.start().awaitCaughtUp(SOURCE);
        Tamper.flipByte(relay.binlog(victim.file()), victim.offset());

        assertThat(served(relay)).isEqualTo(served(SOURCE));

        awaitCounter(relay, "repairs", 1);
        relay.awaitLog(victim.file() + " at offset");
        RowWriter.write(SOURCE, 1);
        assertMirrors(relay, SOURCE);
    }

    @Test
    void theSourceIsStillWatchedWhileARepairHangs() throws IOException {
        Position victim = SOURCE.position().plus(-40);
        SOURCE.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 6000000) AS filler", "DROP TABLE writer.wide");
        SOURCE.rotate();
        relay.set("source.read_timeout", "1h").start().awaitCaughtUp(SOURCE);
        Tamper.flipByte(relay.binlog(victim.file()), victim.offset());
        Trigger repairing = link.stall(At.before(event -> event.is(EventType.XID)));

        try (DumpClient reader = DumpClient.connect(relay.port()).dump(Dump.from(Position.FIRST))) {
            repairing.await();
            SOURCE.exec("SET GLOBAL max_connect_errors = 4321");
            SOURCE.rotate();
            LAB.await(
                    "the relay to learn of the setting",
                    () -> relay.sql().number("SELECT @@GLOBAL.max_connect_errors") == 4321);
            assertThat(counter(relay, "repairs")).isZero();

            link.resume();
            assertThat(reader.drain().transactions()).isEqualTo(served(SOURCE));
        }
    }

    @Test
    void aByteFlippedWhileTheRelayWasDownIsFoundAtItsStart() throws IOException {
        relay.start().awaitCaughtUp(SOURCE);
        relay.kill();
        Tamper.flipByte(relay.binlog("binlog.000001"), SOURCE.position().offset() / 2);

        assertMirrors(relay.start(), SOURCE);

        relay.awaitLog("will be fetched again");
    }

    @Test
    void aSourceThatWasResetHaltsTheSyncer() throws IOException {
        List<Transaction> stored = mirrorAndDisconnect();
        SOURCE.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(SOURCE, 10);

        assertHaltsAndKeeps(stored);

        relay.exec("START REPLICA NEW GENERATION");
        relay.awaitCaughtUp(SOURCE);
        assertThat(BinlogFile.transactions(relay.binlog(1, "binlog.000001"))).isEqualTo(stored);
        assertThat(BinlogFile.transactions(relay.binlog(2, "binlog.000001"))).isEqualTo(served(SOURCE));
    }

    @Test
    void anotherLastEventOfTheSameSizeHaltsTheSyncer() throws IOException {
        List<Transaction> stored = mirrorAndDisconnect();
        List<Event> last = stored.get(stored.size() - 1).events();
        Tamper.rewrite(SOURCE, last.get(last.size() - 1), xid -> xid.putLong(19, -1));
        RowWriter.write(SOURCE, 1);

        assertThat(assertHaltsAndKeeps(stored)).contains("other bytes");
    }

    @Test
    void theRelayStartsWithoutItsSourceAndHaltsWhenThatComesBackFromABackup() throws IOException {
        Path backup = LAB.folder("backup").resolve("data");
        SOURCE.stop();
        Folders.copy(SOURCE.dataDir(), backup);
        relay.launch().awaitListening();
        assertThatThrownBy(() -> DumpClient.connect(relay.port()))
                .as("a store that has never held a file")
                .hasMessageContaining("1040");
        SOURCE.start();
        RowWriter.write(SOURCE, 3);
        relay.awaitCaughtUp(SOURCE);
        List<Transaction> stored = served(SOURCE);
        String gtids = SOURCE.gtidExecuted();
        SOURCE.kill();

        relay.restart();
        relay.awaitSyncer("backoff");
        try (DumpClient client = DumpClient.connect(relay.port())) {
            assertThat(client.query("SELECT @@GLOBAL.gtid_mode, @@GLOBAL.binlog_checksum, @@GLOBAL.gtid_executed"))
                    .containsExactly(List.of("ON", "CRC32", gtids));
            assertThat(client.dump(Dump.excluding("")).drain().transactions()).isEqualTo(stored);
        }

        link.refuse();
        Folders.delete(SOURCE.dataDir());
        Folders.copy(backup, SOURCE.dataDir());
        SOURCE.start();
        RowWriter.write(SOURCE, 10);
        assertThat(SOURCE.binlogNames()).isEqualTo(relay.binlogNames());
        assertThat(assertHaltsAndKeeps(stored)).contains("another file than the stored one");
    }

    private List<Transaction> mirrorAndDisconnect() {
        relay.start().awaitCaughtUp(SOURCE);
        link.refuse();
        link.cut();
        return served(SOURCE);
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
