package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Alarms.SOURCE_IS_BEHIND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.faults.Tamper;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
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
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The relay must notice that its source has been replaced. {@code GroupReplicationIT} has a real group. */
class LeftBehindIT {
    @AutoClose
    final Lab lab = new Lab();

    private final Mysql old = lab.source();
    private final Replica promoted = lab.replica();

    @Test
    @Tag("soak")
    void aRepairThatFailsAndThenHangsDoesNotHideAFailover() throws IOException {
        RowWriter.write(old, 3);
        Position victim = old.position().plus(-40);
        old.rotate();
        Cluster.demote(promoted, old);
        FaultProxy link = lab.proxy(old);
        Relay relay = Cluster.eager(lab.relay(link.port(), promoted.port())).set("source.read_timeout", "1h");
        relay.start().awaitCaughtUp(old);
        relay.stop();
        Tamper.flipByte(relay.binlog(victim.file()), victim.offset());
        relay.start().awaitSyncer("streaming");
        Trigger failed = link.cut(At.before(event -> event.is(EventType.QUERY)));
        Trigger hanging = link.stall(At.before(event -> event.is(EventType.XID)));
        lab.own(DumpClient.connect(relay.port()).dump(Dump.from(Position.FIRST)));
        failed.await();
        hanging.await();

        old.exec("SET GLOBAL read_only = ON");
        Cluster.promote(promoted, old);
        RowWriter.write(promoted, 1);

        relay.awaitCaughtUp(promoted);
        assertThat(relay.globalStatus("Relay_repairs")).isZero();
    }

    @Test
    @Tag("soak")
    void passThroughLeavesAnAddressThatNowLeadsToAServerWhichIsNotChosen() {
        old.exec("CREATE DATABASE shop");
        promoted.exec("CREATE DATABASE elsewhere", "SET GLOBAL read_only = ON");
        FaultProxy link = lab.proxy(old);
        Relay relay = Cluster.eager(lab.relay(link.port(), Ports.claim()))
                .account(Login.ADMIN, Map.of("admin", true, "pass_through", true))
                .start();

        link.retarget(promoted.port());
        link.cut();
        relay.awaitSyncer("backoff", "read-only");
        assertThatThrownBy(() -> relay.sql().column("SHOW DATABASES")).hasMessageContaining("1429");

        link.retarget(old.port());
        relay.awaitSyncer("streaming");
        assertThat(relay.sql().column("SHOW DATABASES")).contains("shop");
    }

    @Test
    void aSourceThatStaysWritableIsReportedUntilItIsMadeReadOnly() {
        RowWriter.write(old, 3);
        Cluster.demote(promoted, old);
        Relay relay = Cluster.eager(lab.relay(old.port(), promoted.port())).start();
        relay.awaitCaughtUp(old);

        Cluster.promote(promoted, old);
        RowWriter.write(promoted, 20);

        Alarms.awaitRaised(relay, SOURCE_IS_BEHIND);
        ReplicaStatus status =
                relay.awaitSyncer("streaming", promoted.address() + " has 2", "transactions that it lacks");
        assertThat(status.get("Seconds_Behind_Source")).isEqualTo("NULL");

        old.exec("SET GLOBAL read_only = ON");
        relay.awaitCaughtUp(promoted);
        Alarms.awaitCleared(relay, SOURCE_IS_BEHIND);
    }
}
