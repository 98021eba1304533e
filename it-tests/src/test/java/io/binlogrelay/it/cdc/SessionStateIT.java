package io.binlogrelay.it.cdc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Packets;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A client has one session as far as it can tell, although two servers answer it. */
class SessionStateIT extends CdcSetup {
    private static final byte[] PING = {0x0e};

    @BeforeAll
    void start() {
        useSource(lab.source("--sql-mode=NO_BACKSLASH_ESCAPES"), "ALL");
        source.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.notes (note LONGTEXT)",
                "CREATE PROCEDURE shop.manual_commit() SET autocommit = 0");
        relay = newRelay().set("pass_through.max_connections", 1).start();
    }

    /** A driver that misses NO_BACKSLASH_ESCAPES escapes its strings in a way that the source reads differently. */
    @Test
    void localRepliesCarryTheStatusFlagsThatTheSourcesWould() throws IOException {
        assertThat(flagsAfterEachStep(relay)).isEqualTo(flagsAfterEachStep(source));
    }

    @Test
    void aPingReachesTheSourceSessionAndOpensNone() throws IOException {
        try (DumpClient client = DumpClient.connect(relay.port(), Accounts.CDC, Map.of())) {
            int connections = link.connections();
            command(client, PING);
            assertThat(link.connections()).isEqualTo(connections);

            client.query("USE shop");
            long before = source.globalStatus("Com_admin_commands");
            command(client, PING);
            assertThat(source.globalStatus("Com_admin_commands")).isEqualTo(before + 1);
        }
    }

    @Test
    void answersDoNotDependOnWhoGivesThem() {
        try (Sql sql = Sql.connect(relay.port(), Accounts.CDC)) {
            sql.exec("SET @id = UUID()");
            String id = sql.value("SELECT @id");
            assertThat(sql.value("SELECT (SELECT @id)")).isEqualTo(id);
        }
        for (String query : List.of("SELECT 'é' = 'e'", "SELECT NOW() + 0 > 10000", "SELECT '1e3' + 0")) {
            try (Sql sql = Sql.connect(relay.port(), Accounts.CDC)) {
                assertThat(sql.value(query)).as(query).isEqualTo(source.sql().value(query));
            }
        }
    }

    @Test
    void aSetThatTheSourceRefusesLaterIsNamedAndEndsTheConnection() {
        try (DumpClient client = DumpClient.connect(relay.port(), Accounts.CDC, Map.of())) {
            client.query("SET sql_mode = 'NO_SUCH_MODE'");

            assertThatThrownBy(() -> client.query("SHOW DATABASES"))
                    .hasMessageContainingAll("earlier SET", "NO_SUCH_MODE");
            assertThatThrownBy(client.packets()::read).isInstanceOf(java.io.EOFException.class);
        }
    }

    @Test
    void aDriverCutsItsBatchToWhatTheRelayTakesAndStillReadsLargerRows() throws SQLException {
        try (Sql sql = Sql.connect(relay.port(), Accounts.CDC, "rewriteBatchedStatements=true");
                PreparedStatement insert = sql.jdbc().prepareStatement("INSERT INTO shop.notes VALUES (?)")) {
            sql.exec("SET sql_log_bin = 0");
            for (int i = 0; i < 18; i++) {
                insert.setString(1, "x".repeat(1_000_000));
                insert.addBatch();
            }
            insert.executeBatch();

            assertThat(sql.number("SELECT SUM(LENGTH(note)) FROM shop.notes")).isEqualTo(18_000_000);
            assertThat(sql.value("SELECT REPEAT('x', 18000000)").length()).isEqualTo(18_000_000);
        }
    }

    @Test
    void onlyTheLogsAreRefreshed() throws IOException {
        byte[] logsAndResetMaster = {0x07, (byte) 0x82};
        try (DumpClient client = DumpClient.connect(relay.port(), Accounts.CDC, Map.of())) {
            client.query("USE shop");
            client.packets().command(logsAndResetMaster);

            assertThat(new String(client.packets().read(), UTF_8)).endsWith("Unknown command");
        }
    }

    @Test
    void readersThatAskASilentSourceForItsHeadShareOneWait() throws IOException {
        FaultProxy ownLink = lab.proxy(source);
        String question = "\3SELECT @@global.gtid_executed";
        try (Relay impatient = Accounts.withPassThrough(lab.relay(ownLink.port()))
                        .set("pass_through.max_connections", 1)
                        .set("source.connect_timeout", "3s")
                        .start();
                ServerSocket silent = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
            impatient.awaitCaughtUp(source);
            List<DumpClient> readers = Stream.generate(
                            () -> lab.own(DumpClient.connect(impatient.port(), Accounts.CDC, Map.of())))
                    .limit(5)
                    .toList();
            int before = ownLink.connections();
            ownLink.retarget(silent.getLocalPort());

            for (DumpClient reader : readers) {
                reader.packets().command(question.getBytes(UTF_8));
            }
            for (DumpClient reader : readers) {
                assertThat(onlyCell(reader.packets())).isEqualTo(source.gtidExecuted());
            }
            assertThat(ownLink.connections()).isEqualTo(before + 1);
        }
    }

    /** Skips the column count, the definition and the EOF packet. The cell is short, so its length takes one byte. */
    private String onlyCell(Packets packets) throws IOException {
        assertThat(packets.read()).containsExactly(1);
        packets.read();
        packets.read();
        return new String(packets.read(), UTF_8).substring(1);
    }

    /** COM_SET_OPTION is always the relay's to answer, with an EOF packet that ends in the flags. */
    private List<String> flagsAfterEachStep(Server server) throws IOException {
        byte[] multiStatementsOff = {0x1b, 1, 0};
        List<String> flags = new ArrayList<>();
        try (DumpClient client = DumpClient.connect(server.port(), Accounts.CDC, Map.of())) {
            for (String step : List.of(
                    "SET @a = 1",
                    "SET sql_mode = ''",
                    "SET sql_mode = (SELECT 'NO_BACKSLASH_ESCAPES')",
                    "CALL shop.manual_commit()",
                    "START TRANSACTION READ ONLY")) {
                client.query(step);
                flags.add(HexFormat.of().formatHex(command(client, multiStatementsOff), 3, 5));
            }
        }
        return flags;
    }

    private byte[] command(DumpClient client, byte[] command) throws IOException {
        client.packets().command(command);
        return client.packets().read();
    }
}
