package io.binlogrelay.it.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Login;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Searches as a driver and a browser see them. {@code RowCounts} holds the counting to each version of MySQL. */
class SearchIT {
    private static final Login TEAM = new Login("team", Login.REPLICA.password());
    private static final String MARKUP = "<img src=x onerror=alert(1)>";

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Relay RELAY = LAB.relay(SOURCE)
            .account(TEAM, Map.of("tables", List.of("shop.orders"), "pass_through", true))
            .start();

    @BeforeAll
    static void write() {
        SOURCE.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.orders (id INT PRIMARY KEY)",
                "CREATE TABLE shop.`" + MARKUP + "` (b LONGBLOB)",
                "CREATE USER someone IDENTIFIED BY 'a password'",
                "INSERT INTO shop.orders VALUES (1), (2), (3)",
                "INSERT INTO shop.`" + MARKUP + "` VALUES (REPEAT('a', 600000)), (REPEAT('b', 600000))",
                "DELETE FROM shop.orders",
                "SET binlog_format = STATEMENT",
                "INSERT INTO shop.orders VALUES (4)",
                "SET binlog_format = ROW");
        SOURCE.rotate();
        RELAY.awaitCaughtUp(SOURCE);
        LAB.await(
                "the relay to summarise a file unasked", () -> Files.exists(RELAY.binlog("binlog.000001.tables.idx")));
    }

    @Test
    void aDriverGetsTheTransactionAndAWarningOfStatementFormat() throws SQLException {
        try (Sql sql = RELAY.connect();
                Statement statement = sql.jdbc().createStatement();
                ResultSet found = statement.executeQuery(
                        "SHOW BINLOG TRANSACTIONS TABLE 'shop.orders' OP DELETE SINCE NOW() - INTERVAL 1 HOUR")) {
            assertThat(found.next()).isTrue();
            assertThat(found.getLong("Rows")).isEqualTo(3);
            assertThat(SOURCE.sql()
                            .row("SHOW BINLOG EVENTS IN '%s' FROM %d LIMIT 1"
                                    .formatted(found.getString("Log_name"), found.getLong("Pos")))
                            .get("Info"))
                    .contains(found.getString("Gtid"));
            assertThat(found.next()).isFalse();
            assertThat(statement.getWarnings().getMessage()).contains("statement-format DML");
        }
    }

    @Test
    void anAdminSeesAnAccountStatementWithoutItsHashAndAFilteredAccountOnlyItsTable() {
        assertThat(RELAY.sql().rows("SHOW BINLOG TRANSACTIONS OP DDL"))
                .extracting(row -> row.get("Statement"))
                .contains("CREATE USER 'someone'@'%' IDENTIFIED <secret>");
        try (Sql team = Sql.connect(RELAY.port(), TEAM)) {
            for (String search : List.of("TRANSACTIONS", "TOP TABLES", "TOP TRANSACTIONS")) {
                assertThat(team.rows("SHOW BINLOG " + search).toString())
                        .contains("orders")
                        .doesNotContain("img", "someone");
            }
        }
    }

    @Test
    void thePageShowsTheBusiestTableAsText() throws IOException {
        try (Browser browser = new Browser(LAB)) {
            browser.open(RELAY);
            browser.awaitText("#tables li", "shop.`" + MARKUP + "`");
            assertThat(browser.texts("#tables img")).isEmpty();
            assertThat(browser.complaints()).isEmpty();
        }
    }

    @Test
    void verifyPassesAFolderWithSummaries() {
        RELAY.cli("verify", RELAY.dataDir().toString()).orFail();
    }
}
