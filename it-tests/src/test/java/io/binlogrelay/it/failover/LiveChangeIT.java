package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Cluster.assertServesEachOnce;
import static io.binlogrelay.it.failover.Cluster.generations;
import static io.binlogrelay.it.failover.Cluster.lose;
import static io.binlogrelay.it.failover.Cluster.promote;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * Reloads of [source], and planned switchovers. The relays here pause for an hour where max_backoff has a say, so whatever
 * they notice, they notice by the poll.
 */
class LiveChangeIT {
    private static final String SEMI_SYNC = "SET GLOBAL rpl_semi_sync_source_enabled = ";
    private static final int STEP_THAT_OPENS_DB2 = 4;

    @RegisterExtension
    static final Cluster CLUSTER = new Cluster(new Lab(), Mysql.semiSync());

    private final Replica a = CLUSTER.a;
    private final Replica b = CLUSTER.b;

    @AfterEach
    void letCommitsGoOn() {
        a.exec(SEMI_SYNC + "OFF", "SET GLOBAL super_read_only = OFF");
        b.exec(SEMI_SYNC + "OFF");
    }

    @Test
    void theLoginAndTlsChangeUnderAClientAndWhatDoesNotWorkIsRefused() {
        unlogged(a, "CREATE USER moved IDENTIFIED BY 'first-secret'");
        Relay relay = relay(a.port()).set("source.ssl_mode", "disabled").start();
        CLUSTER.byGtid.followByGtid(relay.port()).awaitEqual(a);
        List<String> client = dumps(relay);
        String firstSession = session(relay);

        Program.Result wrong = relay.set("source.password", "wrong-secret")
                .set("retention.max_age", "9d")
                .cliWithConfig("reload");
        assertThat(wrong.exitCode()).isEqualTo(1);
        assertThat(wrong.err()).contains("Reload refused", "the stream goes on with the old", "1045");
        relay.set("source.user", "moved").set("source.password", "first-secret");
        assertRefused(relay, "GRANT REPLICATION SLAVE");
        assertThat(session(relay)).isEqualTo(firstSession);

        unlogged(a, "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO moved");
        assertThat(reload(relay)).contains("source.user", "source.password", "retention.max_age");
        assertThat(relay.status().get("Source_User")).isEqualTo("moved");

        unlogged(a, "ALTER USER moved REQUIRE SSL");
        assertThat(reload(relay.set("source.ssl_mode", "required"))).contains("source.ssl_mode");
        String lastSession = session(relay);
        assertThat(lastSession).isNotEqualTo(firstSession);
        assertRefused(relay.set("source.ssl_mode", "disabled"), "1045");

        // The old password is gone by the time of the reload, which therefore must not end the stream to find that out.
        unlogged(a, "ALTER USER moved IDENTIFIED BY 'second-secret'");
        relay.set("source.ssl_mode", "required").set("source.password", "second-secret");
        Program.Result check = relay.cliWithConfig("check");
        assertThat(check.exitCode()).isEqualTo(1);
        assertThat(check.out())
                .contains("logged in to MySQL", "the settings in force fail", "1045", "1 fault,")
                .doesNotContain("-secret");
        relay.reloadAndWait();
        assertThat(session(relay)).isEqualTo(lastSession);

        a.killDumps("KILL");
        RowWriter.write(a, 3);
        CLUSTER.byGtid.awaitEqual(a);
        assertThat(dumps(relay)).isEqualTo(client);
        assertThat(wrong.err() + relay.log() + relay.http("/status.json").body())
                .doesNotContain("-secret");
    }

    @Test
    @Tag("soak")
    void aRelayThatCannotLogInTakesTheMendedPasswordAndItsWarningEnds() {
        Relay relay = relay(a.port()).set("source.password", "wrong").launch().awaitListening();
        relay.awaitSyncer("backoff", "1045");

        assertThat(reload(relay.set("source.password", "still wrong"))).contains("does not stream yet");
        reload(relay.set("source.password", Login.SYNCER.password()));

        assertThat(relay.status().get("Syncer_State")).isEqualTo("streaming");
        assertThat(relay.cliWithConfig("status").orFail()).doesNotContain("will try again");

        relay.exec("STOP REPLICA");
        assertRefused(relay.set("source.password", "wrong"), "and the old do");
    }

    @Test
    @Tag("soak")
    void anAddressThatCannotContinueTheStoreIsGivenUpAndOneThatCanIsFollowed() {
        Relay relay = relay(a.port()).start();
        promote(b, a);
        RowWriter.write(a, 2);
        CLUSTER.byPosition.followByPosition(relay.port(), Position.FIRST).awaitEqual(a);
        List<String> client = dumps(relay);

        assertRefused(relay.source(b.port()), "went back to the old", "lacks " + a.uuid());
        assertThat(relay.status().get("Syncer_Reason")).isEqualTo("from " + a.address());

        b.followByGtid(a.port());
        promote(b, a);
        assertThat(reload(relay)).contains("source.addresses");
        RowWriter.write(b, 3);

        CLUSTER.byPosition.awaitEqual(b);
        assertThat(dumps(relay)).isEqualTo(client);
        assertServesEachOnce(relay, b);
    }

    @Test
    void semiSyncGoesOnAndOffWithoutACommitLeftWaitingOrUnacknowledged() {
        Relay relay = relay(a.port()).start();
        long unacknowledged = a.globalStatus("Rpl_semi_sync_source_no_tx");
        a.exec(SEMI_SYNC + "ON");
        try (RowWriter load = RowWriter.start(a, 4, Duration.ZERO)) {
            CLUSTER.lab.await("commits to wait", () -> a.globalStatus("Rpl_semi_sync_source_wait_sessions") > 0);
            assertThat(load.acknowledged()).isEmpty();

            reload(relay.set("source.semi_sync", true));
            load.awaitCommits(20);
            for (String compression : List.of("zlib", "none", "zstd")) {
                reload(relay.set("source.compression", compression));
                load.awaitCommits(20);
            }

            CLUSTER.lab.await("one acknowledger", () -> a.globalStatus("Rpl_semi_sync_source_clients") == 1);
            assertRefused(relay.set("source.semi_sync", false), "rpl_semi_sync_source_enabled = OFF");
            load.awaitCommits(20);
            assertThat(a.globalStatus("Rpl_semi_sync_source_no_tx")).isEqualTo(unacknowledged);

            a.exec(SEMI_SYNC + "OFF");
            reload(relay);
            long acknowledgements = relay.globalStatus("Relay_semi_sync_acks");
            load.awaitCommits(20);
            CLUSTER.lab.await("no acknowledger", () -> a.globalStatus("Rpl_semi_sync_source_clients") == 0);
            assertThat(relay.globalStatus("Relay_semi_sync_acks")).isPositive().isEqualTo(acknowledgements);
        }
        assertServesEachOnce(relay, a);
    }

    @Test
    void theSwitchoverRunbookLosesNoCommitAndDropsNoClient() {
        Relay relay = relay(a.port()).set("source.semi_sync", true).start();
        a.exec(SEMI_SYNC + "ON");
        RowWriter.write(a, 1);
        String session = session(relay);
        assertRefused(relay.source(b.port()), "its commits would wait");
        reload(relay.source(a.port(), b.port()));
        assertThat(session(relay)).isEqualTo(session);
        CLUSTER.follow(relay.port());
        CLUSTER.awaitReplicas(a);
        List<String> clients = dumps(relay);
        long acknowledged = b.globalStatus("Rpl_semi_sync_source_yes_tx");

        FailoverRunbook runbook = new FailoverRunbook(a, b, relay);
        List<String> steps = FailoverRunbook.switchOver("Switch over");
        try (RowWriter load = RowWriter.start(a)) {
            load.awaitCommits(10);
            runbook.run(steps.subList(0, STEP_THAT_OPENS_DB2));
            RowWriter.write(b, 3);
            runbook.run(steps.subList(STEP_THAT_OPENS_DB2, steps.size()));
        }

        assertThat(b.globalStatus("Rpl_semi_sync_source_yes_tx")).isEqualTo(acknowledged + 3);
        assertThat(relay.status().get("Source_UUID")).isEqualTo(b.uuid());
        a.awaitEqual(b);
        CLUSTER.awaitReplicas(b);
        assertThat(dumps(relay)).isEqualTo(clients);
        assertThat(generations(relay)).containsExactly("1", "2");
        assertServesEachOnce(relay, b);
    }

    @Test
    void aSwitchoverThatIsCalledOffAtTheLastMomentLeavesTheRelayAndTheStandbyWithThePrimary() {
        Relay relay = relay(a.port(), b.port()).set("source.semi_sync", true).start();
        a.exec(SEMI_SYNC + "ON");
        FailoverRunbook runbook = new FailoverRunbook(a, b, relay);
        runbook.run(FailoverRunbook.switchOver("Switch over").subList(0, STEP_THAT_OPENS_DB2 - 1));
        relay.awaitSyncer("streaming", a.address() + ", which is read-only");
        long acknowledged = a.globalStatus("Rpl_semi_sync_source_yes_tx");

        runbook.run(FailoverRunbook.switchOver("Call it off"));
        RowWriter.write(a, 3);

        assertThat(a.globalStatus("Rpl_semi_sync_source_yes_tx")).isEqualTo(acknowledged + 3);
        assertThat(a.sql().number("SELECT @@read_only")).isZero();
        b.awaitEqual(a);
        assertThat(generations(relay)).containsExactly("1");
        assertServesEachOnce(relay, a);
    }

    @Test
    void thePollLogsInOnceAndTriesARefusingCandidateOnce() {
        unlogged(
                a,
                "CREATE USER only_a IDENTIFIED BY 'x'",
                "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO only_a");
        FaultProxy toA = CLUSTER.proxy(a);
        Relay relay = relay(toA.port(), b.port())
                .set("source.user", "only_a")
                .set("source.password", "x")
                .set("source.poll_interval", "10ms")
                .start();
        awaitPolls(toA);
        long logins = a.globalStatus("Connections");
        long refusals = b.globalStatus("Aborted_connects");

        awaitPolls(toA);
        assertThat(a.globalStatus("Connections")).isEqualTo(logins);
        assertThat(b.globalStatus("Aborted_connects")).isEqualTo(refusals);

        a.exec("SET GLOBAL read_only = ON");
        relay.awaitSyncer("streaming", "which is read-only");
        // One by the poll, and one by the probe that the demotion sets off.
        CLUSTER.lab.await("two refusals", () -> b.globalStatus("Aborted_connects") >= refusals + 2);
        awaitPolls(toA);
        assertThat(b.globalStatus("Aborted_connects")).isEqualTo(refusals + 2);
    }

    @Test
    @Tag("soak")
    void aPromotionEndsThePauseOfARelayWhoseSourceIsGone() {
        FaultProxy toA = CLUSTER.proxy(a);
        FaultProxy toB = CLUSTER.proxy(b);
        Relay relay = relay(toA.port(), toB.port()).start();
        relay.awaitCaughtUp(a);
        lose(toA);
        relay.awaitSyncer("backoff", "no candidate is writable");
        CLUSTER.lab.await("the poll to reach the standby", () -> polls(toB) > 0);

        promote(b, a);
        RowWriter.write(b, 3);

        assertServesEachOnce(relay, b);
    }

    private static Relay relay(int... ports) {
        return CLUSTER.relay(ports).set("source.max_backoff", "1h");
    }

    private static String reload(Relay relay) {
        relay.writeConfig();
        return relay.sql().rows("RELOAD CONFIG").toString();
    }

    private static void assertRefused(Relay relay, String... words) {
        assertThatThrownBy(() -> reload(relay))
                .hasMessageContaining("Reload refused")
                .hasMessageContainingAll(words);
    }

    private static String session(Relay relay) {
        return relay.status().get("Syncer_Session_Id");
    }

    /** The connection ids of the relay's consumers, of which there must be some. */
    private static List<String> dumps(Relay relay) {
        List<String> ids = relay.sql().rows("SHOW PROCESSLIST").stream()
                .filter(row -> row.get("Command").startsWith("Binlog Dump"))
                .map(row -> row.get("Id"))
                .sorted()
                .toList();
        assertThat(ids).isNotEmpty();
        return ids;
    }

    private static void unlogged(Mysql server, String... statements) {
        server.exec("SET sql_log_bin = 0");
        server.exec(statements);
        server.exec("SET sql_log_bin = 1");
    }

    private static void awaitPolls(FaultProxy link) {
        long before = polls(link);
        CLUSTER.lab.await("30 more polls", () -> polls(link) >= before + 30);
    }

    private static long polls(FaultProxy link) {
        return link.queries().stream()
                .filter(sql -> sql.contains("@@global.read_only"))
                .count();
    }
}
