package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.counter;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Packets;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.ServerException;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.IntConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** However many clients come and however often, the heap, the descriptors and the log stay fit for the rest. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ManyClientsIT {
    private static final int UUIDS = 3000;
    private static final String HISTORY = gtids(1);

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();
    private static final Replica REPLICA = LAB.replica();

    private final List<DumpClient> clients = new ArrayList<>();

    @BeforeAll
    static void giveTheSourceALongHistory() {
        SOURCE.exec("SET GLOBAL gtid_purged = '" + HISTORY + "'");
        REPLICA.exec("SET GLOBAL gtid_purged = '" + HISTORY + "'");
        RowWriter.write(SOURCE, 1);
    }

    @AfterEach
    void disconnect() {
        REPLICA.stopReplica();
        clients.forEach(DumpClient::close);
        clients.clear();
    }

    /** Unshared, the first 200 sets alone would take more than the heap. */
    @Test
    void similarGtidSetsShareMemoryAndThoseThatDoNotFitGet1040() {
        try (Relay relay = LAB.relay(SOURCE)
                .withoutLeakDetection()
                .jvmFlags("-Xmx64m", "-XX:+ExitOnOutOfMemoryError")
                .start()) {
            relay.awaitCaughtUp(SOURCE);
            String executed = SOURCE.gtidExecuted();
            for (int i = 1; i <= 200; i++) {
                stream(relay, executed + "," + new UUID(2, 2) + ":1-" + i);
            }

            fillUntil1040(i -> stream(relay, executed + "," + gtids(10 + i)));
            fillUntil1040(i -> stream(relay, executed + "," + new UUID(2, 2) + ":1-" + (1000 + i)));
            // Its own uuid makes its set unlike any of theirs.
            REPLICA.exec("CREATE DATABASE only_here", "DROP DATABASE only_here");
            long rejected = counter(relay, "rejected_connections");
            REPLICA.followByGtid(relay.port());
            awaitCounter(relay, "rejected_connections", rejected + 2);

            RowWriter.write(SOURCE, 1);
            clients.forEach(client -> client.readUntil(event -> event.is(EventType.XID)));
            clients.forEach(DumpClient::close);
            assertReplicaGetsANewRow();
            relay.awaitLog("memory for clients' GTID sets is used up");
        }
    }

    @Test
    void idleClientsLeaveDescriptorsForIngestStreamsAndHealthChecks() throws IOException {
        FaultProxy upstream = LAB.proxy(SOURCE);
        try (Relay relay =
                LAB.relay(upstream.port()).under("prlimit", "--nofile=256").start()) {
            REPLICA.followByGtid(relay.port());
            assertReplicaGetsANewRow();
            relay.awaitCaughtUp(SOURCE);

            fillUntil1040(i -> clients.add(DumpClient.connect(relay.port())));
            // Stopped, the relay finds them all waiting at once.
            relay.signal("STOP");
            List<Packets> late = new ArrayList<>();
            for (int i = 0; i < 400; i++) {
                late.add(LAB.own(new Packets(relay.port(), Lab.PATIENCE)));
            }
            relay.signal("CONT");
            for (int i = 0; i < 300; i++) {
                LAB.own(new Packets(relay.httpPort(), Lab.PATIENCE));
            }

            for (Packets client : late) {
                assertThat(client.read()).as("error 1040").startsWith(0xff, 0x10, 0x04);
            }
            upstream.cut();
            for (int file = 0; file < 3; file++) {
                SOURCE.rotate();
                RowWriter.write(SOURCE, 1);
            }
            assertReplicaGetsANewRow();
            assertThat(relay.http("/healthz").statusCode()).isEqualTo(200);
            assertThat(relay.log())
                    .contains("the limit of 256 open files leaves room for")
                    .doesNotContain("Too many open files");
            assertThat(relay.log().lines())
                    .filteredOn(line -> line.contains("Turning clients away") && !line.contains("like it in the last"))
                    .hasSize(1);
            assertThat(relay.cliWithConfig("check").toString())
                    .contains("the limit of 256 open files leaves room for", "LimitNOFILE");
        }
    }

    @Test
    void aClientInARefusalLoopCostsFewLinesAndErasesNoEvent() {
        try (Relay relay = LAB.relay(SOURCE).start()) {
            for (int i = 0; i < 250; i++) {
                assertThat(DumpClient.fetch(relay.port(), Dump.from(Position.startOf("binlog.999999x")))
                                .errorCode())
                        .isEqualTo(1236);
            }

            assertThat(relay.http("/status.json").body()).contains("Streaming from", "Listening on");
            relay.stop();
            assertThat(relay.log().lines().filter(line -> line.contains("Refused ")))
                    .hasSizeLessThan(10)
                    .anyMatch(line -> line.contains("like it in the last minute"));
        }
    }

    /** A TLS connection is not closed at once: it first tries to send its close_notify. */
    @Test
    @Order(Integer.MAX_VALUE) // Last, so that no other test has to relay its large row.
    void aStalledTlsClientIsLoggedOnce() {
        try (Relay relay = LAB.relay(SOURCE).set("listen.write_timeout", "1s").start()) {
            FaultProxy link = LAB.proxy(relay).allowTls();
            REPLICA.followByGtid(link.port(), "SOURCE_SSL=1");
            assertReplicaGetsANewRow();

            link.stall();
            // More than the sockets hold.
            SOURCE.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 16000000) AS filler");

            relay.awaitLog("took no bytes");
            LAB.await("the dump to be gone", () -> counter(relay, "active_dumps") == 0);
            link.cut();
            relay.stop();
            assertThat(relay.log()).containsOnlyOnce("took no bytes");
        }
    }

    /** {@link Replica#awaitEqual} would mind the replica's own GTIDs. */
    private static void assertReplicaGetsANewRow() {
        RowWriter.write(SOURCE, 1);
        String last = SOURCE.gtidExecuted();
        LAB.await(
                "the replica to have all",
                () -> "1".equals(REPLICA.sql().value("SELECT GTID_SUBSET('" + last + "', @@GLOBAL.gtid_executed)")));
        assertThat(REPLICA.tables()).isEqualTo(SOURCE.tables());
    }

    private static void fillUntil1040(IntConsumer add) {
        for (int i = 0; i < 1000; i++) {
            try {
                add.accept(i);
            } catch (ServerException refusal) {
                assertThat(refusal.code()).isEqualTo(1040);
                return;
            }
        }
        throw new AssertionError("no client was turned away");
    }

    private void stream(Relay relay, String has) {
        DumpClient client = LAB.own(DumpClient.connect(relay.port()));
        client.dump(Dump.excluding(has).blocking()).readUntil(event -> event.is(EventType.PREVIOUS_GTIDS));
        clients.add(client);
    }

    private static String gtids(int family) {
        return IntStream.range(0, UUIDS)
                .mapToObj(i -> new UUID(family, i) + ":1")
                .collect(Collectors.joining(","));
    }
}
