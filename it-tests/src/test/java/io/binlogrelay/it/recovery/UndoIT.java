package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code undo} against MySQL 8.4. {@link UndoSoakIT} has the other versions. */
class UndoIT {
    @AutoClose
    static final Lab LAB = new Lab();

    private static Mysql source;
    private static Relay relay;
    private static Undoing undo;

    @BeforeAll
    static void start() {
        source = LAB.source();
        relay = LAB.relay(source).start();
        undo = new Undoing(source, relay);
    }

    @BeforeEach
    void createShop() {
        source.exec(
                "SET binlog_format = ROW, binlog_row_image = FULL, binlog_row_value_options = '', sql_log_bin = ON",
                "SET GLOBAL binlog_row_metadata = MINIMAL",
                "DROP DATABASE IF EXISTS shop",
                "CREATE DATABASE shop",
                "USE shop",
                "CREATE TABLE orders (id INT PRIMARY KEY, note TEXT, doc JSON)",
                "CREATE TABLE users (id INT PRIMARY KEY)",
                "INSERT INTO orders VALUES (1, 'a', '{\"n\": 1, \"text\": \"long enough for a partial update\"}'), (2, 'b', NULL)",
                "INSERT INTO users VALUES (1)");
    }

    @Test
    void randomTablesAreAsTheyWere() {
        undo.checkRandomTransactions(Long.getLong("undo.seed", 1), 3);
    }

    @Test
    void reversesOnlyTheNamedTableAndIsNotPutOffByWhatLeavesItsRowsAlone() throws IOException {
        String bad = undo.commit("BEGIN", "DELETE FROM orders", "DELETE FROM users", "COMMIT");
        source.exec(
                "CREATE TABLE kept LIKE orders",
                "ANALYZE TABLE orders",
                "INSERT INTO orders VALUES (3, 'c', NULL)",
                "DROP TABLE users");
        source.rotate();

        assertThat(undo.run(bad, "--table", "shop.ord*").orFail())
                .contains(bad, "rows to insert again: 2,", "no change to these rows", "foreign key", "unique key")
                .containsPattern("Left alone +shop.users");
        assertThat(Program.run(source.version()
                                .command("mysqlbinlog", "-v", undo.file().toString()))
                        .orFail())
                .containsSubsequence("INSERT INTO `shop`.`orders`", "@1=2", "INSERT INTO", "@1=1");
        undo.apply();

        assertThat(source.sql().column("SELECT id FROM orders ORDER BY id")).containsExactly("1", "2", "3");
        byte[] written = Files.readAllBytes(undo.file());
        assertThat(relay.cli("undo", "data", bad, "-o", undo.file().toString()).err())
                .contains("exists", "--force");
        assertThat(undo.file()).hasBinaryContent(written);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SET binlog_row_image = MINIMAL; DELETE FROM orders                                     |                                  | not full
            SET binlog_row_value_options = PARTIAL_JSON; UPDATE orders SET doc = JSON_SET(doc, '$.n', 2) |                            | partial JSON
            SET binlog_format = STATEMENT; DELETE FROM orders                                      |                                  | statement format
            DELETE FROM orders | SET sql_log_bin = OFF; ALTER TABLE orders DROP doc; SET sql_log_bin = ON; INSERT INTO orders VALUES (5, 'e') | columns of shop.orders have changed
            """)
    void refusesWhatItCannotReverseEvenWithForce(String statements, String later, String reason) {
        String bad = undo.commit(statements.split("; "));
        if (later != null) {
            source.exec(later.split("; "));
        }

        assertThat(undo.refusal(bad, "--force")).contains(reason);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            MINIMAL | UPDATE orders SET note = 'oops' | DELETE FROM orders WHERE id = 2                                       | changed the same rows of shop.orders
            FULL    | DELETE FROM orders              | INSERT INTO orders VALUES (2, 'another', NULL)                        | changed the same rows of shop.orders
            MINIMAL | UPDATE orders SET note = 'oops' | SET binlog_row_image = MINIMAL; UPDATE orders SET doc = '1' LIMIT 1   | images are not full
            MINIMAL | DELETE FROM orders              | SET binlog_format = STATEMENT; INSERT INTO orders (id) VALUES (9)     | in statement format
            """)
    void namesALaterChangeToTheSameRows(String metadata, String statement, String later, String reason) {
        source.exec("SET GLOBAL binlog_row_metadata = " + metadata);
        String bad = undo.commit(statement);
        String harmless = undo.commit("INSERT INTO orders VALUES (7, 'g', NULL)");
        source.rotate();
        String conflicting = undo.commit(later.split("; "));

        assertThat(undo.refusal(bad))
                .contains(conflicting + " at ", reason, "--force")
                .doesNotContain(harmless + " ");
    }

    /** The cascade is not logged, so the later change starts from values that the bad transaction did not leave. */
    @Test
    void withoutAKeyItSaysThatItIsUnsureAndWithOneItKnows() {
        source.exec(
                "CREATE TABLE carts (id INT PRIMARY KEY, user INT, n INT, FOREIGN KEY (user) REFERENCES users (id) ON DELETE SET NULL)",
                "INSERT INTO users VALUES (2)",
                "INSERT INTO carts VALUES (1, 2, 0)");
        String bad = undo.commit("UPDATE carts SET user = 1");
        source.exec("DELETE FROM users WHERE id = 1");
        String later = undo.commit("UPDATE carts SET n = 99");

        assertThat(undo.run(bad).orFail())
                .contains("warning: ", later, "--key shop.carts=N")
                .doesNotContain("no change");
        assertThat(undo.refusal(bad, "--key", "shop.carts=1")).contains(later, "the same rows");
    }

    @Test
    void withForceItWarnsAndOverwritesTheLaterChange() {
        String bad = undo.commit(
                "XA START 'y'", "UPDATE orders SET note = 'oops'", "XA END 'y'", "XA PREPARE 'y'", "XA COMMIT 'y'");
        String later = undo.commit("UPDATE orders SET note = 'newer' WHERE id = 1");

        Program.Result forced = undo.run(bad, "--force");
        forced.orFail();
        undo.apply();

        assertThat(forced.err()).contains("warning: ", later);
        assertThat(source.sql().column("SELECT note FROM orders ORDER BY id")).isEqualTo(List.of("a", "b"));
    }
}
