package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Cluster.assertServesEachOnce;
import static io.binlogrelay.it.failover.Cluster.demote;
import static io.binlogrelay.it.failover.Cluster.generations;
import static io.binlogrelay.it.failover.Cluster.gtids;
import static io.binlogrelay.it.failover.Cluster.lose;
import static io.binlogrelay.it.failover.Cluster.promote;
import static io.binlogrelay.it.failover.Cluster.servedName;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** How the relay comes to a new source, and which ones it will not follow. */
class FollowIT {
    @RegisterExtension
    static final Cluster CLUSTER = new Cluster(new Lab());

    private final Replica a = CLUSTER.a;
    private final Replica b = CLUSTER.b;

    @Test
    void aCommandOutranksTheConfigFileUntilItIsReset() {
        Relay relay = CLUSTER.relay(a.port()).start();
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(a);
        promote(b, a);
        new FailoverRunbook(a, b, relay).run(FailoverRunbook.failOver("Follow a promoted standby"));
        RowWriter.write(b, 3);
        CLUSTER.awaitReplicas(b);

        relay.restart();
        RowWriter.write(b, 3);
        CLUSTER.awaitReplicas(b);
        relay.awaitLog("outranks the config file");

        demote(a, b);
        promote(a, b);
        relay.exec("RESET REPLICA ALL");
        RowWriter.write(a, 3);
        CLUSTER.awaitReplicas(a);
        assertThat(generations(relay)).containsExactly("1", "2", "3");
        assertServesEachOnce(relay, a);
    }

    @Test
    void followsAVirtualIp() {
        FaultProxy address = CLUSTER.proxy(a);
        Relay relay = CLUSTER.relay(address.port()).start();
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(a);
        promote(b, a);
        address.retarget(b.port());
        address.cut();
        RowWriter.write(b, 3);
        CLUSTER.awaitReplicas(b);
        assertServesEachOnce(relay, b);
    }

    @Test
    void followsAnAddressThatMovedWhileTheOldServerKeepsTheLinkOpen() {
        FaultProxy address = CLUSTER.proxy(a);
        Relay relay = CLUSTER.relay(address.port())
                .set("source.heartbeat_period", "100ms")
                .set("source.read_timeout", "750ms")
                .start();
        relay.awaitCaughtUp(a);
        promote(b, a);
        address.retarget(b.port());
        RowWriter.write(b, 3);
        assertServesEachOnce(relay, b);
    }

    /** Without GTIDs, nothing in the next file shows that its predecessor was another one. */
    @Test
    void haltsWhenTheSourceIsResetAndRotatesUnderTheOpenStream() {
        Mysql source = CLUSTER.untilTheTestEnds(CLUSTER.lab.source(Mysql.GTID_OFF));
        RowWriter.write(source, 5);
        Relay relay = CLUSTER.relay(source.port()).start();
        relay.awaitCaughtUp(source);
        source.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(source, 1);
        source.rotate();
        relay.awaitSyncer("halted", "reset");
        assertThat(relay.binlogNames()).containsExactly("binlog.000001");
    }

    @Test
    void resolvesTheNameAfreshOnEachAttempt() throws IOException {
        ServerSocket silent =
                CLUSTER.untilTheTestEnds(new ServerSocket(a.port(), 50, InetAddress.getByName("127.0.0.2")));
        silent.setSoTimeout((int) Lab.PATIENCE.toMillis());
        Path hosts = Files.writeString(CLUSTER.lab.folder("dns").resolve("hosts"), "127.0.0.2 primary.test\n");
        Relay relay = CLUSTER.relay()
                .set("source.addresses", List.of("primary.test:" + a.port()))
                .jvmFlags("-Djdk.net.hosts.file=" + hosts)
                .launch();
        Socket first = silent.accept();
        Files.writeString(hosts, "127.0.0.1 primary.test\n");
        first.close();
        relay.awaitReady().awaitSyncer("streaming");
        assertThat(relay.status().get("Syncer_Session_Id")).isEqualTo("2");
    }

    @Test
    void movesToTheOneWritableCandidateAndPromotesNothing() {
        Replica other = CLUSTER.byGtid;
        demote(other, a);
        FaultProxy toA = CLUSTER.proxy(a);
        FaultProxy toB = CLUSTER.proxy(b);
        Relay relay = CLUSTER.relay(toB.port(), toA.port(), other.port()).start();
        CLUSTER.byPosition.followByPosition(relay.port(), Position.FIRST).awaitEqual(a);
        assertThat(relay.status().get("Source_UUID")).isEqualTo(a.uuid());

        lose(toA);
        relay.awaitSyncer("backoff", "no candidate is writable", other.address() + ": read-only");
        relay.exec("STOP REPLICA");
        promote(b, a);
        promote(other, a);
        relay.exec("START REPLICA");
        relay.awaitSyncer("backoff", "more than one candidate is writable", other.address() + ": writable");
        assertThat(generations(relay)).containsExactly("1");

        other.exec("SET GLOBAL read_only = ON");
        RowWriter.write(b, 3);
        CLUSTER.byPosition.awaitEqual(b);
        assertThat(toB.queries()).isNotEmpty().allMatch(sql -> sql.matches("(SELECT |SHOW |SET @\\w|SET NAMES ).*"));

        // The old primary returns, still writable.
        toA.resume();
        relay.restart();
        RowWriter.write(b, 3);
        CLUSTER.byPosition.awaitEqual(b);
        assertThat(generations(relay)).containsExactly("1", "2");
    }

    @Test
    void leavesASourceThatWasDemotedUnderTheOpenStream() {
        Relay relay = CLUSTER.relay(a.port(), b.port()).start();
        CLUSTER.follow(relay.port());
        a.exec("SET GLOBAL read_only = ON");
        relay.awaitSyncer("streaming", a.address() + ", which is read-only");
        promote(b, a);
        RowWriter.write(b, 3);
        CLUSTER.awaitReplicas(b);
        assertServesEachOnce(relay, b);
    }

    @Test
    void saysWhyItStaysWithADemotedSource() {
        Relay relay = CLUSTER.relay(a.port(), b.port()).start();
        promote(b, a);
        RowWriter.write(a, 2);
        relay.awaitCaughtUp(a);
        a.exec("SET GLOBAL read_only = ON");

        String why = b.address() + " is writable, but lacks " + a.uuid() + ":6-7,";
        relay.awaitLog(why);
        b.followByGtid(relay.port()).awaitEqual(a);
        RowWriter.write(b, 1);
        assertServesEachOnce(relay, b);
        assertThat(relay.log()).containsOnlyOnce(why);
    }

    @Test
    void waitsWhileTheNewSourceLacksWhatTheRelayHas() {
        Relay relay = CLUSTER.relay(a.port()).start();
        promote(b, a);
        RowWriter.write(a, 2);
        relay.awaitCaughtUp(a);
        relay.repoint(b.port());
        relay.awaitSyncer("backoff", "lacks " + a.uuid() + ":6-7,");
        assertThat(generations(relay)).containsExactly("1");

        FailoverRunbook runbook = new FailoverRunbook(a, b, relay);
        runbook.run(FailoverRunbook.failOver("The new primary lacks transactions"));
        RowWriter.write(b, 3);
        relay.awaitCaughtUp(b);

        relay.source(b.port()).writeConfig();
        runbook.run(FailoverRunbook.failOver("Put the new primary into the config file"));
        assertThat(relay.dataDir().resolve("source-override")).doesNotExist();
        RowWriter.write(b, 3);
        assertServesEachOnce(relay, b);
    }

    @Test
    void refusesASourceThatPurgedWhatTheRelayLacksUntilAnAdminForcesIt() {
        Relay relay = CLUSTER.relay(a.port()).start();
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(a);
        assertThatThrownBy(() -> relay.exec("START REPLICA NEW GENERATION")).hasMessageContaining("Nothing to force");
        Position oldEnd = relay.position();
        promote(b, a);
        RowWriter.write(b, 2);
        String kept = b.rotate();
        b.exec("PURGE BINARY LOGS TO '" + kept + "'");
        String backup = b.gtidExecuted();
        RowWriter.write(b, 1);
        relay.repoint(b.port());
        relay.awaitSyncer("backoff", "has purged " + b.uuid() + ":1-2,", "START REPLICA NEW GENERATION");
        assertThat(generations(relay)).containsExactly("1");

        relay.exec("START REPLICA NEW GENERATION");
        assertThat(relay.sql().row("SHOW WARNINGS").get("Message"))
                .contains("Generation 2 has begun", "no client crosses by position");
        assertThat(CLUSTER.byPosition.awaitFailure().errors())
                .contains("The history ends with " + oldEnd.file(), servedName(2, b, kept));
        assertThat(CLUSTER.byGtid.awaitFailure().errors()).contains("purged", b.uuid() + ":1-2'");
        relay.awaitCaughtUp(b);
        assertThat(gtids(relay.port(), Dump.excluding(backup))).containsExactly(b.uuid() + ":3");
    }

    @Test
    void haltsWhereTheSourceWithholdsTransactionsWithoutGtidsAndDoesNotFailOverThem() {
        Mysql first = CLUSTER.untilTheTestEnds(CLUSTER.lab.source(Mysql.GTID_OFF));
        RowWriter.write(first, 3);
        first.exec("SET GLOBAL enforce_gtid_consistency = ON");
        first.setGtidMode("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON");
        Relay relay = CLUSTER.relay(first.port())
                .set("source.start_at", Position.FIRST.file())
                .start();
        relay.awaitSyncer("halted", "under another gtid_mode", "ON_PERMISSIVE");

        relay.repoint(b.port());
        relay.awaitSyncer("halted", "another server", "gtid_mode=ON");
        assertThat(generations(relay)).containsExactly("1");

        first.exec("SET GLOBAL gtid_mode = ON_PERMISSIVE");
        relay.repoint(first.port());
        relay.awaitCaughtUp(first);
        assertThat(gtids(relay.port(), Dump.from(Position.FIRST))).hasSize(5);
    }

    @Test
    void haltsOnAnotherServerWithoutGtids() {
        Mysql first = CLUSTER.untilTheTestEnds(CLUSTER.lab.source(Mysql.GTID_OFF));
        RowWriter.write(first, 3);
        FaultProxy address = CLUSTER.proxy(first);
        Relay relay = CLUSTER.relay(address.port()).start();
        relay.awaitCaughtUp(first);
        address.retarget(b.port());
        address.cut();
        relay.awaitSyncer("halted", "another server", b.uuid(), first.uuid(), "gtid_mode=ON");
        assertThat(gtids(relay.port(), Dump.from(Position.FIRST))).hasSize(5);

        address.retarget(first.port());
        relay.exec("START REPLICA");
        RowWriter.write(first, 1);
        relay.awaitCaughtUp(first);
        assertThat(generations(relay)).containsExactly("1");
    }
}
