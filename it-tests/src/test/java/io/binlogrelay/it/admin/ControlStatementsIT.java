package io.binlogrelay.it.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** An admin runs a relay from the stock mysql client. Each test leaves it streaming. */
class ControlStatementsIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Relay RELAY = LAB.relay(SOURCE);
    static final StockClients ADMIN = new StockClients(RELAY, Login.ADMIN);
    static final StockClients READER = new StockClients(RELAY, Login.REPLICA);

    @BeforeAll
    static void start() {
        RELAY.start();
    }

    @AfterEach
    void stillFollowsTheSource() {
        RowWriter.write(SOURCE, 1);
        RELAY.awaitCaughtUp(SOURCE);
    }

    @Test
    void stopsAndStartsInBothWordings() {
        for (String replica : List.of("REPLICA", "SLAVE")) {
            RELAY.awaitCaughtUp(SOURCE);
            Position end = RELAY.position();
            long session = Long.parseLong(RELAY.status().get("Syncer_Session_Id"));
            assertThat(READER.error("STOP " + replica)).startsWith("ERROR 1227").contains("admin = true");

            ADMIN.mysql("STOP " + replica);
            RowWriter.write(SOURCE, 2);
            LAB.await("the source to lose its dump", () -> {
                RowWriter.write(SOURCE, 1); // It notices a closed link only when it writes.
                return SOURCE.dumpThreads() == 0;
            });
            assertThat(READER.row("SHOW REPLICA STATUS"))
                    .containsEntry("Syncer_State", "stopped")
                    .containsEntry("Replica_IO_Running", "No")
                    .containsEntry("Seconds_Behind_Source", "NULL")
                    .containsEntry("Read_Source_Log_Pos", Long.toString(end.offset()));
            assertThat(ADMIN.mysql("STOP " + replica))
                    .singleElement()
                    .asString()
                    .contains("already stopped");

            ADMIN.mysql("START " + replica);
            RELAY.awaitCaughtUp(SOURCE);
            assertThat(RELAY.status().receiving()).isTrue();
            assertThat(Long.parseLong(RELAY.status().get("Syncer_Session_Id"))).isGreaterThan(session);
        }
    }

    @Test
    void purgesToAFileAndBeforeATimeAsTheSourceDoes() {
        String oldest = RELAY.binlogNames().get(0);
        RowWriter.write(SOURCE, 1);
        String kept = SOURCE.rotate();
        RowWriter.write(SOURCE, 1);
        String active = SOURCE.rotate();
        RELAY.awaitCaughtUp(SOURCE);
        assertThat(READER.error("PURGE BINARY LOGS TO '" + kept + "'")).startsWith("ERROR 1227");
        assertThat(ADMIN.error("PURGE BINARY LOGS TO 'nope'")).startsWith("ERROR 1373");

        purgeBoth("TO '" + kept + "'");
        assertThat(RELAY.binlogNames()).containsExactly(kept, active);
        assertThat(RELAY.binlog(oldest)).doesNotExist();

        purgeBoth("BEFORE NOW() - INTERVAL 1 HOUR");
        assertThat(RELAY.binlogNames()).containsExactly(kept, active);

        assertThat(purgeBoth("BEFORE NOW() + INTERVAL 1 HOUR"))
                .singleElement()
                .asString()
                .contains("1868", active);
        assertThat(RELAY.binlogNames()).containsExactly(active);
    }

    @Test
    void purgeSparesTheFileOfAStalledReader() {
        String needed = SOURCE.rotate();
        SOURCE.exec("CREATE DATABASE big", "CREATE TABLE big.t (v LONGBLOB)");
        SOURCE.exec("INSERT INTO big.t VALUES (REPEAT('x', 32000000))"); // More than the sockets hold.
        String active = SOURCE.rotate();
        RELAY.awaitCaughtUp(SOURCE);
        try (DumpClient stalled = DumpClient.connect(RELAY.port()).dump(Dump.from(new Position(needed, 4)))) {
            stalled.readUntil(event -> event.is(EventType.TABLE_MAP));

            assertThat(ADMIN.mysql("PURGE MASTER LOGS TO '" + active + "'"))
                    .singleElement()
                    .asString()
                    .contains("1867", needed, "being read by 1 thread");
            assertThat(RELAY.binlogNames()).containsExactly(needed, active);
            assertThat(stalled.drain().events()).anyMatch(event -> event.is(EventType.XID));
        }
    }

    @Test
    void othersSeeAndKillOnlyTheirOwnSessions() {
        DumpClient own = follow(Login.REPLICA, 101);
        DumpClient foreign = follow(Login.SYNCER, 102);

        assertThat(READER.mysql("SHOW PROCESSLIST"))
                .anyMatch(line -> line.startsWith(own.connectionId() + "\t") && line.contains("Binlog Dump"))
                .noneMatch(line -> line.startsWith(foreign.connectionId() + "\t"));
        assertThat(READER.row("SHOW REPLICAS"))
                .containsEntry("Server_Id", "101")
                .containsEntry("Host", "host101");
        assertThat(ADMIN.mysql("SHOW SLAVE HOSTS")).hasSize(3);
        assertThat(READER.mysql("SHOW GRANTS").get(1))
                .contains("REPLICATION SLAVE")
                .doesNotContain("SUPER");
        assertThat(ADMIN.mysql("SHOW GRANTS").get(1)).contains("SUPER");
        assertThat(READER.error("KILL " + foreign.connectionId())).startsWith("ERROR 1095");

        READER.mysql("KILL " + own.connectionId());
        assertThat(own.drain().closed()).isTrue();
        LAB.await(
                "the killed session to be gone",
                () -> RELAY.sql().rows("SHOW REPLICAS").size() == 1);
        assertThat(ADMIN.row("SHOW REPLICAS")).containsEntry("Server_Id", "102");
        ADMIN.mysqladmin("kill", Long.toString(foreign.connectionId()));
        assertThat(foreign.drain().closed()).isTrue();
    }

    @Test
    void changesTheSourcesAddressAndGoesBack() {
        FaultProxy otherAddress = LAB.proxy(SOURCE);
        ADMIN.mysql("STOP REPLICA; CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = " + otherAddress.port()
                + ", MASTER_USER = '" + Login.REPLICA.user() + "', MASTER_PASSWORD = '" + Login.REPLICA.password()
                + "'; START REPLICA");
        stillFollowsTheSource();

        assertThat(otherAddress.dumps()).hasSize(1);
        assertThat(ADMIN.row("SHOW REPLICA STATUS"))
                .containsEntry("Source_Port", Integer.toString(otherAddress.port()))
                .containsEntry("Source_User", Login.REPLICA.user());
        RELAY.awaitLog("ran CHANGE REPLICATION SOURCE");
        assertThat(RELAY.log()).doesNotContain(Login.REPLICA.password());

        ADMIN.mysql("STOP REPLICA; RESET REPLICA ALL; START REPLICA");
        stillFollowsTheSource();
        assertThat(ADMIN.row("SHOW REPLICA STATUS")).containsEntry("Source_Port", Integer.toString(SOURCE.port()));
    }

    @Test
    void aHaltNamesTheStatementThatResolvesIt() {
        Mysql source = LAB.source();
        RowWriter.write(source, 3);
        Relay relay = LAB.relay(source).start();
        StockClients admin = new StockClients(relay, Login.ADMIN);
        relay.awaitCaughtUp(source);

        admin.mysql("STOP REPLICA");
        source.exec("RESET BINARY LOGS AND GTIDS");
        RowWriter.write(source, 1);
        admin.mysql("START REPLICA");
        relay.awaitSyncer("halted");
        assertThat(admin.row("SHOW REPLICA STATUS").get("Last_IO_Error")).contains("START REPLICA NEW GENERATION");

        assertThat(admin.mysql("START REPLICA NEW GENERATION"))
                .singleElement()
                .asString()
                .startsWith("Warning");
        relay.awaitCaughtUp(source);
        assertThat(relay.sql().column("SHOW RELAY GENERATIONS")).containsExactly("1", "2");
        assertThat(relay.gtidExecuted()).isEqualTo(source.gtidExecuted());
    }

    /** Returns what the relay printed, having checked that both are left with the same purged set. */
    private static List<String> purgeBoth(String range) {
        List<String> printed = ADMIN.mysql("PURGE BINARY LOGS " + range);
        StockClients atSource = new StockClients(SOURCE, Login.ADMIN);
        atSource.mysql("PURGE BINARY LOGS " + range);
        assertThat(ADMIN.row("SELECT @@gtid_purged")).isEqualTo(atSource.row("SELECT @@gtid_purged"));
        return printed;
    }

    private static DumpClient follow(Login login, long serverId) {
        DumpClient client = LAB.own(DumpClient.connect(RELAY.port(), login, Map.of()))
                .register(serverId, "host" + serverId, 3306)
                .dump(Dump.from(RELAY.position()).blocking().withServerId(serverId));
        client.readUntil(event -> event.is(EventType.FORMAT_DESCRIPTION));
        return client;
    }
}
