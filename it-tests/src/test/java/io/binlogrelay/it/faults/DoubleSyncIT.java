package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.beforeNextXid;
import static io.binlogrelay.it.faults.Observe.commit;
import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static io.binlogrelay.it.faults.Observe.sessionId;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.faults.FaultyDisk.Fault;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.DumpSeen;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInfo;

/** Incidents 1 and 2: work of an old session that outlives it must cause no second dump and no second copy. */
class DoubleSyncIT {
    /** Tags the tests that wait for the timeout. In the others, a pause of the machine must not cause a reconnect. */
    private static final String SHORT_READ_TIMEOUT = "short-read-timeout";

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();
    private static final FaultProxy LINK = LAB.proxy(SOURCE);
    private static final Relay RELAY = LAB.relay(LINK.port()).set("source.heartbeat_period", "200ms");

    private static final FaultyDisk DISK = new FaultyDisk(RELAY);

    private static boolean timesOutSoon;

    @AutoClose("shutdownNow")
    private final ExecutorService admins = Executors.newCachedThreadPool();

    @BeforeAll
    static void startRelay() {
        RowWriter.write(SOURCE, 3);
        RELAY.start();
    }

    @BeforeEach
    void awaitCalm(TestInfo test) throws IOException {
        DISK.end(Fault.STALLED);
        if (timesOutSoon != test.getTags().contains(SHORT_READ_TIMEOUT)) {
            timesOutSoon = !timesOutSoon;
            RELAY.set("source.read_timeout", timesOutSoon ? "3s" : "30s").restart();
        }
        RELAY.exec("START REPLICA");
        RELAY.awaitCaughtUp(SOURCE);
        RELAY.awaitSyncer("streaming");
    }

    @Test
    @Tag(SHORT_READ_TIMEOUT)
    void writesLeftOverFromATimedOutLinkCauseOneNewDump() throws IOException {
        int dumps = LINK.dumps().size();
        long session = sessionId(RELAY);
        long stale = counter(RELAY, "stale_work");
        try (Follower follower = new Follower(RELAY.port())) {
            stallOnOneTransaction();
            queueMore(LINK::blackHole);
            RELAY.awaitSyncer("try_sync", "draining");

            DISK.end(Fault.STALLED);
            RowWriter.write(SOURCE, 3);

            assertMirrors(RELAY, SOURCE);
            follower.assertHasAllOf(SOURCE);
        }
        assertThat(counter(RELAY, "stale_work")).isGreaterThan(stale);
        assertThat(LINK.dumps()).hasSize(dumps + 1);
        assertThat(sessionId(RELAY)).isEqualTo(session + 1);
        assertThat(RELAY.log()).doesNotContain("ERROR");
        LAB.await("the source to have one dump", () -> SOURCE.dumpThreads() == 1);
    }

    @Test
    void aFencedSessionWritesNothingMore() throws Exception {
        Transaction stuck = stallOnOneTransaction();
        queueMore(LINK::stall);
        LINK.resume();
        Future<?> stopping = admins.submit(() -> asAdmin("STOP REPLICA"));
        RELAY.awaitSyncer("stopped");

        DISK.end(Fault.STALLED);
        stopping.get();

        assertThat(RELAY.position()).isEqualTo(stuck.end());
        RELAY.exec("START REPLICA");
        assertMirrors(RELAY, SOURCE);
    }

    @Test
    void triggersThatComeTogetherJoinOneTrySync() throws Exception {
        int dumps = LINK.dumps().size();
        long session = sessionId(RELAY);
        long joined = counter(RELAY, "joined_triggers");
        stallOnOneTransaction();
        LINK.cut();
        RELAY.awaitSyncer("try_sync", "draining");

        List<Callable<Boolean>> starts = Collections.nCopies(8, () -> asAdmin("START REPLICA"));
        for (Future<Boolean> start : admins.invokeAll(starts)) {
            start.get();
        }
        DISK.end(Fault.STALLED);
        RowWriter.write(SOURCE, 1);

        assertMirrors(RELAY, SOURCE);
        assertThat(counter(RELAY, "joined_triggers")).isEqualTo(joined + starts.size());
        assertThat(LINK.dumps()).hasSize(dumps + 1);
        assertThat(sessionId(RELAY)).isEqualTo(session + 1);
    }

    @Test
    @Tag(SHORT_READ_TIMEOUT)
    void theResumePositionIsReadAfterTheStuckWriteHasLanded() throws IOException {
        int dumps = LINK.dumps().size();
        List<Transaction> before = served(RELAY);
        Transaction stuck = stallOnOneTransaction();
        LINK.blackHole();

        ReplicaStatus draining = RELAY.awaitSyncer("try_sync", "draining");
        assertThat(draining.get("Seconds_Behind_Source")).isEqualTo("NULL");
        assertThat(served(RELAY)).as("clients do not wait for the disk").isEqualTo(before);
        assertThat(LINK.dumps()).hasSize(dumps);
        DISK.end(Fault.STALLED);

        RELAY.awaitSyncer("streaming");
        // The dump starts one event early, to prove that the source still has it.
        Event last = stuck.events().get(stuck.events().size() - 1);
        assertThat(LINK.dumps().subList(dumps, LINK.dumps().size()))
                .extracting(DumpSeen::position)
                .containsExactly(last.start());
        assertMirrors(RELAY, SOURCE);
    }

    @Test
    void aPartialTransactionOnDiskIsCutOffBeforeTheNextDump() {
        Position whole = RELAY.position();
        Trigger halfway = LINK.stall(beforeNextXid(SOURCE));
        SOURCE.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 1000000) AS filler");
        halfway.await();
        File file = RELAY.binlog(whole.file()).toFile();
        LAB.await("part of the transaction to be on disk", () -> file.length() > whole.offset());

        LINK.refuse();
        LINK.cut();
        LAB.await("the part to be cut off", () -> file.length() == whole.offset());
        assertThat(RELAY.position()).isEqualTo(whole);

        LINK.resume();
        assertMirrors(RELAY, SOURCE);
    }

    @Test
    void aRepeatedDumpCommandIsServedOnce() {
        long duplicates = counter(RELAY, "duplicate_dumps");
        Dump request = Dump.from(SOURCE.position()).blocking();
        try (DumpClient client = DumpClient.connect(RELAY.port()).dump(request)) {
            Transaction first = insertRow();
            client.repeat(request).repeat(request);
            awaitCounter(RELAY, "duplicate_dumps", duplicates + 2);
            Transaction second = insertRow();

            List<Event> events = client.readUntil(event -> event.end().equals(second.end()));

            assertThat(Transaction.split(events)).containsExactly(first, second);
            assertThat(events).filteredOn(Event::isFakeRotate).hasSize(1);
        }
    }

    @Test
    void anotherDumpCommandOnTheSameConnectionIsAnError() {
        try (DumpClient client = DumpClient.connect(RELAY.port())
                .dump(Dump.from(SOURCE.position()).blocking())) {
            DumpResult result = client.repeat(Dump.from(Position.FIRST)).drain();

            assertThat(result.errorMessage()).contains("1236", "already serving another dump");
            assertThat(result.transactions()).isEmpty();
        }
    }

    @Test
    void aReconnectFencesTheOlderSession() {
        Dump request = Dump.from(SOURCE.position()).blocking();
        try (DumpClient older = DumpClient.connect(RELAY.port()).dump(request);
                DumpClient newer = DumpClient.connect(RELAY.port())) {
            older.next();
            newer.dump(request).next();
            Transaction later = insertRow();

            DumpResult fenced = older.drain();

            assertThat(fenced.errorMessage()).contains("1236", "with the same server_uuid/server_id");
            assertThat(fenced.transactions()).isEmpty();
            assertThat(Transaction.split(newer.readUntil(event -> event.is(EventType.XID))))
                    .containsExactly(later);
        }
    }

    private static Transaction stallOnOneTransaction() throws IOException {
        DISK.begin(Fault.STALLED);
        Transaction stuck = insertRow();
        DISK.awaitHit(Fault.STALLED);
        return stuck;
    }

    /** Returns once three more transactions have reached the relay, and the link has then met its fault. */
    private static void queueMore(Function<At, Trigger> fault) {
        AtomicInteger commits = new AtomicInteger();
        Trigger delivered = fault.apply(At.after(event -> event.is(EventType.XID) && commits.incrementAndGet() == 3));
        RowWriter.write(SOURCE, 3);
        delivered.await();
    }

    private static Transaction insertRow() {
        return commit(SOURCE, "INSERT INTO " + RowWriter.TABLE + " VALUES (0, 0, 'row')");
    }

    private static boolean asAdmin(String statement) {
        try (Sql sql = RELAY.connect()) {
            sql.exec(statement);
            return true;
        }
    }
}
