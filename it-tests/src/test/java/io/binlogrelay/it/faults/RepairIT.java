package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.faults.FaultyDisk.Fault;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files that the disk cannot read, and repairs that meet faults of their own. */
class RepairIT {
    private static final String FIRST = "binlog.000001";

    /** A row of the first file. Those of other files, and the last one, are small. */
    private static final Predicate<Event> ROW = event -> event.bytes().length > 2000;

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source(Mysql.semiSync());

    @AutoClose
    private final FaultProxy link = LAB.proxy(SOURCE);

    @AutoClose
    private final Relay relay = LAB.relay(link.port()).set("source.max_backoff", "100ms");

    @BeforeEach
    void startAfresh() {
        SOURCE.exec(
                "SET GLOBAL rpl_semi_sync_source_enabled = OFF",
                "SET GLOBAL binlog_checksum = CRC32",
                "DROP DATABASE IF EXISTS d",
                "RESET BINARY LOGS AND GTIDS");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aReplicaWaitsWhileAnUnreadableFileIsFetchedAgain(boolean fileIsClosed) throws IOException {
        writeFirstFile(fileIsClosed);
        FaultyDisk disk = new FaultyDisk(relay);
        relay.set("source.read_timeout", "1h").start().awaitCaughtUp(SOURCE);
        Trigger repairing = link.stall(At.before(ROW));
        disk.begin(Fault.UNREADABLE, relay.binlog(FIRST));

        try (Replica replica = LAB.replica()) {
            replica.followByGtid(relay.port());
            repairing.await();
            assertThat(statusExitCode()).isEqualTo(1);

            link.resume();
            replica.awaitEqual(SOURCE);
        }
        LAB.await("status to exit with 0", () -> statusExitCode() == 0);
        assertMirrors(relay, SOURCE);
    }

    @Test
    void anActiveFileThatCannotBeOpenedAtAReconnectIsFetchedAgain() throws IOException {
        writeFirstFile(false);
        FaultyDisk disk = new FaultyDisk(relay);
        relay.start().awaitCaughtUp(SOURCE);

        disk.begin(Fault.UNOPENABLE, relay.binlog(FIRST));
        link.cut();
        insert(10);

        assertMirrors(relay, SOURCE);
        assertThat(counter(relay, "repairs")).isOne();
    }

    @Test
    void startUpGetsPastOneFileThatCannotBeOpenedAndOneThatCannotBeRead() throws IOException {
        writeFirstFile(true);
        SOURCE.rotate();
        insert(10);
        FaultyDisk disk = new FaultyDisk(relay);
        relay.start().awaitCaughtUp(SOURCE);
        relay.kill();

        disk.begin(Fault.UNOPENABLE, relay.binlog(FIRST));
        disk.begin(Fault.UNREADABLE, relay.binlog(SOURCE.position().file()));

        assertMirrors(relay.start(), SOURCE);
    }

    /** With the index gone as well, nothing but a second copy can show the change under NONE. */
    @ParameterizedTest
    @ValueSource(strings = {"CRC32", "NONE"})
    @Tag("soak")
    void aByteThatChangesOnTheLinkIsFetchedOnceMore(String checksum) throws IOException {
        SOURCE.exec("SET GLOBAL binlog_checksum = " + checksum, "RESET BINARY LOGS AND GTIDS");
        writeFirstFile(true);
        relay.start().awaitCaughtUp(SOURCE);
        relay.kill();
        Tamper.truncate(relay.binlog(FIRST), 1000);
        Files.delete(relay.binlog(FIRST + ".idx"));
        Trigger flipped = link.flip(ROW);

        assertMirrors(relay.start(), SOURCE);
        assertThat(flipped.fired()).isTrue();
    }

    @Test
    void aLostFileComesBackOnceTheSourceCanSupplyIt() throws IOException {
        writeFirstFile(true);
        relay.start().awaitCaughtUp(SOURCE);
        Tamper.flipByte(relay.binlog(FIRST), 2000);
        Tamper.flipByte(SOURCE.binlog(FIRST), 2000);

        assertThat(DumpClient.fetch(relay.port(), Dump.from(Position.FIRST)).errorMessage())
                .contains(FIRST);
        relay.awaitLog("cannot be fetched again");

        Tamper.flipByte(SOURCE.binlog(FIRST), 2000);
        awaitCounter(relay, "repairs", 1);
        assertMirrors(relay, SOURCE);
    }

    @Test
    void aRepairThatKeepsFailingLetsTheOthersHaveTheirTurn() throws IOException {
        writeFirstFile(true);
        Path second = relay.binlog(SOURCE.position().file());
        insert(100);
        SOURCE.rotate();
        relay.start().awaitCaughtUp(SOURCE);
        relay.kill();
        Tamper.truncate(relay.binlog(FIRST), 200);
        Tamper.truncate(second, 200);
        for (int i = 0; i < 1000; i++) {
            link.cut(At.before(ROW));
        }

        relay.start();

        relay.awaitLog("Fetched " + second.getFileName() + " again");
        assertThat(relay.binlog(FIRST)).hasSize(200);
        assertThat(relay.log()).doesNotContain("cannot be fetched again");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void commitsAreAcknowledgedWhileARepairIsStuckInTheDisk(boolean fileIsClosed) throws Exception {
        writeFirstFile(fileIsClosed);
        FaultyDisk disk = new FaultyDisk(relay);
        SOURCE.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        relay.set("source.semi_sync", true).start().awaitCaughtUp(SOURCE);
        Tamper.flipByte(relay.binlog(FIRST), 2000);
        disk.begin(Fault.STALLED_REPAIR);

        try (DumpClient reader = DumpClient.connect(relay.port()).dump(Dump.from(Position.FIRST))) {
            disk.awaitHit(Fault.STALLED_REPAIR);
            long acknowledgements = counter(relay, "semi_sync_acks");
            CompletableFuture.runAsync(() -> insert(10)).get(Lab.PATIENCE.toSeconds(), SECONDS);
            awaitCounter(relay, "semi_sync_acks", acknowledgements + 1);
            // Longer than a dump may take to store its last bytes after the source has hung up.
            Thread.sleep(1500);
            assertThat(counter(relay, "repairs")).isZero();
            assertThat(relay.log()).doesNotContain("Attempt 1 to fetch");

            disk.end(Fault.STALLED_REPAIR);
            assertThat(reader.drain().transactions()).isEqualTo(served(SOURCE));
        } finally {
            disk.end(Fault.STALLED_REPAIR);
        }
        assertMirrors(relay, SOURCE);
    }

    /** Offset 2000 lies in a row, and what follows that row is more than the relay keeps in memory. */
    private static void writeFirstFile(boolean close) {
        SOURCE.exec("CREATE DATABASE d", "CREATE TABLE d.t (filler LONGTEXT)");
        insert(3000);
        insert(5_000_000);
        insert(10);
        if (close) {
            SOURCE.rotate();
        }
    }

    private static void insert(int rowBytes) {
        try (Sql sql = SOURCE.connect()) {
            sql.exec("INSERT INTO d.t VALUES (REPEAT('x', " + rowBytes + "))");
        }
    }

    private int statusExitCode() {
        return relay.cliWithConfig("status").exitCode();
    }
}
