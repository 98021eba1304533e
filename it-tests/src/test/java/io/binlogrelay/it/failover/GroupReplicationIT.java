package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Alarms.SOURCE_IS_BEHIND;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Three real members in single-primary mode as the relay's candidates, and a replica of each kind behind the relay. */
@Tag("soak")
class GroupReplicationIT {
    private static final String START = "START GROUP_REPLICATION USER = '%s', PASSWORD = '%s'"
            .formatted(Login.ADMIN.user(), Login.ADMIN.password());

    @AutoClose
    final Lab lab = new Lab();

    private final Mysql a = member();
    private final Mysql b = member();
    private final Mysql c = member();
    private final Replica byGtid = lab.replica();
    private final Replica byPosition = lab.replica();
    private final Relay relay = Cluster.eager(lab.relay(a.port(), b.port(), c.port()));

    @BeforeEach
    void formTheGroup() {
        found(a);
        join(b, a);
        join(c, a);
        a.exec("CREATE DATABASE shop", "CREATE TABLE shop.orders (id INT AUTO_INCREMENT PRIMARY KEY)");
        write(a, 5);
        relay.start();
        byGtid.followByGtid(relay.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);
        awaitReplicas(a);
    }

    @Test
    void followsAnElectionAndAKilledPrimary() {
        a.exec("SELECT group_replication_set_as_primary('" + b.uuid() + "')");
        awaitWritable(b);
        write(b, 5);
        awaitReplicas(b);

        c.exec("SET GLOBAL group_replication_member_weight = 90");
        write(b, 5);
        b.kill();
        lab.await("an election", () -> isWritable(a) || isWritable(c));
        Mysql elected = isWritable(c) ? c : a;
        write(elected, 5);

        awaitReplicas(elected);
        assertThat(Cluster.generations(relay)).hasSize(3);
        Cluster.assertServesEachOnce(relay, elected);
        assertThat(relay.log()).doesNotContain("may be missing transactions");
    }

    @Test
    void saysSoWhenThePrimaryHasLostItsQuorumAndTheOthersGoOn() {
        lab.await("b to have it all", () -> b.gtidExecuted().equals(a.gtidExecuted()));
        b.kill();
        c.kill();
        b.start();
        found(b);
        write(b, 20);

        assertThat(isWritable(a)).isTrue();
        Alarms.awaitRaised(relay, SOURCE_IS_BEHIND);
        ReplicaStatus status =
                relay.awaitSyncer("streaming", "from " + a.address(), b.address() + " has 20 ", "quorum");
        assertThat(status.get("Seconds_Behind_Source")).isEqualTo("NULL");

        a.kill();
        awaitReplicas(b);
        Alarms.awaitCleared(relay, SOURCE_IS_BEHIND);
    }

    /** The MYSQL stack has the members talk on their ordinary loopback ports. */
    private Mysql member() {
        return lab.source(
                Mysql.PERFORMANCE_SCHEMA,
                "--report-host=127.0.0.1",
                "--plugin-load-add=group_replication.so",
                "--group-replication-start-on-boot=OFF",
                "--group-replication-group-name=aaaaaaaa-bbbb-cccc-dddd-eeeeeeeeeeee",
                "--group-replication-communication-stack=MYSQL",
                "--group-replication-recovery-get-public-key=ON",
                "--group-replication-member-expel-timeout=0");
    }

    private void found(Mysql first) {
        first.exec("SET GLOBAL group_replication_bootstrap_group = ON");
        join(first, first);
        first.exec("SET GLOBAL group_replication_bootstrap_group = OFF");
        awaitWritable(first);
    }

    private void join(Mysql member, Mysql seed) {
        member.exec(
                "SET GLOBAL group_replication_local_address = '" + member.address() + "'",
                "SET GLOBAL group_replication_group_seeds = '" + seed.address() + "'",
                START);
        String state = "SELECT member_state FROM performance_schema.replication_group_members"
                + " WHERE member_id = @@server_uuid";
        lab.await(
                member.name() + " to be online",
                () -> member.sql().column(state).contains("ONLINE"));
    }

    /** A group takes writes only to tables with a primary key, which RowWriter's lacks. */
    private static void write(Mysql primary, int transactions) {
        for (int i = 0; i < transactions; i++) {
            primary.exec("INSERT INTO shop.orders VALUES ()");
        }
    }

    private void awaitWritable(Mysql member) {
        lab.await(member.name() + " to take writes", () -> isWritable(member));
    }

    private static boolean isWritable(Mysql member) {
        return member.sql().number("SELECT @@GLOBAL.read_only") == 0;
    }

    /** A secondary logs the same transactions, so equal replicas alone would not show that the relay has moved. */
    private void awaitReplicas(Mysql primary) {
        relay.awaitSyncer("streaming", "from " + primary.address());
        byGtid.awaitEqual(primary);
        byPosition.awaitEqual(primary);
    }
}
