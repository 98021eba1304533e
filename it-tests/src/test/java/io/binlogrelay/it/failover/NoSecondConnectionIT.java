package io.binlogrelay.it.failover;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.faults.Tamper;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The source lets the relay stream, and lets it open no connection beside that. */
@Tag("soak")
class NoSecondConnectionIT {
    private static final String ACCOUNT = "ALTER USER " + Login.SYNCER.user();

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source(Mysql.GTID_OFF);
    private static final Replica REPLICA = LAB.replica();

    @BeforeEach
    void startWithoutGtids() {
        REPLICA.reset();
        if (SOURCE.hasGtids()) {
            SOURCE.setGtidMode("ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF");
        }
        SOURCE.exec(
                ACCOUNT + " WITH MAX_USER_CONNECTIONS 0 ACCOUNT UNLOCK",
                "DROP DATABASE IF EXISTS writer",
                "SET GLOBAL enforce_gtid_consistency = ON",
                "RESET BINARY LOGS AND GTIDS");
    }

    @Test
    void withOneConnectionTheRelayLearnsThatGtidsWereTurnedOn() {
        limitToOneConnection();
        try (Relay relay = LAB.relay(SOURCE).start()) {
            try (DumpClient early =
                    DumpClient.connect(relay.port()).dump(Dump.excluding("").blocking())) {
                assertThat(early.drain().errorMessage()).contains("GTID_MODE = OFF");
            }
            turnGtidsOn(relay);

            REPLICA.followByGtid(relay.port()).awaitEqual(SOURCE);
            assertThat(relay.log()).contains("MAX_USER_CONNECTIONS");
        }
    }

    /** The dump of each failed proof stays on the source for a while, and the next login is refused meanwhile. */
    @Test
    void withOneConnectionTheRelayFollowsAResetThatKeptTheGtids() {
        limitToOneConnection();
        SOURCE.setGtidMode("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON");
        RowWriter.write(SOURCE, 1);
        try (Relay relay = Cluster.eager(LAB.relay(SOURCE)).start()) {
            relay.awaitCaughtUp(SOURCE);
            relay.exec("STOP REPLICA");
            SOURCE.killDumps("KILL");
            SOURCE.exec("RESET BINARY LOGS AND GTIDS", "SET GLOBAL gtid_purged = '" + relay.gtidExecuted() + "'");
            RowWriter.write(SOURCE, 1);

            relay.exec("START REPLICA");

            relay.awaitCaughtUp(SOURCE);
            assertThat(relay.gtidExecuted()).isEqualTo(SOURCE.gtidExecuted());
        }
    }

    /** Resuming then takes two logins in a row, and a gap risks the lock-out, so a rotation alone is no cause. */
    @Tag("soak")
    @Test
    void withSemiSyncTheStreamGivesWayOnlyToANewGtidModeOrADamagedActiveFile() throws IOException {
        limitToOneConnection();
        SOURCE.exec(
                "INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'",
                "SET GLOBAL rpl_semi_sync_source_timeout = " + Lab.PATIENCE.toMillis(),
                "SET GLOBAL rpl_semi_sync_source_enabled = ON");
        try (Relay relay =
                Cluster.eager(LAB.relay(SOURCE)).set("source.semi_sync", true).start()) {
            assertKeepsItsStreamOverARotation(relay);
            turnGtidsOn(relay);
            awaitGtidMode(relay, "ON");
            assertKeepsItsStreamOverARotation(relay);

            Position victim = SOURCE.position().plus(-40);
            SOURCE.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 6000000) AS filler");
            Tamper.flipByte(relay.binlog(victim.file()), victim.offset());
            assertThat(DumpClient.fetch(relay.port(), Dump.from(Position.startOf(victim.file())))
                            .errorMessage())
                    .isEmpty();
            LAB.await("the repair", () -> relay.globalStatus("Relay_repairs") == 1);

            SOURCE.setGtidMode("ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF");
            RowWriter.write(SOURCE, 1);
            awaitGtidMode(relay, "OFF");
            assertThat(SOURCE.globalStatus("Rpl_semi_sync_source_no_tx")).isZero();
        } finally {
            SOURCE.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF");
        }
    }

    @Test
    void anAccountWithALimitGetsNoIdleConnectionAndKeepsAStreamThatOthersCouldDisplace() {
        SOURCE.exec(ACCOUNT + " WITH MAX_USER_CONNECTIONS 20");
        try (Relay relay = Cluster.eager(LAB.relay(SOURCE)).start();
                Sql otherUser = Sql.connect(SOURCE.port(), Login.SYNCER)) {
            limitToOneConnection();
            assertKeepsItsStreamOverARotation(relay);
            // A login that is being refused shows for a moment too.
            LAB.await(
                    "only the stream and the other user",
                    () -> otherUser.rows("SHOW PROCESSLIST").size() == 2);
        }
    }

    @Test
    void withNoNewLoginTheRelayLearnsOfGtidsOnItsIdleConnection() {
        try (FaultProxy link = LAB.proxy(SOURCE);
                Relay relay = LAB.relay(link.port()).start()) {
            Cluster.awaitIdleConnections(SOURCE, 1);
            link.refuse();
            turnGtidsOn(relay);

            REPLICA.followByGtid(relay.port()).awaitEqual(SOURCE);
            assertThat(link.dumps()).hasSize(1);
        }
    }

    /** Giving up the stream would lose it for good here, so GTID clients have to wait. */
    @Test
    void withNoLoginAndNoIdleConnectionTheRelayKeepsTheStreamAndRefusesNobodyForGood() {
        SOURCE.exec(ACCOUNT + " WITH MAX_USER_CONNECTIONS 5");
        try (Relay relay = Cluster.eager(LAB.relay(SOURCE)).start()) {
            String session = relay.status().get("Syncer_Session_Id");
            SOURCE.exec("SET sql_log_bin = 0", ACCOUNT + " ACCOUNT LOCK", "SET sql_log_bin = 1");
            // A probe that logged in before the lock could still read the new mode.
            relay.awaitLog("Account is locked");
            turnGtidsOn(relay);

            REPLICA.followByGtid(relay.port());
            try (DumpClient library =
                    DumpClient.connect(relay.port()).dump(Dump.excluding("").blocking())) {
                LAB.await("the library to wait", () -> relay.globalStatus("Relay_parked_dumps") > 0);
                LAB.await("the replica to be put off", () -> REPLICA.log().contains("try again"));
                SOURCE.exec("SET sql_log_bin = 0", ACCOUNT + " ACCOUNT UNLOCK", "SET sql_log_bin = 1");

                assertThat(library.readUntil(event -> event.is(EventType.XID))).isNotEmpty();
            }
            REPLICA.awaitEqual(SOURCE);
            assertThat(relay.status().get("Syncer_Session_Id")).isEqualTo(session);
        }
    }

    @Test
    void withOneConnectionAClosedFileIsRepaired() throws IOException {
        limitToOneConnection();
        RowWriter.write(SOURCE, 3);
        Position victim = SOURCE.position().plus(-40);
        SOURCE.rotate();
        try (Relay relay = Cluster.eager(LAB.relay(SOURCE)).start()) {
            relay.awaitCaughtUp(SOURCE);
            relay.stop();
            Tamper.flipByte(relay.binlog(victim.file()), victim.offset());
            relay.start();

            assertThat(DumpClient.fetch(relay.port(), Dump.from(Position.FIRST)).transactions())
                    .isEqualTo(DumpClient.fetch(SOURCE.port(), Dump.from(Position.FIRST))
                            .transactions());
            RowWriter.write(SOURCE, 1);
            relay.awaitCaughtUp(SOURCE);
            assertThat(relay.globalStatus("Relay_repairs")).isEqualTo(1);
        }
    }

    /** The relay decides before each further try at a second connection, which the source counts. */
    private static void assertKeepsItsStreamOverARotation(Relay relay) {
        String session = relay.awaitSyncer("streaming").get("Syncer_Session_Id");
        SOURCE.rotate();
        RowWriter.write(SOURCE, 1);
        relay.awaitCaughtUp(SOURCE);
        long refused = SOURCE.globalStatus("Aborted_connects");
        LAB.await("more tries", () -> SOURCE.globalStatus("Aborted_connects") >= refused + 6);
        assertThat(relay.status().get("Syncer_Session_Id")).isEqualTo(session);
    }

    private static void awaitGtidMode(Relay relay, String mode) {
        LAB.await(
                "gtid_mode " + mode,
                () -> relay.sql().value("SELECT @@GLOBAL.gtid_mode").equals(mode));
    }

    private static void limitToOneConnection() {
        SOURCE.exec("SET sql_log_bin = 0", ACCOUNT + " WITH MAX_USER_CONNECTIONS 1", "SET sql_log_bin = 1");
    }

    private static void turnGtidsOn(Relay relay) {
        SOURCE.setGtidMode("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON");
        RowWriter.write(SOURCE, 3);
        relay.awaitCaughtUp(SOURCE);
    }
}
