package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Cluster.assertServesEachOnce;
import static io.binlogrelay.it.failover.Cluster.demote;
import static io.binlogrelay.it.failover.Cluster.generations;
import static io.binlogrelay.it.failover.Cluster.gtids;
import static io.binlogrelay.it.failover.Cluster.promote;
import static io.binlogrelay.it.failover.Cluster.servedName;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Relays that pull from relays, and relays side by side behind HAProxy. */
class TreeIT {
    @RegisterExtension
    static final Cluster CLUSTER = new Cluster(new Lab());

    private final Replica a = CLUSTER.a;
    private final Replica b = CLUSTER.b;

    @Test
    void everyLevelHasTheSameNamesAndBytesAcrossFailovers() {
        Relay top = CLUSTER.relay(a.port()).start();
        Relay middle = CLUSTER.relay(top.port()).start();
        Relay leaf = CLUSTER.relay(middle.port()).start();
        CLUSTER.follow(leaf.port());
        a.rotate();
        RowWriter.write(a, 3);
        CLUSTER.awaitReplicas(a);
        assertThat(leaf.sql().value("SELECT @@binlog_relay_chain"))
                .isEqualTo(String.join(",", leaf.uuid(), middle.uuid(), top.uuid()));

        promote(b, a);
        demote(a, b);
        top.repoint(b.port());
        RowWriter.write(b, 3);
        b.rotate();
        RowWriter.write(b, 3);
        CLUSTER.awaitReplicas(b);

        // The leaf misses the end of one generation and the start of the next.
        leaf.exec("STOP REPLICA");
        RowWriter.write(b, 3);
        top.awaitCaughtUp(b);
        promote(a, b);
        top.repoint(a.port());
        RowWriter.write(a, 3);
        middle.awaitCaughtUp(a);
        leaf.exec("START REPLICA");
        CLUSTER.awaitReplicas(a);

        Relay newcomer = CLUSTER.relay(leaf.port()).start();
        assertServesEachOnce(newcomer, a);
        assertThat(generations(top)).containsExactly("1", "2", "3");
        Stream.of(middle, leaf, newcomer).forEach(relay -> assertSameStore(relay, top));
    }

    @Test
    @Tag("soak")
    void aChildFollowsAForcedGenerationOfTheSameServer() {
        Relay top = CLUSTER.relay(a.port())
                .set("source.heartbeat_period", "100ms")
                .set("source.read_timeout", "750ms")
                .start();
        Relay child = CLUSTER.relay(top.port()).set("source.semi_sync", true).start();
        child.awaitCaughtUp(a);
        child.awaitSyncer("streaming", "the source is a relay, which takes no acknowledgements");
        DumpClient byGtid = CLUSTER.untilTheTestEnds(DumpClient.connect(child.port()))
                .dump(Dump.excluding("").blocking());
        byGtid.readUntil(event -> event.is(EventType.XID));
        b.stopReplica();
        a.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(a, 1);
        top.awaitSyncer("halted");
        top.exec("START REPLICA NEW GENERATION");
        child.awaitCaughtUp(a);
        assertSameStore(child, top);
        assertThat(byGtid.drain().errorMessage()).contains("The history ends");
        assertThat(DumpClient.fetch(child.port(), Dump.from(Position.FIRST)).errorMessage())
                .contains("The history ends");
        assertThat(gtids(child.port(), Dump.excluding(""))).containsExactly(a.uuid() + ":1");
    }

    @Test
    @Tag("soak")
    void aNewChildMirrorsAFailoverThatAForcedGenerationFollowed() {
        Relay top = CLUSTER.relay(a.port()).start();
        top.awaitCaughtUp(a);
        promote(b, a);
        top.repoint(b.port());
        RowWriter.write(b, 2);
        top.awaitCaughtUp(b);
        top.exec("STOP REPLICA");
        b.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(b, 1);
        top.exec("START REPLICA NEW GENERATION");
        top.awaitCaughtUp(b);

        Relay child = CLUSTER.relay(top.port()).start();
        CLUSTER.lab.await("the child to reach the top", () -> child.position().equals(top.position()));
        assertSameStore(child, top);
    }

    @Test
    @Tag("soak")
    void aChildDoesNotGoBackWithAParentThatMissedTheReturnToTheFirstSource() {
        Relay top = CLUSTER.relay(a.port()).start();
        Relay parent = CLUSTER.relay(top.port()).launch();
        Relay child = CLUSTER.relay(top.port()).start();
        top.awaitCaughtUp(a);
        promote(b, a);
        top.repoint(b.port());
        RowWriter.write(b, 1);
        parent.awaitReady().awaitCaughtUp(b);
        parent.exec("STOP REPLICA");
        demote(a, b);
        promote(a, b);
        top.repoint(a.port());
        Position end =
                new Position(servedName(3, a, "binlog.000001"), a.position().offset());
        CLUSTER.lab.await("the child to reach " + end, () -> child.position().equals(end));

        child.repoint(parent.port());
        child.awaitSyncer("backoff", parent.address() + " has not reached");
        parent.exec("START REPLICA");
        RowWriter.write(a, 1);
        child.awaitCaughtUp(a);
        assertSameStore(child, top);
    }

    @Test
    void aLoopIsRefusedAndTheTwoCanSwapPlaces() {
        Relay first = CLUSTER.relay(a.port()).start();
        Relay second = CLUSTER.relay(first.port()).start();
        second.awaitSyncer("streaming");
        first.repoint(second.port());
        first.awaitSyncer("backoff", "that is a loop");
        second.repoint(second.port());
        second.awaitSyncer("backoff", "that is a loop");

        second.repoint(a.port());
        RowWriter.write(a, 3);
        assertServesEachOnce(first, a);
        assertThat(generations(first)).containsExactly("1");
    }

    @Test
    @Tag("soak")
    void aChildPassesOverAParentThatIsBehindIt() {
        Relay behind = CLUSTER.relay(a.port()).launch();
        Relay ahead = CLUSTER.relay(a.port()).start();
        behind.awaitCaughtUp(a);
        behind.exec("STOP REPLICA");
        Relay child = CLUSTER.relay(ahead.port()).start();
        RowWriter.write(a, 3);
        child.awaitCaughtUp(a);

        child.set("source.addresses", List.of(behind.address(), ahead.address()))
                .restart();
        RowWriter.write(a, 3);
        child.awaitCaughtUp(a);

        ahead.kill();
        child.awaitSyncer("backoff", behind.address() + " has not reached");
        behind.exec("START REPLICA");
        RowWriter.write(a, 3);
        assertServesEachOnce(child, a);
    }

    @Test
    void behindHaproxyEitherRelayMayDieOrLag() throws IOException {
        FaultProxy secondsLink = CLUSTER.proxy(a);
        secondsLink.refuse();
        Relay second = CLUSTER.relay(secondsLink.port()).launch();
        Relay first = CLUSTER.relay(a.port()).start();
        second.awaitListening();
        int port = startHaproxy(first, second);
        awaitHaproxy("relay2 is DOWN, reason: Layer7 wrong status, code: 503");
        CLUSTER.follow(port);

        try (RowWriter load = RowWriter.start(a)) {
            awaitDumps(first, 2);
            secondsLink.resume();
            awaitHaproxy("relay2 is UP");
            secondsLink.stall();
            load.awaitCommits(20);
            Position ahead = a.position();
            CLUSTER.lab.await(
                    "the replicas to pass the lagging relay",
                    () -> Stream.of(CLUSTER.byGtid, CLUSTER.byPosition)
                            .allMatch(replica -> replica.status().read().offset() >= ahead.offset()));
            first.kill();
            CLUSTER.lab.await("both replicas to wait", () -> second.globalStatus("Relay_parked_dumps") >= 2);
            secondsLink.resume();
            a.rotate();
            first.start();
            load.awaitCommits(20);
            awaitDumps(second, 2);
            second.kill();
            awaitDumps(first, 2);
            load.awaitCommits(20);
        }
        CLUSTER.awaitReplicas(a);
        CLUSTER.lab.await(
                "the source's position",
                () -> CLUSTER.byPosition.status().applied().equals(a.position()));
    }

    /** Runs the shipped config with other ports, and returns the one for clients. */
    private static int startHaproxy(Relay first, Relay second) throws IOException {
        int port = Ports.claim();
        Map<String, Integer> ports = Map.of(
                "3317",
                port,
                "3307",
                first.port(),
                "9307",
                first.httpPort(),
                "3308",
                second.port(),
                "9308",
                second.httpPort());
        String config = Pattern.compile("(?<=:|port )\\d+")
                .matcher(Files.readString(Folders.project().resolve("conf/haproxy.cfg")))
                .replaceAll(found -> requireNonNull(ports.get(found.group()), "an unknown port")
                        .toString());
        Path file = Files.writeString(CLUSTER.lab.folder("haproxy").resolve("haproxy.cfg"), config);
        Path program = Program.find("haproxy").orElse(Path.of("/usr/sbin/haproxy"));
        Process haproxy = CLUSTER.lab.spawn("haproxy", List.of(program.toString(), "-f", file.toString()));
        CLUSTER.untilTheTestEnds(haproxy::destroy);
        return port;
    }

    private static void awaitHaproxy(String text) {
        Path log = CLUSTER.lab.logFile("haproxy");
        CLUSTER.lab.await("HAProxy to log " + text, () -> Program.text(log).contains(text));
    }

    private static void awaitDumps(Relay relay, int count) {
        CLUSTER.lab.await(count + " dumps on " + relay.name(), () -> relay.globalStatus("Relay_active_dumps") == count);
    }

    private static void assertSameStore(Relay relay, Relay top) {
        assertThat(relay.sql().rows("SHOW BINARY LOGS")).isEqualTo(top.sql().rows("SHOW BINARY LOGS"));
        for (String name : top.binlogNames()) {
            int generation = name.startsWith("zz-") ? Integer.parseInt(name.substring(3, 7)) : 1;
            String file = name.substring(name.indexOf("binlog."));
            assertThat(relay.binlog(generation, file)).hasSameBinaryContentAs(top.binlog(generation, file));
        }
    }
}
