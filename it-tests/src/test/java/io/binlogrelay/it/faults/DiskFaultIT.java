package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.commit;
import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static io.binlogrelay.it.faults.Observe.sessionId;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.faults.FaultyDisk.Fault;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Incident 9, the disk. The source waits for the relay's acknowledgement, so a commit that returns shows one. */
class DiskFaultIT {

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source(Mysql.semiSync());

    @AutoClose
    private final Relay relay = LAB.relay(SOURCE).set("source.semi_sync", true).set("source.max_backoff", "100ms");

    @AutoClose("shutdownNow")
    private final ExecutorService application = Executors.newSingleThreadExecutor();

    @BeforeAll
    static void createTable() {
        SOURCE.exec(
                "CREATE DATABASE d",
                "CREATE TABLE d.t (filler LONGTEXT)",
                "SET GLOBAL rpl_semi_sync_source_enabled = ON");
    }

    /** The large row is more than the relay keeps in memory, so what a failed fsync lost must be fetched again. */
    @ParameterizedTest
    @CsvSource({
        "FULL, 100, No space left on device",
        "FAILING_SYNC, 100, Input/output error",
        "FAILING_SYNC, 6000000, Input/output error"
    })
    void servesOnAcknowledgesNothingAndResumes(Fault fault, int rowBytes, String cause) throws Exception {
        SOURCE.rotate();
        FaultyDisk disk = new FaultyDisk(relay);
        relay.start().awaitCaughtUp(SOURCE);
        long earlier = counter(relay, "semi_sync_acks");
        insert(10).get();
        // An acknowledgement is counted after it is sent, so the commit may return first.
        awaitCounter(relay, "semi_sync_acks", earlier + 1);
        List<Transaction> before = served(relay);
        long acknowledgements = counter(relay, "semi_sync_acks");

        try (Follower follower = new Follower(relay.port())) {
            disk.begin(fault);
            Future<?> commit = insert(rowBytes);
            relay.awaitSyncer("backoff", cause);
            long session = sessionId(relay);
            LAB.await("several more sessions", () -> sessionId(relay) >= session + 6);

            assertThat(commit).as("a commit that the relay could not store").isNotDone();
            assertThat(counter(relay, "semi_sync_acks")).isEqualTo(acknowledgements);
            assertThat(relay.status().get("Seconds_Behind_Source")).isEqualTo("NULL");
            Position lastSafe = before.get(before.size() - 1).end();
            try (DumpClient client = DumpClient.connect(relay.port()).dump(Dump.from(Position.FIRST))) {
                assertThat(Transaction.split(
                                client.readUntil(event -> event.end().equals(lastSafe))))
                        .isEqualTo(before);
            }

            disk.end(fault);
            commit.get(Lab.PATIENCE.toSeconds(), SECONDS);
            // At once: what has been acknowledged is on disk.
            Position end = SOURCE.position();
            assertThat(BinlogFile.transactions(relay.binlog(end.file())))
                    .isEqualTo(BinlogFile.transactions(SOURCE.binlog(end.file())));
            assertMirrors(relay, SOURCE);
            follower.assertHasAllOf(SOURCE);
        }
    }

    @Test
    void aDiskThatIsFullAtARotationAndAtARestartLosesNothing() throws Exception {
        FaultyDisk disk = new FaultyDisk(relay);
        relay.start().awaitCaughtUp(SOURCE);
        List<Transaction> before = served(relay);

        disk.begin(Fault.FULL);
        SOURCE.rotate();
        Future<?> commit = insert(100);
        relay.awaitSyncer("backoff", "No space left on device");
        relay.kill();
        relay.start();
        relay.awaitSyncer("backoff", "No space left on device");
        assertThat(served(relay)).isEqualTo(before);
        assertThat(commit).isNotDone();

        disk.end(Fault.FULL);
        commit.get(Lab.PATIENCE.toSeconds(), SECONDS);
        assertMirrors(relay, SOURCE);
    }

    @Test
    void clientsThatWaitForAReadGetHeartbeatsAndDelayNoLiveReader() throws Exception {
        FaultyDisk disk = new FaultyDisk(relay);
        relay.start();
        Position old = SOURCE.position();
        insert(6_000_000).get();
        try (DumpClient live = DumpClient.connect(relay.port());
                DumpClient waiting = DumpClient.connect(relay.port()).heartbeat(Duration.ofMillis(100))) {
            live.dump(Dump.from(SOURCE.position()).blocking()).next();
            disk.begin(Fault.STALLED_READS);

            waiting.dump(Dump.from(old).blocking());
            disk.awaitHit(Fault.STALLED_READS);
            Transaction fresh = commit(SOURCE, "INSERT INTO d.t VALUES ('fresh')");

            assertThat(Transaction.split(live.readUntil(event -> event.is(EventType.XID))))
                    .containsExactly(fresh);
            assertThat(waiting.readUntil(event -> event.type().isHeartbeat()))
                    .last()
                    .extracting(Event::target)
                    .isEqualTo(old);
            disk.end(Fault.STALLED_READS);
            assertThat(Transaction.split(waiting.readUntil(event -> event.end().equals(fresh.end()))))
                    .extracting(Transaction::start)
                    .containsExactly(old, fresh.start());
        }
    }

    @Test
    void aFileThatCannotBeUnlinkedCostsNoMoreHistoryThanTheLimitAsksFor() throws Exception {
        FaultyDisk disk = new FaultyDisk(relay);
        relay.start().awaitCaughtUp(SOURCE);
        String oldest = SOURCE.rotate();
        for (int i = 0; i < 6; i++) {
            insert(100_000).get();
            SOURCE.rotate();
        }
        relay.awaitCaughtUp(SOURCE);
        relay.exec("PURGE BINARY LOGS TO '" + oldest + "'");
        List<String> files = relay.binlogNames();
        disk.begin(Fault.UNDELETABLE, relay.binlog(oldest));
        disk.begin(Fault.ONE_MIB_FREE);

        // One and a half files short.
        relay.set("retention.min_free_disk", (1024 + 150) + "KiB").reload();
        for (int pass = 0; pass < 3; pass++) {
            disk.awaitAnotherHit(Fault.UNDELETABLE);
        }
        assertThat(relay.binlogNames()).isEqualTo(files.subList(2, 7));
        relay.awaitLog("cannot delete");

        disk.end(Fault.UNDELETABLE);
        LAB.await("the purged files to go", () -> Files.notExists(relay.binlog(files.get(1))));
        assertThat(relay.binlogNames()).isEqualTo(files.subList(2, 7));
    }

    private Future<?> insert(int rowBytes) {
        return application.submit(() -> {
            try (Sql sql = SOURCE.connect()) {
                sql.exec("INSERT INTO d.t VALUES (REPEAT('x', " + rowBytes + "))");
            }
        });
    }
}
