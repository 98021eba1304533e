package io.binlogrelay.it.cdc;

import static io.binlogrelay.it.cdc.Accounts.CDC;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Packets;
import io.binlogrelay.it.wire.ServerException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** How source sessions are opened, limited and ended, and what never reaches the source. */
class PassThroughIT extends CdcSetup {
    private static final int CAP = 3;

    /** Hours of work in which MySQL never looks at its socket. */
    private static final String BUSY = "SELECT BENCHMARK(100000000000, SHA2(n, 512)) FROM shop.numbers";

    @BeforeAll
    void start() {
        useSource(lab.source("--local-infile=ON"), "ALL");
        Shop.createNumbers(source);
        relay = newRelay()
                .account(
                        new Login("alias", "alias-secret"),
                        Map.of("pass_through", true, "source_user", "cdc", "source_password", CDC.password()))
                .account(new Login("stranger", "stranger-secret"), Map.of("pass_through", true))
                .set("pass_through.max_connections", CAP)
                .set("pass_through.max_queued", 1)
                .jvmFlags("-Xmx96m", "-XX:MaxDirectMemorySize=96m")
                .start();
    }

    @AfterEach
    void noSessionStaysOnTheSource() {
        link.resume();
        Accounts.awaitSessions(source, 0);
    }

    @Test
    void clientsThatLeaveAtAnyMomentGiveTheirPlacesBack() throws Exception {
        for (int i = 0; i < 60; i++) {
            try (DumpClient client = DumpClient.connect(relay.port(), CDC, Map.of())) {
                client.query("SET @round = " + i);
                client.packets().command(("\3" + (i % 3 == 0 ? "SHOW MASTER STATUS" : BUSY)).getBytes(UTF_8));
                Thread.sleep(i / 3);
            }
        }
        noSessionStaysOnTheSource();

        List<Sql> all =
                Stream.generate(() -> Sql.connect(relay.port(), CDC)).limit(CAP).toList();
        all.forEach(sql -> sql.exec("USE shop"));
        // A connection that ends one of the abandoned statements may still be there.
        Accounts.awaitSessions(source, CAP);
        all.forEach(Sql::close);
    }

    @Test
    void aRelayOfARelayPassesThrough() throws IOException {
        try (Relay child = Accounts.withPassThrough(lab.relay(relay)).start();
                DumpClient client = DumpClient.connect(child.port(), CDC, Map.of())) {
            client.query("FLUSH TABLES WITH READ LOCK");
            assertThat(client.query("SHOW MASTER STATUS").get(0))
                    .startsWith(
                            source.position().file(),
                            Long.toString(source.position().offset()));
        }
    }

    @Test
    void theMysqlClientChangesDatabaseAndSendsQueryAttributes() {
        String script = "USE shop\nquery_attributes a b\nSELECT DATABASE(), COUNT(*) FROM numbers;";
        assertThat(source.version()
                        .client("mysql", relay.port(), CDC, "-NBe", script)
                        .orFail())
                .isEqualTo("shop\t1000\n");
    }

    @Test
    void theSourceIsDialledByTheFirstStatementThatNeedsItAndGetsTheEarlierSettings() {
        int before = link.connections();
        try (Sql sql = Sql.connect(relay.port(), new Login("alias", "alias-secret"))) {
            sql.exec("SET @mark = 'früh'", "SET time_zone = '+03:00'", "SELECT 1", "SHOW BINARY LOGS");
            assertThat(link.connections()).isEqualTo(before);

            assertThat(sql.value("SELECT CONCAT_WS(' ', @mark, @@time_zone, CURRENT_USER()) FROM shop.numbers LIMIT 1"))
                    .isEqualTo("früh +03:00 cdc@%");
            assertThat(sql.number("SELECT @@server_id")).isEqualTo(relay.serverId());
            assertThat(sql.row("SHOW VARIABLES LIKE 'time_zone'")).containsValue("+03:00");
            assertThat(link.connections()).isEqualTo(before + 1);
        }
    }

    @Test
    void rowsOfAnySizePassAndASlowReaderHoldsTheSourceBack() throws Exception {
        try (DumpClient client = DumpClient.connect(relay.port(), CDC, Map.of())) {
            // With its 4 bytes of length, the first cell fills a packet exactly.
            for (int size : new int[] {Packets.MAX_PAYLOAD - 4, 40_000_000}) {
                String sql = "SELECT REPEAT('x', " + size + ") FROM shop.numbers LIMIT 1";
                assertThat(client.query(sql).get(0).get(0).length()).isEqualTo(size);
            }
        }
        try (Sql sql = Sql.connect(relay.port(), CDC);
                Statement statement = sql.jdbc().createStatement()) {
            statement.setFetchSize(Integer.MIN_VALUE);
            ResultSet rows = statement.executeQuery("SELECT n, REPEAT('x', 300000) FROM shop.numbers");
            lab.await(
                    "the source to wait for the reader",
                    () -> runningOnSource("state = 'Sending to client' AND time >= 2"));
            int count = 0;
            while (rows.next()) {
                count++;
            }
            assertThat(count).isEqualTo(1000);
        }
    }

    @Test
    void cancellingAStatementKeepsTheSession() throws Exception {
        try (Sql sql = Sql.connect(relay.port(), CDC);
                Statement statement = sql.jdbc().createStatement()) {
            sql.exec("CREATE TEMPORARY TABLE shop.mine SELECT 7");
            statement.setQueryTimeout(1);

            assertThatThrownBy(() -> statement.execute(BUSY)).isInstanceOf(java.sql.SQLTimeoutException.class);
            assertThat(sql.number("SELECT * FROM shop.mine")).isEqualTo(7);
        }
    }

    @Test
    void aClientThatVanishesInMidStatementLeavesNoLock() throws IOException {
        try (DumpClient client = DumpClient.connect(relay.port(), CDC, Map.of())) {
            client.query("FLUSH TABLES WITH READ LOCK");
            client.packets().command(("\3" + BUSY).getBytes(UTF_8));
            lab.await("the statement to run", () -> runningOnSource("info LIKE 'SELECT BENCHMARK%'"));
        }
        try (Sql writer = source.connect()) {
            writer.exec(
                    "SET lock_wait_timeout = " + Lab.PATIENCE.toSeconds(), "CREATE TABLE shop.after_the_lock (n INT)");
        }
    }

    @Test
    void aRelayThatIsStoppedEndsTheStatementsItPassedOn() throws IOException {
        try (Relay stopping = Accounts.withPassThrough(lab.relay(source)).start();
                DumpClient client = DumpClient.connect(stopping.port(), CDC, Map.of())) {
            client.packets().command(("\3" + BUSY).getBytes(UTF_8));
            lab.await("the statement to run", () -> runningOnSource("info LIKE 'SELECT BENCHMARK%'"));

            stopping.stop();
            lab.await("the statement to end", () -> !runningOnSource("TRUE"));
        }
    }

    @Test
    void aLostSourceSessionClosesItsClient() {
        try (DumpClient client = DumpClient.connect(relay.port(), CDC, Map.of())) {
            source.exec("KILL "
                    + client.query("SELECT CONNECTION_ID() FROM shop.numbers LIMIT 1")
                            .get(0)
                            .get(0));

            assertThatThrownBy(client.packets()::read).isInstanceOf(java.io.EOFException.class);
        }
    }

    @Test
    void pastTheCapClientsQueueAndPastTheQueueTheyAreRefused() {
        List<Sql> holders =
                Stream.generate(() -> Sql.connect(relay.port(), CDC)).limit(CAP).toList();
        holders.forEach(sql -> sql.exec("USE shop"));
        try (Sql queued = Sql.connect(relay.port(), CDC);
                Sql late = Sql.connect(relay.port(), CDC)) {
            CompletableFuture<Long> count =
                    CompletableFuture.supplyAsync(() -> queued.number("SELECT COUNT(*) FROM shop.numbers"));
            lab.await(
                    "a client to queue",
                    () -> relay.sql().rows("SHOW PROCESSLIST").stream()
                            .anyMatch(row -> row.get("User").equals("cdc")
                                    && row.get("Command").equals("Query")));

            // Nor may the relay's own position stand in for the source's now.
            assertThatThrownBy(() -> late.exec("SHOW BINARY LOG STATUS"))
                    .hasMessageContaining("pass_through.max_queued");
            assertThat(Accounts.sessions(source)).isEqualTo(CAP);
            holders.get(0).close();
            assertThat(count.join()).isEqualTo(1000);
        } finally {
            holders.forEach(Sql::close);
        }
    }

    @Test
    void withTheSourceAwayOnlyItsStatementsFail() {
        relay.awaitCaughtUp(source);
        link.refuse();
        try (Sql sql = Sql.connect(relay.port(), CDC)) {
            assertThatThrownBy(() -> sql.exec("SHOW DATABASES")).hasMessageContaining("needs the source");
            assertThat(sql.value("SHOW BINARY LOG STATUS"))
                    .isEqualTo(source.position().file());

            link.resume();
            assertThat(sql.column("SHOW DATABASES")).contains("shop");
        }
    }

    @Test
    void aSnapshotOfAnotherServerAtTheSourcesAddressGetsNoPosition() {
        try (Mysql other = lab.source()) {
            Accounts.create(other, "ALL");
            link.retarget(other.port());
            try (Sql sql = Sql.connect(relay.port(), CDC)) {
                sql.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT");

                assertThatThrownBy(() -> sql.exec("SHOW BINARY LOG STATUS"))
                        .hasMessageContaining("not the server that the relay follows");
            }
        } finally {
            link.retarget(source.port());
        }
    }

    @Test
    void refusalsSayWhoRefusedAndWhy() {
        try (Sql plain = Sql.connect(relay.port(), Login.REPLICA);
                Sql stranger = Sql.connect(relay.port(), new Login("stranger", "stranger-secret"))) {
            assertThatThrownBy(() -> plain.exec("SHOW DATABASES")).hasMessageContaining("pass_through");
            assertThatThrownBy(() -> stranger.exec("SHOW DATABASES"))
                    .hasMessageContaining("The source refused the pass-through login");
        }
    }

    @Test
    void loadDataLocalIsRefusedAndTheSessionLives() throws IOException {
        Path file = Files.writeString(lab.folder("load").resolve("rows.txt"), "5000\n");
        try (Sql sql = Sql.connect(relay.port(), CDC, "allowLoadLocalInfile=true")) {
            assertThatThrownBy(() -> sql.exec("LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE shop.numbers"))
                    .hasMessageContaining("Loading local data is disabled");
            assertThat(sql.number("SELECT MAX(n) FROM shop.numbers")).isEqualTo(1000);
        }
    }

    @Test
    void controlStatementsNeverReachTheSourceHoweverTheyAreSent() {
        String kill = "KILL " + source.sql().value("SELECT CONNECTION_ID()");
        int before = link.queries().size();
        try (Sql sql = Sql.connect(
                relay.port(),
                CDC,
                "allowMultiQueries=true",
                "useServerPrepStmts=true",
                "emulateUnsupportedPstmts=false")) {
            sql.exec("USE shop");
            for (String control :
                    List.of(kill, "PURGE BINARY LOGS BEFORE NOW()", "RESET BINARY LOGS AND GTIDS", "STOP REPLICA")) {
                for (String form : List.of("%s", "DO 1; %s", "/*!50000 %s */", "PREPARE p FROM '%s'")) {
                    assertThatThrownBy(() -> sql.exec(form.formatted(control))).isInstanceOf(ServerException.class);
                }
                assertThatThrownBy(() -> sql.jdbc().prepareStatement(control).execute())
                        .isInstanceOf(SQLException.class);
            }
        }
        assertThat(link.queries().stream().skip(before))
                .contains("USE shop")
                .noneMatch(query -> query.matches("(?s).*(KILL|PURGE |RESET|STOP).*"));
    }

    private boolean runningOnSource(String condition) {
        return !source.sql()
                .rows("SELECT id FROM information_schema.processlist WHERE user = 'cdc' AND " + condition)
                .isEmpty();
    }
}
