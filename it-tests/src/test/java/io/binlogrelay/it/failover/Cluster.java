package io.binlogrelay.it.failover;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Four servers that a class's tests share: the primary {@code a}, its read-only standby {@code b}, and two replicas for
 * the relay. Each test finds them empty. The servers may lose their network here; those that die have labs of their own.
 */
final class Cluster implements BeforeEachCallback, AfterEachCallback, AfterAllCallback {
    final Lab lab;
    final Replica a;
    final Replica b;
    final Replica byGtid;
    final Replica byPosition;

    private final Deque<AutoCloseable> ofThisTest = new ArrayDeque<>();

    /** @param options for {@code a} and {@code b} */
    Cluster(Lab lab, String... options) {
        this.lab = lab;
        a = lab.replica(options);
        b = lab.replica(options);
        byGtid = lab.replica();
        byPosition = lab.replica("--replica-parallel-workers=4");
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        List<Replica> all = List.of(a, b, byGtid, byPosition);
        all.forEach(Replica::stopReplica);
        all.forEach(Replica::reset);
        a.exec("SET GLOBAL read_only = OFF");
        RowWriter.write(a, 3);
        demote(b, a);
    }

    @Override
    public void afterEach(ExtensionContext context) throws Exception {
        while (!ofThisTest.isEmpty()) {
            ofThisTest.pop().close();
        }
    }

    @Override
    public void afterAll(ExtensionContext context) {
        lab.close();
    }

    /** Not yet started. */
    Relay relay(int... sourcePorts) {
        return untilTheTestEnds(eager(lab.relay(sourcePorts)));
    }

    FaultProxy proxy(Server target) {
        return untilTheTestEnds(lab.proxy(target));
    }

    <T extends AutoCloseable> T untilTheTestEnds(T resource) {
        ofThisTest.push(resource);
        return resource;
    }

    void follow(int port) {
        byGtid.followByGtid(port);
        byPosition.followByPosition(port, Position.FIRST);
    }

    void awaitReplicas(Mysql source) {
        byGtid.awaitEqual(source);
        byPosition.awaitEqual(source);
    }

    static Relay eager(Relay relay) {
        return relay.set("source.max_backoff", "200ms");
    }

    static void demote(Replica server, Mysql primary) {
        server.exec("SET GLOBAL read_only = ON");
        server.followByGtid(primary.port());
    }

    static void promote(Replica standby, Mysql primary) {
        standby.awaitEqual(primary);
        standby.stopReplica();
        standby.exec("SET GLOBAL read_only = OFF");
    }

    static void lose(FaultProxy link) {
        link.refuse();
        link.cut();
    }

    /** The connections that the source has of relays and that carry no dump. */
    static void awaitIdleConnections(Mysql source, int count) {
        String idle =
                "SELECT COUNT(*) FROM information_schema.processlist WHERE command = 'Sleep' AND time > 0 AND user = '%s'"
                        .formatted(Login.SYNCER.user());
        source.lab().await(count + " idle connections", () -> source.sql().number(idle) >= count);
    }

    static List<String> generations(Relay relay) {
        return relay.sql().column("SHOW RELAY GENERATIONS");
    }

    static String servedName(int generation, Mysql origin, String file) {
        return "zz-%04d-%.8s-%s".formatted(generation, origin.uuid(), file);
    }

    static List<String> gtids(List<Event> events) {
        return Transaction.split(events).stream().map(Transaction::gtid).toList();
    }

    /** The GTIDs of a dump that must end well, in its order. */
    static List<String> gtids(int port, Dump request) {
        DumpResult result = DumpClient.fetch(port, request);
        assertThat(result.errorMessage()).isEmpty();
        assertThat(result.closed()).as("closed early").isFalse();
        return gtids(result.events());
    }

    /**
     * A replica drops a transaction that it has already, so equal tables do not show that none came twice. These
     * dumps do.
     */
    static void assertServesEachOnce(Relay relay, Mysql source) {
        relay.awaitCaughtUp(source);
        List<String> all = gtids(source.port(), Dump.excluding(""));
        assertThat(all).isNotEmpty();
        assertThat(gtids(relay.port(), Dump.excluding(""))).isEqualTo(all);
        assertThat(gtids(relay.port(), Dump.from(Position.FIRST))).isEqualTo(all);
    }
}
