package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Alarms.HOLDS_COMMITS;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An account statement that waits for an acknowledgement holds MySQL's account lock, and nobody can log in. */
class LockOutIT {
    private static final String TURN_OFF = "SET GLOBAL rpl_semi_sync_source_enabled = OFF";

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source(Mysql.semiSync());

    @BeforeEach
    void waitForAcknowledgements() {
        SOURCE.exec(TURN_OFF);
        RowWriter.write(SOURCE, 1);
        LAB.await("the last test's dumps to end", () -> SOURCE.dumpThreads() == 0);
        SOURCE.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
    }

    @Test
    @Tag("soak")
    void aRestartedRelayNamesTheLockOutAndAdvisesNoPromotion() {
        try (Relay relay = acknowledger(SOURCE.port(), Ports.claim()).start()) {
            relay.awaitCaughtUp(SOURCE);
            relay.stop();
            assertThat(relay.log()).contains("run no account statement on the source");
            CompletableFuture<Void> statement = createUser(SOURCE, "during_restart");

            relay.set("source.connect_timeout", "1s").start();

            assertThat(relay.awaitSyncer("backoff", "semi-sync lock-out", TURN_OFF)
                            .get("Syncer_Reason"))
                    .doesNotContain("promote");
            Alarms.awaitRaised(relay, HOLDS_COMMITS);

            SOURCE.exec(TURN_OFF);
            awaitSuccess(statement);
            relay.awaitCaughtUp(SOURCE);
            Alarms.awaitCleared(relay, HOLDS_COMMITS);
        }
    }

    @Test
    @Tag("soak")
    void idleConnectionsEndItAfterAStopOrALostStream() {
        endsItOnIdleConnections(SOURCE, "rpl_semi_sync_source");
    }

    @Tag("soak")
    @ParameterizedTest
    @CsvSource({"V5_7, master", "V8_0, source", "V9_6, source"})
    void onEveryVersion(MysqlVersion version, String role) {
        try (Mysql source = LAB.source(version, "--plugin-load-add=semisync_" + role + ".so")) {
            String plugin = "rpl_semi_sync_" + role;
            source.exec("SET GLOBAL " + plugin + "_timeout = 3600000", "SET GLOBAL " + plugin + "_enabled = ON");
            endsItOnIdleConnections(source, plugin);
        }
    }

    @Test
    @Tag("soak")
    void idleConnectionsEndItWhenLoginsThatHangHaveFilledTheServer() throws IOException {
        List<Socket> applications = new ArrayList<>();
        try (Relay relay = acknowledger(SOURCE.port()).start()) {
            relay.awaitCaughtUp(SOURCE);
            Cluster.awaitIdleConnections(SOURCE, 2);
            SOURCE.exec("SET GLOBAL max_connections = 10");
            relay.exec("STOP REPLICA");
            LAB.await("the dump to end", () -> SOURCE.dumpThreads() == 0);
            CompletableFuture<Void> statement = createUser(SOURCE, "on_a_full_server");
            for (int i = 0; i < 20; i++) {
                applications.add(new Socket(InetAddress.getLoopbackAddress(), SOURCE.port()));
            }

            relay.exec("START REPLICA");

            awaitSuccess(statement);
        } finally {
            SOURCE.exec(TURN_OFF, "SET GLOBAL max_connections = DEFAULT");
            for (Socket application : applications) {
                application.close();
            }
        }
    }

    @Test
    @Tag("soak")
    void aSecondAcknowledgerPreventsIt() {
        long unacknowledged = SOURCE.globalStatus("Rpl_semi_sync_source_no_tx");
        try (Relay first = acknowledger(SOURCE.port()).start();
                Relay second = acknowledger(SOURCE.port()).start()) {
            for (Relay restarted : List.of(first, second)) {
                first.awaitCaughtUp(SOURCE);
                second.awaitCaughtUp(SOURCE);
                restarted.kill();
                SOURCE.exec("CREATE USER without_" + restarted.name());
                restarted.start().awaitCaughtUp(SOURCE);
            }
        }
        assertThat(SOURCE.globalStatus("Rpl_semi_sync_source_no_tx")).isEqualTo(unacknowledged);
    }

    @Test
    void aSilentLinkIsReportedAndSoIsARestartThatCannotReachTheSource() {
        try (FaultProxy link = LAB.proxy(SOURCE);
                Relay relay = acknowledger(link.port())
                        .set("source.heartbeat_period", "200ms")
                        .set("source.read_timeout", "1h")
                        .start()) {
            relay.awaitCaughtUp(SOURCE);
            Alarms.awaitCleared(relay, HOLDS_COMMITS);

            link.stall();
            Alarms.awaitRaised(relay, HOLDS_COMMITS);
            relay.awaitSyncer("streaming", "may be waiting for this relay", TURN_OFF);

            relay.kill();
            Cluster.lose(link);
            relay.start().awaitSyncer("backoff", "may be waiting for this relay");
            assertThat(Alarms.isRaised(relay, HOLDS_COMMITS)).isTrue();
        }
    }

    private static void endsItOnIdleConnections(Mysql source, String plugin) {
        long unacknowledged = source.globalStatus(plugin + "_no_tx");
        try (FaultProxy link = LAB.proxy(source);
                Relay relay = acknowledger(link.port())
                        .set("source.read_timeout", "1h")
                        .start()) {
            relay.awaitCaughtUp(source);
            Cluster.awaitIdleConnections(source, 2);
            relay.exec("STOP REPLICA");
            CompletableFuture<Void> whileStopped = createUser(source, "while_stopped");
            assertThat(relay.status().get("Syncer_Reason")).contains("may be waiting for this relay");

            relay.exec("START REPLICA");

            awaitSuccess(whileStopped);
            Cluster.awaitIdleConnections(source, 2);
            long end = source.position().offset();
            Trigger lost = link.cut(At.before(event -> event.is(EventType.QUERY) && event.logPos() > end));
            Sql session = LAB.own(source.connect());
            awaitSuccess(CompletableFuture.runAsync(() -> session.exec("CREATE USER on_a_lost_stream")));
            lost.await();
            relay.awaitCaughtUp(source);
        }
        assertThat(source.globalStatus(plugin + "_no_tx")).isEqualTo(unacknowledged);
    }

    private static Relay acknowledger(int... ports) {
        return LAB.relay(ports).set("source.semi_sync", true);
    }

    private static void awaitSuccess(CompletableFuture<Void> statement) {
        LAB.await("the statement to end", statement::isDone);
        assertThat(statement).isCompleted();
    }

    /** Returns once the statement waits. */
    private static CompletableFuture<Void> createUser(Mysql source, String name) {
        Sql session = source.connect();
        CompletableFuture<Void> statement = CompletableFuture.runAsync(() -> {
            try (session) {
                session.exec("CREATE USER " + name);
            }
        });
        // SHOW STATUS and information_schema would wait for the account lock too.
        LAB.await(
                "the statement to wait",
                () -> source.sql().rows("SHOW PROCESSLIST").stream()
                        .anyMatch(row -> row.getOrDefault("State", "").contains("semi-sync ACK")));
        return statement;
    }
}
