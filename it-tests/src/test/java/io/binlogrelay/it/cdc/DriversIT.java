package io.binlogrelay.it.cdc;

import static io.binlogrelay.it.cdc.Accounts.CDC;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Packets;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Drivers use the relay as they would use the source. */
class DriversIT extends CdcSetup {
    @BeforeAll
    void start() {
        useSource(lab.source(), "ALL");
        Shop.createNumbers(source);
        source.exec("CREATE PROCEDURE shop.two(OUT answer INT) BEGIN SELECT 1; SELECT 2; SET answer = 42; END");
        relay = Accounts.withPassThrough(lab.relay(source.port())).start();
    }

    @AfterEach
    void noSessionStaysOnTheSource() {
        Accounts.awaitSessions(source, 0);
    }

    @ParameterizedTest
    @CsvSource({
        "8.0.33, DISABLED, false",
        "8.0.33, REQUIRED, true",
        "current, REQUIRED, false",
        "current, DISABLED, true"
    })
    void connectorJRunsEveryKindOfCommand(String version, String sslMode, boolean compress) throws Exception {
        String url = "jdbc:mysql://%s/shop?user=cdc&password=%s&sslMode=%s&useCompression=%s"
                        .formatted(relay.address(), CDC.password(), sslMode, compress)
                + "&allowPublicKeyRetrieval=true&allowMultiQueries=true&useServerPrepStmts=true&useCursorFetch=true"
                + "&emulateUnsupportedPstmts=false";
        try (Connection connection = driver(version).connect(url, new Properties());
                Statement statement = connection.createStatement()) {
            assertThat(connection.getMetaData().getDriverVersion().contains("8.0.33"))
                    .isEqualTo(version.equals("8.0.33"));

            statement.execute("SELECT MAX(n) FROM numbers; DO 1; SELECT MIN(n) FROM numbers");
            assertThat(numbers(statement.getResultSet())).containsExactly(1000);
            assertThat(statement.getMoreResults()).isFalse();
            assertThat(statement.getMoreResults()).isTrue();
            assertThat(numbers(statement.getResultSet())).containsExactly(1);

            PreparedStatement cursor = connection.prepareStatement("SELECT n FROM numbers WHERE n > ? ORDER BY n");
            cursor.setFetchSize(7);
            cursor.setInt(1, 900);
            long fetches = source.globalStatus("Com_stmt_fetch");
            assertThat(numbers(cursor.executeQuery()))
                    .hasSize(100)
                    .startsWith(901)
                    .endsWith(1000);
            assertThat(source.globalStatus("Com_stmt_fetch") - fetches).isGreaterThan(100 / 7);
            cursor.close();

            PreparedStatement longData = connection.prepareStatement("SELECT LENGTH(?) FROM numbers LIMIT 1");
            longData.setBinaryStream(1, new ByteArrayInputStream(new byte[3_000_000]));
            assertThat(numbers(longData.executeQuery())).containsExactly(3_000_000);

            CallableStatement call = connection.prepareCall("{CALL two(?)}");
            call.registerOutParameter(1, java.sql.Types.INTEGER);
            assertThat(numbers(call.executeQuery())).containsExactly(1);
            assertThat(call.getInt(1)).isEqualTo(42);

            connection.setAutoCommit(false);
            assertThat(statement.executeUpdate("DELETE FROM numbers")).isEqualTo(1000);
            connection.rollback();
            assertThat(numbers(statement.executeQuery("SELECT COUNT(*) FROM numbers")))
                    .containsExactly(1000);
        }
    }

    /** Drivers of today all ask for DEPRECATE_EOF, so the older layout is spelled out here. */
    @Test
    void aCursorWithClassicEofPacketsIsTheSourcesByteForByte() throws IOException {
        assertThat(cursorPackets(relay)).isEqualTo(cursorPackets(source));
    }

    /** Prepares, opens a cursor, fetches twice, closes the statement, and runs one more query. */
    private List<String> cursorPackets(Server server) throws IOException {
        HexFormat hex = HexFormat.of();
        List<String> received = new ArrayList<>();
        try (DumpClient client = DumpClient.connect(server.port(), CDC, Map.of())) {
            client.query("USE shop");
            Packets packets = client.packets();
            packets.command("\026SELECT n FROM numbers WHERE n < 4".getBytes(UTF_8));
            String id = hex.formatHex(packets.read(), 1, 5);
            for (String command :
                    List.of("", "17" + id + "0101000000", "1c" + id + "02000000", "1c" + id + "02000000")) {
                if (!command.isEmpty()) {
                    packets.command(hex.parseHex(command));
                }
                do {
                    received.add(hex.formatHex(packets.read()));
                } while (!received.get(received.size() - 1).startsWith("fe"));
            }
            packets.command(hex.parseHex("19" + id));
            received.add(client.query("SELECT MAX(n) FROM numbers").toString());
        }
        return received;
    }

    private List<Integer> numbers(ResultSet rows) throws SQLException {
        List<Integer> numbers = new ArrayList<>();
        while (rows.next()) {
            numbers.add(rows.getInt(1));
        }
        return numbers;
    }

    private Driver driver(String version) throws Exception {
        if (version.equals("current")) {
            return new com.mysql.cj.jdbc.Driver();
        }
        Path jar = Folders.project().resolve("it-tests/target/dependency/mysql-connector-j-" + version + ".jar");
        URLClassLoader loader =
                new URLClassLoader(new URL[] {jar.toUri().toURL()}, ClassLoader.getPlatformClassLoader());
        return (Driver) loader.loadClass("com.mysql.cj.jdbc.NonRegisteringDriver")
                .getConstructor()
                .newInstance();
    }
}
