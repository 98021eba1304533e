package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Cluster.assertServesEachOnce;
import static io.binlogrelay.it.failover.Cluster.demote;
import static io.binlogrelay.it.failover.Cluster.generations;
import static io.binlogrelay.it.failover.Cluster.gtids;
import static io.binlogrelay.it.failover.Cluster.lose;
import static io.binlogrelay.it.failover.Cluster.promote;
import static io.binlogrelay.it.failover.Cluster.servedName;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Nobody touches the replicas, whatever happens to them or to the relay during the switch. */
class SwitchIT {
    @RegisterExtension
    static final Cluster CLUSTER = new Cluster(new Lab());

    /** A Rotate, the file's head, a heartbeat, and into the first transaction. */
    private static final int PACKETS_OF_THE_SWITCH = 9;

    private final Replica a = CLUSTER.a;
    private final Replica b = CLUSTER.b;

    @Test
    void connectedClientsGetEachTransactionOnceUnderLoadAndKeepTheirConnections() {
        FaultProxy toA = CLUSTER.proxy(a);
        Relay relay = CLUSTER.relay(toA.port(), b.port()).start();
        FaultProxy toRelay = CLUSTER.proxy(relay);
        CLUSTER.follow(toRelay.port());
        List<DumpClient> clients = Stream.of(Dump.excluding(""), Dump.from(Position.FIRST))
                .map(dump -> CLUSTER.untilTheTestEnds(DumpClient.connect(relay.port()))
                        .dump(dump.blocking()))
                .toList();
        try (RowWriter load = RowWriter.start(a)) {
            load.awaitCommits(20);
            lose(toA);
            // These reach the relay only through the standby.
            load.awaitCommits(20);
        }
        promote(b, a);
        RowWriter.write(b, 5);
        String rotated = b.rotate();
        RowWriter.write(b, 5);

        CLUSTER.awaitReplicas(b);
        assertThat(toRelay.dumps()).hasSize(2);
        Position end = new Position(servedName(2, b, rotated), b.position().offset());
        CLUSTER.lab.await(
                "the applied position",
                () -> CLUSTER.byPosition.status().applied().equals(end));
        List<String> all = gtids(b.port(), Dump.excluding(""));
        for (DumpClient client : clients) {
            assertThat(gtids(client.readUntil(
                            event -> event.is(EventType.XID) && event.end().equals(end))))
                    .isEqualTo(all);
        }
        assertThat(relay.binlog(2, "binlog.000001")).hasSameBinaryContentAs(b.binlog("binlog.000001"));
    }

    @Test
    void offlineReplicasReturnWithTheOldSourcesCoordinates() {
        Relay relay = CLUSTER.relay(a.port()).start();
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(a);
        CLUSTER.byGtid.stopReplica();
        CLUSTER.byPosition.stopReplica();
        RowWriter.write(a, 3);
        relay.awaitCaughtUp(a);
        Position oldEnd = relay.position();
        promote(b, a);
        relay.repoint(b.port());
        RowWriter.write(b, 2);
        relay.awaitCaughtUp(b);
        assertThat(b.position().file()).as("the names collide").isEqualTo(oldEnd.file());

        CLUSTER.byGtid.startReplica();
        CLUSTER.byPosition.startReplica();
        CLUSTER.awaitReplicas(b);
        assertThat(gtids(relay.port(), Dump.from(oldEnd))).containsExactly(b.uuid() + ":1", b.uuid() + ":2");

        Position copiedFromB =
                BinlogFile.transactions(b.binlog(oldEnd.file())).get(9).start();
        Position qualified = new Position(servedName(2, b, oldEnd.file()), copiedFromB.offset());
        assertThat(DumpClient.fetch(relay.port(), Dump.from(copiedFromB)).errorMessage())
                .contains("1236", qualified.toString());
        assertThat(gtids(relay.port(), Dump.from(qualified))).containsExactly(b.uuid() + ":2");
    }

    /** Generation 3 holds the first source's file again, with the same transaction starts. */
    @Test
    void anOfflineReplicaReturnsAfterTheFirstSourceHasTakenOverAgain() {
        Relay relay = CLUSTER.relay(a.port()).start();
        CLUSTER.byPosition.followByPosition(relay.port(), Position.FIRST).awaitEqual(a);
        CLUSTER.byPosition.stopReplica();
        Position oldEnd = relay.position();

        promote(b, a);
        relay.repoint(b.port());
        RowWriter.write(b, 1);
        relay.awaitCaughtUp(b);
        demote(a, b);
        promote(a, b);
        Position onlyInThird = a.position();
        relay.repoint(a.port());
        RowWriter.write(a, 1);
        relay.awaitCaughtUp(a);

        assertThat(gtids(relay.port(), Dump.from(oldEnd))).containsExactly(b.uuid() + ":1", a.uuid() + ":6");
        assertThat(DumpClient.fetch(relay.port(), Dump.from(onlyInThird)).errorMessage())
                .contains("1236", servedName(3, a, onlyInThird.file()));
        CLUSTER.byPosition.startReplica();
        CLUSTER.byPosition.awaitEqual(a);
    }

    @Test
    void aClientFromARelayThatHasSwitchedWaitsForThisOneToSwitch() {
        Relay relay = CLUSTER.relay(a.port()).start();
        relay.awaitCaughtUp(a);
        promote(b, a);
        Position asked =
                new Position(servedName(2, b, "binlog.000001"), b.position().offset());
        RowWriter.write(b, 1);
        Replica early = CLUSTER.byPosition;
        early.followByGtid(a.port()).awaitEqual(a);
        early.stopReplica();
        early.followByPosition(relay.port(), asked);
        CLUSTER.lab.await("the replica to wait", () -> relay.globalStatus("Relay_parked_dumps") == 1);

        // The probe reports the old source's end. A request that is judged against it is refused at the next tick.
        relay.exec("STOP REPLICA", "START REPLICA");
        relay.awaitSyncer("streaming");
        DumpClient later = CLUSTER.untilTheTestEnds(DumpClient.connect(relay.port()))
                .heartbeat(Duration.ofMillis(500))
                .dump(Dump.from(asked).blocking());
        later.readUntil(event -> event.is(EventType.HEARTBEAT));
        relay.repoint(b.port());

        assertThat(gtids(later.readUntil(event -> event.is(EventType.XID)))).containsExactly(b.uuid() + ":1");
        early.awaitEqual(b);
    }

    @Test
    void aParallelReplicaRestartsJustAfterASwitchToNamesThatSortLower() {
        IntStream.range(0, 7).forEach(each -> a.rotate());
        RowWriter.write(a, 3);
        Relay relay = CLUSTER.relay(a.port()).start();
        Replica parallel = CLUSTER.byPosition.followByPosition(relay.port(), Position.FIRST);
        parallel.awaitEqual(a);
        promote(b, a);
        assertThat(b.position().file()).isLessThan(a.position().file());
        relay.repoint(b.port());
        CLUSTER.lab.await("the switch", () -> parallel.status().read().file().startsWith("zz-0002"));

        parallel.stopReplica();
        parallel.startReplica();
        RowWriter.write(b, 1);
        parallel.awaitEqual(b);
        parallel.restart();
        RowWriter.write(b, 3);
        parallel.awaitEqual(b);
    }

    /** The two servers take turns, so this is also A, B, A and on, to ten generations. */
    @Test
    void aCutAfterEachPacketOfTheSwitchLosesNothingAndNewReplicasCrossEveryGeneration() {
        Relay relay = CLUSTER.relay(a.port()).start();
        List<FaultProxy> links = List.of(CLUSTER.proxy(relay), CLUSTER.proxy(relay));
        CLUSTER.byGtid.followByGtid(links.get(0).port());
        CLUSTER.byPosition.followByPosition(links.get(1).port(), Position.FIRST);
        CLUSTER.awaitReplicas(a);
        Replica primary = a;
        for (int packet = 1; packet <= PACKETS_OF_THE_SWITCH; packet++) {
            Replica next = primary.equals(a) ? b : a;
            promote(next, primary);
            List<Trigger> cuts = new ArrayList<>();
            for (FaultProxy link : links) {
                cuts.add(link.cut(afterPacketOfSwitch(packet + 1, packet)));
            }
            RowWriter.write(next, 2);
            relay.repoint(next.port());
            cuts.forEach(Trigger::await);
            // Any earlier, and the new transactions could reach the relay through the old source.
            demote(primary, next);
            primary = next;
            CLUSTER.awaitReplicas(primary);
        }
        assertThat(generations(relay)).hasSize(PACKETS_OF_THE_SWITCH + 1);
        assertServesEachOnce(relay, primary);

        CLUSTER.byGtid.reset();
        CLUSTER.byPosition.reset();
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(primary);
    }

    @Test
    void theRelayIsKilledAtEachStageOfTheSwitch() {
        Relay relay = CLUSTER.relay(a.port()).start();
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(a);
        promote(b, a);
        RowWriter.write(b, 3);
        FaultProxy toB = CLUSTER.proxy(b);
        Position oldEnd = relay.position();
        String firstOwn = b.uuid() + ":1";

        Trigger beforeTheFile = toB.stall(At.before(event -> event.is(EventType.PREVIOUS_GTIDS)));
        relay.repoint(toB.port());
        beforeTheFile.await();
        assertThat(relay.position()).isEqualTo(oldEnd);
        relay.kill();

        for (String gtid : List.of(a.uuid() + ":4", firstOwn)) {
            Transaction torn = BinlogFile.transactions(b.binlog("binlog.000001")).stream()
                    .filter(transaction -> transaction.gtid().equals(gtid))
                    .findFirst()
                    .orElseThrow();
            // The one-shot dump that locates the file passes here as well, and must get by.
            toB.stall(At.before(event -> event.is(EventType.XID)
                    && event.logPos() == torn.end().offset()
                    && !toB.dumps().get(toB.dumps().size() - 1).byGtid()));
            relay.start();
            Position stored =
                    new Position(servedName(2, b, "binlog.000001"), torn.start().offset());
            CLUSTER.lab.await(
                    "the store to end at " + stored, () -> relay.position().equals(stored));
            assertThat(gtids(relay.port(), Dump.excluding(""))).isEqualTo(gtids(a.port(), Dump.excluding("")));
            relay.kill();
        }
        relay.start();
        CLUSTER.awaitReplicas(b);
        assertThat(generations(relay)).containsExactly("1", "2");
        assertServesEachOnce(relay, b);
        relay.stop();
        relay.cli("verify", relay.dataDir().toString()).orFail();
    }

    @Test
    @Tag("soak")
    void retentionCrossesGenerations() {
        String base = a.gtidExecuted();
        Relay relay = CLUSTER.relay(a.port()).start();
        CLUSTER.follow(relay.port());
        b.awaitEqual(a);
        b.rotate();
        RowWriter.write(a, 3);
        CLUSTER.awaitReplicas(a);
        CLUSTER.byGtid.stopReplica();
        CLUSTER.byPosition.stopReplica();
        promote(b, a);
        relay.repoint(b.port());
        RowWriter.write(b, 3);
        relay.awaitCaughtUp(b);

        String only = servedName(2, b, "binlog.000002");
        relay.set("retention.max_size", relay.position().offset() + 1 + "B").reload();
        CLUSTER.lab.await("generation 1 to go", () -> relay.binlogNames().equals(List.of(only)));
        relay.restart();
        assertThat(relay.dataDir().resolve("0001")).doesNotExist();
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(base);
        assertThat(DumpClient.fetch(relay.port(), Dump.excluding("")).errorMessage())
                .contains("purged", base);
        assertThat(DumpClient.fetch(relay.port(), Dump.from(Position.FIRST)).errorMessage())
                .contains("1236", only);
        assertThat(gtids(relay.port(), Dump.excluding(base))).isEqualTo(gtids(b.port(), Dump.excluding(base)));

        // They had read all of the generation that is gone.
        CLUSTER.byGtid.startReplica();
        CLUSTER.byPosition.startReplica();
        CLUSTER.awaitReplicas(b);
    }

    @Test
    void theStandbyMayHaveOtherNamesNoChecksumsAndNoLogOfWhatItReplicated() {
        Replica silent = CLUSTER.untilTheTestEnds(
                CLUSTER.lab.replica("--log-replica-updates=OFF", "--binlog-checksum=NONE", "--log-bin=a-bin"));
        Relay relay = CLUSTER.relay(a.port()).start();
        silent.followByGtid(a.port());
        promote(silent, a);
        relay.awaitCaughtUp(a);
        relay.repoint(silent.port());
        RowWriter.write(silent, 2);
        silent.rotate();
        RowWriter.write(silent, 2);
        relay.awaitCaughtUp(silent);
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(silent);
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_purged")).isEmpty();
    }

    @Test
    void theOldSourceIsLostBetweenTwoFiles() {
        FaultProxy toA = CLUSTER.proxy(a);
        Relay relay = CLUSTER.relay(toA.port()).start();
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(a);
        toA.refuse();
        toA.cut(At.after(event -> event.is(EventType.ROTATE) && !event.isFakeRotate()));
        Position neverStored = Position.startOf(a.rotate());
        CLUSTER.lab.await(
                "the Rotate to arrive", () -> CLUSTER.byPosition.status().read().equals(neverStored));
        CLUSTER.byPosition.stopReplica();
        RowWriter.write(a, 2);
        promote(b, a);
        b.rotate();
        RowWriter.write(b, 2);
        relay.repoint(b.port());
        assertServesEachOnce(relay, b);
        CLUSTER.byPosition.startReplica();
        CLUSTER.awaitReplicas(b);
    }

    @Test
    void aWriteOnTheStandbyAmongTheOldSourcesIsNotLost() {
        Relay relay = CLUSTER.relay(a.port()).start();
        CLUSTER.follow(relay.port());
        b.awaitEqual(a);
        RowWriter.write(b, 1);
        RowWriter.write(a, 1);
        relay.awaitCaughtUp(a);
        Position oldEnd = relay.position();
        CLUSTER.lab.await("the standby", () -> b.gtidExecuted().contains(a.gtidExecuted()));
        relay.repoint(b.port());
        CLUSTER.awaitReplicas(b);
        relay.awaitCaughtUp(b);
        assertThat(gtids(relay.port(), Dump.excluding("")))
                .containsExactlyInAnyOrderElementsOf(gtids(b.port(), Dump.excluding("")));
        assertThat(gtids(relay.port(), Dump.from(oldEnd))).containsExactly(b.uuid() + ":1", a.uuid() + ":6");
    }

    @Test
    void anUpgradeFromAnOldVersionWhoseNamesSortAboveThePrefix() {
        Mysql old = CLUSTER.untilTheTestEnds(CLUSTER.lab.source(MysqlVersion.V5_7, "--log-bin=zzz"));
        RowWriter.write(old, 3);
        b.reset();
        demote(b, old);
        Relay relay = CLUSTER.relay(old.port(), b.port()).start();
        CLUSTER.byGtid.followByGtid(relay.port());
        CLUSTER.byPosition.followByPosition(relay.port(), Position.startOf("zzz.000001"));
        CLUSTER.awaitReplicas(old);
        promote(b, old);
        old.kill();
        RowWriter.write(b, 3);
        CLUSTER.awaitReplicas(b);
        relay.awaitLog("sort below zzz.000001");
        assertThat(relay.sql().value("SELECT @@version")).startsWith("8.4");
    }

    /** Counts from the Rotate that first names the generation. */
    private static At afterPacketOfSwitch(int generation, int packet) {
        AtomicInteger seen = new AtomicInteger();
        return At.after(event -> {
            boolean switching = seen.get() > 0
                    || (event.isFakeRotate() && event.target().file().startsWith("zz-%04d".formatted(generation)));
            return switching && seen.incrementAndGet() == packet;
        });
    }
}
