package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.awaitSession;
import static io.binlogrelay.it.faults.Observe.beforeNextXid;
import static io.binlogrelay.it.faults.Observe.commit;
import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static io.binlogrelay.it.faults.Observe.sessionId;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What an operator sees during an incident. {@link DoubleSyncIT} has "draining", and {@link DamageIT} "halted". */
class StatusIT {
    private static final String LAG = "Seconds_Behind_Source";

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();
    private static final FaultProxy LINK = LAB.proxy(SOURCE);
    private static final Relay RELAY =
            LAB.relay(LINK.port()).set("source.heartbeat_period", "200ms").set("source.max_backoff", "200ms");

    @BeforeAll
    static void startRelay() {
        RowWriter.write(SOURCE, 2);
        RELAY.start();
    }

    @BeforeEach
    void awaitCalm() {
        LINK.resume();
        RELAY.awaitCaughtUp(SOURCE);
        LAB.await("no lag", () -> RELAY.status().get(LAG).equals("0"));
    }

    @Test
    void sessionsAreListed() {
        String uuid = UUID.randomUUID().toString();
        Position inside = served(SOURCE).get(2).events().get(3).start();
        try (DumpClient byGtid = DumpClient.connect(RELAY.port());
                DumpClient byPosition = DumpClient.connect(RELAY.port())) {
            byGtid.replicaUuid(uuid).register(77, "replica.test", 3399);
            byGtid.dump(Dump.excluding("").blocking().withServerId(77));
            byPosition.dump(Dump.from(inside).blocking());

            Map<String, String> first = awaitSession(RELAY, byGtid, "Source has sent all binlog");
            Map<String, String> second = awaitSession(RELAY, byPosition, "Source has sent all binlog");

            assertThat(first.keySet())
                    .containsExactlyElementsOf(
                            SOURCE.sql().rows("SHOW PROCESSLIST").get(0).keySet());
            assertThat(first)
                    .containsEntry("User", Login.REPLICA.user())
                    .containsEntry(
                            "Host", "127.0.0.1:" + byGtid.packets().socket().getLocalPort())
                    .containsEntry("Command", "Binlog Dump GTID");
            assertThat(first.get("Info")).contains("session ", "at " + SOURCE.position());
            assertThat(second).containsEntry("Command", "Binlog Dump");
            assertThat(second.get("Info"))
                    .contains("inside the transaction that starts at "
                            + served(SOURCE).get(2).start().offset());
            Map<String, String> replica = RELAY.sql().row("SHOW REPLICAS");
            assertThat(replica.keySet())
                    .containsExactlyElementsOf(
                            SOURCE.sql().rows("SHOW REPLICAS").get(0).keySet());
            assertThat(replica.values())
                    .containsExactly("77", "replica.test", "3399", Long.toString(RELAY.serverId()), uuid);
        }
        LAB.await(
                "the sessions to be gone",
                () -> RELAY.sql().rows("SHOW PROCESSLIST").size() == 1);
    }

    @Test
    void theSyncerIsShownInMysqlsColumnsAndThenItsOwn() {
        // A channel that never starts is enough to make MySQL show its columns.
        SOURCE.exec("CHANGE REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT=" + RELAY.port());
        List<String> expected =
                new ArrayList<>(SOURCE.sql().row("SHOW REPLICA STATUS").keySet());
        SOURCE.exec("RESET REPLICA ALL");
        expected.addAll(List.of("Syncer_State", "Syncer_Reason", "Syncer_Since", "Syncer_Session_Id"));

        ReplicaStatus status = RELAY.status();

        assertThat(List.copyOf(status.columns().keySet())).startsWith(expected.toArray(String[]::new));
        assertThat(status.receiving()).isTrue();
        assertThat(status.read()).isEqualTo(SOURCE.position());
        assertThat(status.columns())
                .containsEntry("Syncer_State", "streaming")
                .containsEntry("Source_UUID", SOURCE.uuid())
                .containsEntry("Executed_Gtid_Set", SOURCE.gtidExecuted());
    }

    @Test
    void aLinkThatIsDownDiffersFromAStoppedSyncer() {
        long session = sessionId(RELAY);
        LINK.refuse();
        LINK.cut();

        ReplicaStatus down = RELAY.awaitSyncer("backoff");
        RELAY.exec("STOP REPLICA");
        ReplicaStatus stopped = RELAY.status();
        LINK.resume();
        RELAY.exec("START REPLICA");

        assertThat(down.columns())
                .containsEntry("Replica_IO_Running", "Connecting")
                .containsEntry(LAG, "NULL");
        assertThat(down.ioErrno()).isIn(2003, 2013);
        assertThat(down.get("Syncer_Reason")).isNotEmpty().isEqualTo(down.get("Last_IO_Error"));
        assertThat(stopped.columns())
                .containsEntry("Syncer_State", "stopped")
                .containsEntry("Replica_IO_Running", "No")
                .containsEntry("Last_IO_Errno", "0")
                .containsEntry(LAG, "NULL");
        assertThat(RELAY.awaitSyncer("streaming").ioErrno()).isZero();
        assertThat(sessionId(RELAY)).isGreaterThan(session);
    }

    @Test
    void lagIsUnknownOnASilentLinkLongBeforeItTimesOut() {
        long session = sessionId(RELAY);
        LINK.stall();
        RowWriter.write(SOURCE, 1);

        LAB.await("the lag to be unknown", () -> RELAY.status().get(LAG).equals("NULL"));

        assertThat(RELAY.status().columns())
                .containsEntry("Syncer_State", "streaming")
                .containsEntry("Syncer_Lag_Bytes", "NULL");
        assertThat(sessionId(RELAY)).isEqualTo(session);
    }

    @Test
    void lagIsNotZeroWhileATransactionIsArriving() {
        RELAY.exec("STOP REPLICA", "START REPLICA");
        RELAY.awaitSyncer("streaming");
        long ingested = counter(RELAY, "ingested_bytes");
        Trigger first = LINK.stall(At.before(event -> event.is(EventType.TABLE_MAP)));
        Trigger second = LINK.stall(beforeNextXid(SOURCE));

        long start = commit(SOURCE, "DELETE FROM " + RowWriter.TABLE + " LIMIT 1")
                .start()
                .offset();
        awaitCounter(RELAY, "ingested_bytes", ingested + first.await().start().offset() - start);
        // Once the second piece is counted, the status surely knows of the first.
        LINK.resume();
        awaitCounter(RELAY, "ingested_bytes", ingested + second.await().start().offset() - start);

        assertThat(RELAY.status().get("Syncer_Lag_Bytes")).isNotEqualTo("0");
    }

    @Test
    void lagIsNotZeroWhileTheRelayCatchesUp() {
        RELAY.exec("STOP REPLICA");
        RowWriter.write(SOURCE, 3);
        Position end = SOURCE.position();
        Trigger nearlyThere = LINK.stall(At.before(event -> event.end().equals(end)));

        RELAY.exec("START REPLICA");
        nearlyThere.await();

        assertThat(RELAY.awaitSyncer("streaming").get("Syncer_Lag_Bytes")).isNotEqualTo("0");
    }
}
