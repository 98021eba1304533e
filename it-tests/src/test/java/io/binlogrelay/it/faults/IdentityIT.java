package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.commit;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Incident 7: mixed-up identities. The source stands for one that was restored from a backup. */
class IdentityIT {
    private static final String IN_THE_BACKUP = new UUID(7, 7) + ":1-100";

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();
    private static final Replica REPLICA = LAB.replica();
    private static final Relay RELAY = LAB.relay(SOURCE);

    @BeforeAll
    static void restoreSource() {
        SOURCE.exec("SET GLOBAL gtid_purged = '" + IN_THE_BACKUP + "'");
        RowWriter.write(SOURCE, 3);
        RELAY.start().awaitCaughtUp(SOURCE);
    }

    @Test
    void aReplicaWithTheSourcesServerIdIsRefusedWithTheReason() {
        REPLICA.reset();
        REPLICA.exec("SET GLOBAL server_id = " + SOURCE.serverId());

        ReplicaStatus stopped =
                REPLICA.followByPosition(RELAY.port(), Position.FIRST).awaitFailure();

        REPLICA.exec("SET GLOBAL server_id = " + REPLICA.serverId());
        assertThat(stopped.errors()).contains("1236", "server_id " + SOURCE.serverId(), "would drop every event");
        assertThat(REPLICA.tables()).isEmpty();
    }

    @Test
    void anEmptyReplicaIsRefusedWhatOnlyTheBackupHolds() {
        REPLICA.reset();

        ReplicaStatus stopped = REPLICA.followByGtid(RELAY.port()).awaitFailure();

        // Another test adds to the source's gtid_purged, so more may follow.
        assertThat(stopped.errors()).contains("1236", "the missing transactions are '" + IN_THE_BACKUP);
        assertThat(REPLICA.tables()).isEmpty();
        REPLICA.exec("SET GLOBAL gtid_purged = '" + SOURCE.sql().value("SELECT @@GLOBAL.gtid_purged") + "'");
        REPLICA.followByGtid(RELAY.port()).awaitEqual(SOURCE);
    }

    @Test
    void purgedGtidsAreNotedAtEachConnectAndRememberedWithoutTheSource() {
        String restoredLater = new UUID(8, 8) + ":1-5";
        try (FaultProxy link = LAB.proxy(SOURCE);
                Relay relay = LAB.relay(link.port()).start()) {
            relay.awaitCaughtUp(SOURCE);
            SOURCE.exec("SET GLOBAL gtid_purged = '+" + restoredLater + "'");
            relay.exec("STOP REPLICA", "START REPLICA");
            relay.awaitSyncer("streaming");
            link.refuse();
            relay.kill();

            DumpResult result = DumpClient.fetch(relay.start().port(), Dump.excluding(""));

            assertThat(result.errorMessage()).contains("1236", IN_THE_BACKUP, restoredLater);
        }
    }

    @Test
    void twoClientsWithOneUuidAreLoggedWithBothAddresses() {
        String uuid = UUID.randomUUID().toString();
        try (DumpClient first = follow(Login.REPLICA, uuid);
                DumpClient second = follow(Login.REPLICA, uuid)) {
            assertThat(first.drain().errorMessage()).contains("1236", "same server_uuid");

            List<String> words = List.of("WARN", uuid, address(first), address(second));
            LAB.await(
                    "a line with " + words,
                    () -> RELAY.log().lines().anyMatch(line -> words.stream().allMatch(line::contains)));
        }
    }

    @Test
    void oneAccountCannotEvictAnother() {
        String uuid = UUID.randomUUID().toString();
        try (DumpClient first = follow(Login.REPLICA, uuid);
                DumpClient second = follow(Login.SYNCER, uuid)) {
            Transaction later = commit(SOURCE, "DELETE FROM " + RowWriter.TABLE + " LIMIT 1");

            for (DumpClient client : List.of(first, second)) {
                assertThat(Transaction.split(client.readUntil(event -> event.is(EventType.XID))))
                        .containsExactly(later);
            }
        }
    }

    private static DumpClient follow(Login login, String uuid) {
        DumpClient client = DumpClient.connect(RELAY.port(), login, Map.of()).replicaUuid(uuid);
        client.dump(Dump.from(SOURCE.position()).blocking()).next();
        return client;
    }

    private static String address(DumpClient client) {
        return "127.0.0.1:" + client.packets().socket().getLocalPort();
    }
}
