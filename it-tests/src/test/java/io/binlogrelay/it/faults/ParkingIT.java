package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.awaitSession;
import static io.binlogrelay.it.faults.Observe.commit;
import static io.binlogrelay.it.faults.Observe.counter;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.At;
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
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Incident 9: a client that is ahead of the relay, since it has read from the source or from another relay. */
class ParkingIT {
    private static final String PARKED = "Parked";

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();
    private static final Replica REPLICA = LAB.replica("--report-host=replica.test");
    private static final FaultProxy LINK = LAB.proxy(SOURCE);
    private static final Relay RELAY = LAB.relay(LINK.port()).set("source.max_backoff", "100ms");

    @BeforeAll
    static void startRelay() {
        RowWriter.write(SOURCE, 2);
        RELAY.start();
    }

    @BeforeEach
    void cutTheRelayOff() {
        LINK.resume();
        RELAY.awaitCaughtUp(SOURCE);
        LINK.refuse();
        LINK.cut();
        // Or a test that waits for "streaming" could see the state from before the cut.
        RELAY.awaitSyncer("backoff");
    }

    @ParameterizedTest
    @ValueSource(strings = {"by GTID", "in the same file", "at the start of a later file", "inside a transaction"})
    void aReplicaWaitsOnOneConnectionAndEndsExact(String where) {
        RowWriter.write(SOURCE, 2);
        REPLICA.followByGtid(SOURCE.port()).awaitEqual(SOURCE);
        REPLICA.stopReplica();
        Position start = switch (where) {
            case "at the start of a later file" -> Position.startOf(SOURCE.rotate());
            case "inside a transaction" ->
                commit(SOURCE, "DELETE FROM " + RowWriter.TABLE + " LIMIT 1")
                        .events()
                        .get(4)
                        .start();
            default -> SOURCE.position();
        };
        FaultProxy watched = LAB.proxy(RELAY);
        AtomicInteger heartbeats = new AtomicInteger();
        Trigger waited =
                watched.stall(At.after(event -> event.type().isHeartbeat() && heartbeats.incrementAndGet() == 4));

        if (where.equals("by GTID")) {
            REPLICA.followByGtid(watched.port(), "SOURCE_HEARTBEAT_PERIOD=0.1");
        } else {
            REPLICA.followByPosition(watched.port(), start, "SOURCE_HEARTBEAT_PERIOD=0.1");
        }
        waited.await();
        watched.resume();
        assertThat(RELAY.sql().rows("SHOW PROCESSLIST"))
                .anyMatch(row -> row.toString().contains(PARKED));
        assertThat(RELAY.sql().rows("SHOW REPLICAS"))
                .extracting(row -> row.get("Server_Id") + " " + row.get("Host") + " " + row.get("Replica_UUID"))
                .contains(REPLICA.serverId() + " replica.test " + REPLICA.uuid());

        RowWriter.write(SOURCE, 2);
        LINK.resume();

        REPLICA.awaitEqual(SOURCE);
        assertThat(REPLICA.status().read()).isEqualTo(SOURCE.position());
        assertThat(watched.dumps()).hasSize(1);
    }

    @Test
    void heartbeatsNameExactlyTheRequestedPlace() {
        RowWriter.write(SOURCE, 1);
        Position ahead = SOURCE.position();
        try (DumpClient client = DumpClient.connect(RELAY.port()).heartbeat(Duration.ofMillis(100))) {
            List<Event> parked = client.dump(Dump.from(ahead).blocking())
                    .readUntil(event -> event.type().isHeartbeat());

            assertThat(parked)
                    .extracting(Event::type)
                    .containsExactly(EventType.ROTATE, EventType.FORMAT_DESCRIPTION, EventType.HEARTBEAT);
            assertThat(parked.get(0).target()).isEqualTo(ahead);
            assertThat(parked.get(1).logPos()).isZero();
            assertThat(parked.get(2).target()).isEqualTo(ahead);
        }
    }

    /** Once the source has written on, the same requests would look right. */
    @Test
    void aRequestIsJudgedByTheEndThatTheSourceReportsNext() {
        long length = insertRow().events().stream().mapToLong(Event::length).sum();
        String executed = SOURCE.gtidExecuted();
        long last = Long.parseLong(executed.substring(executed.lastIndexOf('-') + 1));
        Position beyond = SOURCE.position().plus(length);
        try (DumpClient byPosition = park(RELAY, Dump.from(beyond));
                DumpClient byGtid = park(RELAY, Dump.excluding(executed + ":" + (last + 1)))) {
            Trigger probeDone = LINK.stall(At.beforePacket(1));
            LINK.resume();
            probeDone.await();
            assertThat(insertRow().end()).isEqualTo(beyond);
            insertRow();
            LINK.resume();

            DumpResult first = byPosition.drain();
            DumpResult second = byGtid.drain();

            assertThat(first.errorMessage()).contains("1236", "position > file size");
            assertThat(second.errorMessage()).contains("1236", "more GTIDs than the source");
            assertThat(first.events()).isEmpty();
            assertThat(second.events()).isEmpty();
        }
    }

    /** Left to wait, these would be served once the source got that far, and skip all before it. */
    @Test
    void aSourceThatIsTooBusyForHeartbeatsReportsItsEndByItsCommits() {
        LINK.resume();
        try (RowWriter writer = RowWriter.start(SOURCE)) {
            RELAY.awaitSyncer("streaming");
            writer.awaitCommits(1);
            // They are parked only for a moment, which the counter shows and the process list may not.
            long parked = counter(RELAY, "parked_dumps");
            try (DumpClient byPosition = ask(RELAY, Dump.from(SOURCE.position().plus(1 << 30)));
                    DumpClient byGtid = ask(RELAY, Dump.excluding(SOURCE.uuid() + ":1-1000000"))) {
                assertThat(byPosition.drain().errorMessage()).contains("1236", "position > file size");
                assertThat(byGtid.drain().errorMessage()).contains("1236", "more GTIDs than the source");
            }
            assertThat(counter(RELAY, "parked_dumps")).isEqualTo(parked + 2);
        }
    }

    @Test
    void aBacklogOnTheLinkIsNotTakenForTheSourcesEnd() {
        LINK.resume();
        RELAY.awaitSyncer("streaming");
        Trigger atFirst = LINK.stall(At.before(event -> event.type().startsTransaction()));
        Transaction first = insertRow();
        insertRow();
        atFirst.await();
        // Not earlier: a reconnect starts with the last stored event, which is an Xid too.
        Trigger afterFirst = LINK.stall(At.after(event -> event.is(EventType.XID)));
        try (DumpClient client = DumpClient.connect(RELAY.port()).heartbeat(Duration.ofMillis(500))) {
            client.dump(Dump.from(SOURCE.position()).blocking());
            AtomicInteger heartbeats = new AtomicInteger();
            // Longer than the margin that the relay gives the source's clock.
            client.readUntil(event -> event.type().isHeartbeat() && heartbeats.incrementAndGet() == 6);
            LINK.resume();
            afterFirst.await();
            LAB.await("the old transaction to arrive", () -> RELAY.position().equals(first.end()));
            client.readUntil(event -> event.type().isHeartbeat() && heartbeats.incrementAndGet() == 8);
            LINK.resume();

            Transaction next = insertRow();

            assertThat(Transaction.split(client.readUntil(event -> event.is(EventType.XID))))
                    .containsExactly(next);
        }
    }

    @Test
    void parkTimeoutOnlyCloses() {
        try (Relay impatient = LAB.relay(SOURCE).set("park_timeout", "500ms").start()) {
            impatient.exec("STOP REPLICA");

            DumpResult result = DumpClient.fetch(
                    impatient.port(), Dump.from(SOURCE.position().plus(100)).blocking());

            assertThat(result.error()).isNull();
            assertThat(result.closed()).isTrue();
            impatient.awaitLog("park_timeout");
        }
    }

    private static Transaction insertRow() {
        return commit(SOURCE, "INSERT INTO " + RowWriter.TABLE + " VALUES (0, 0, 'row')");
    }

    private static DumpClient ask(Relay relay, Dump request) {
        return DumpClient.connect(relay.port()).dump(request.blocking());
    }

    private static DumpClient park(Relay relay, Dump request) {
        DumpClient client = ask(relay, request);
        awaitSession(relay, client, PARKED);
        return client;
    }
}
