package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import java.util.SortedMap;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code undo} with every MySQL version, and that version's own mysqlbinlog and mysql. */
@Tag("soak")
@Timeout(1800)
class UndoSoakIT {
    @AutoClose
    private final Lab lab = new Lab();

    @ParameterizedTest
    @CsvSource({
        "V5_7, --gtid-mode=ON",
        "V5_7, --gtid-mode=OFF --binlog-checksum=NONE --log-bin-use-v1-row-events=ON",
        "V8_0, --gtid-mode=OFF",
        "V8_4, --binlog-row-metadata=FULL --binlog-checksum=NONE",
        "V9_6, --gtid-mode=ON",
        "V9_6, --binlog-row-metadata=FULL"
    })
    void randomTablesAreAsTheyWere(MysqlVersion version, String options) {
        Mysql source = lab.source(version, options.split(" "));

        new Undoing(source, lab.relay(source).start())
                .checkRandomTransactions(
                        Long.getLong("undo.seed", System.nanoTime()), Integer.getInteger("undo.rounds", 25));
    }

    /** From 9.6 on the source logs the child rows, so they come back too. */
    @ParameterizedTest
    @EnumSource(names = {"V8_4", "V9_6"})
    void cascadesComeBackOnlyIfTheyWereLogged(MysqlVersion version) {
        Mysql source = lab.source(version);
        Undoing undo = new Undoing(source, lab.relay(source).start());
        source.exec(
                "CREATE DATABASE shop",
                "USE shop",
                "CREATE TABLE carts (id INT PRIMARY KEY)",
                "CREATE TABLE items (id INT PRIMARY KEY, cart INT, FOREIGN KEY (cart) REFERENCES carts (id) ON DELETE CASCADE ON UPDATE CASCADE)",
                "INSERT INTO carts VALUES (1), (2)",
                "INSERT INTO items VALUES (10, 1), (11, 1), (20, 2)");
        SortedMap<String, String> before = source.tables();

        undo.run(undo.commit("UPDATE carts SET id = id + 100")).orFail();
        undo.apply();
        assertThat(source.tables()).isEqualTo(before);
        undo.run(undo.commit("DELETE FROM carts")).orFail();
        undo.apply();

        assertThat(source.sql().number("SELECT COUNT(*) FROM carts")).isEqualTo(2);
        assertThat(source.sql().number("SELECT COUNT(*) FROM items")).isEqualTo(version == MysqlVersion.V9_6 ? 3 : 0);
    }

    /** The new source's file repeats the transaction, which must not count as a later change. */
    @Test
    void seesLaterChangesAcrossAFailover() {
        Mysql old = lab.source();
        Replica next = lab.replica();
        Relay relay = lab.relay(old).start();
        old.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.t (id INT PRIMARY KEY, n INT)",
                "INSERT INTO shop.t VALUES (1, 0), (2, 0)");
        String untouched = new Undoing(old, relay).commit("UPDATE shop.t SET n = 1 WHERE id = 1");
        String touched = new Undoing(old, relay).commit("UPDATE shop.t SET n = 1 WHERE id = 2");
        next.followByGtid(old.port()).awaitEqual(old);
        relay.awaitCaughtUp(old);
        relay.exec("STOP REPLICA");
        old.kill();
        next.stopReplica();
        relay.repoint(next.port());
        relay.exec("START REPLICA");
        Undoing undo = new Undoing(next, relay);
        String later = undo.commit("UPDATE shop.t SET n = 2 WHERE id = 2");

        assertThat(undo.refusal(touched)).contains(later);
        undo.run(untouched).orFail();
        undo.apply();

        assertThat(next.sql().column("SELECT n FROM shop.t ORDER BY id")).containsExactly("0", "2");
    }

    /** Three million rows take two batches of fingerprints, and the row that is changed later is in the second. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aTransactionOfAGibibytePassesThroughASmallHeap(boolean compressed) {
        Mysql source = lab.source("--innodb-buffer-pool-size=512M");
        Relay relay = lab.relay(source).atFullSpeed().start();
        Undoing undo = new Undoing(source, relay);
        source.exec(
                "CREATE DATABASE big",
                "CREATE TABLE big.t (id INT PRIMARY KEY, body LONGBLOB)",
                "SET cte_max_recursion_depth = 3000, binlog_transaction_compression = " + compressed);
        SortedMap<String, String> before = source.tables();
        String huge = undo.commit(
                "BEGIN",
                "INSERT INTO big.t VALUES (-1, REPEAT('0123456789', 500000))",
                "INSERT INTO big.t WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < 2999)"
                        + " SELECT b.n * 3000 + a.n AS id, REPEAT('x', 350) FROM s a, s b WHERE b.n < 1000 ORDER BY id",
                "COMMIT");
        String later = undo.commit("UPDATE big.t SET body = '' WHERE id = 2999999");
        relay.jvmFlags("-Xmx48m");

        assertThat(undo.run(huge, "--force").err()).contains("warning: The later transaction " + later);
        assertThat(undo.file().toFile().length()).isGreaterThan(1L << 30);
        undo.apply();

        assertThat(source.tables()).isEqualTo(before);
    }
}
