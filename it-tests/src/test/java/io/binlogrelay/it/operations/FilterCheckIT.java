package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Login;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The check command's warnings of filters that do not fit the source's grants or the stored tables. */
class FilterCheckIT {
    private static final String BEYOND = " can stream more than its pass-through grants allow";
    private static final String WITHIN = " can stream only tables that";

    @AutoClose
    final Lab lab = new Lab();

    @ParameterizedTest
    @EnumSource(names = {"V5_7", "V9_6"})
    void comparesEachStreamWithItsGrants(MysqlVersion version) {
        Mysql source = lab.source(version);
        createShop(source);
        source.exec(
                "CREATE TABLE shop.carts (id INT PRIMARY KEY)",
                "CREATE TABLE shop.lines (cart INT, FOREIGN KEY (cart) REFERENCES carts (id) ON DELETE CASCADE)");
        Relay relay = lab.relay(source)
                .account(user(source, "orphan", "SELECT ON shop.lines"), passThrough("shop.lines"))
                .account(user(source, "family", "SELECT ON shop.*"), passThrough("shop.lines", "shop.carts"))
                .account(user(source, "around", "REPLICATION SLAVE ON *.*"), passThrough("shop.orders"))
                .account(user(source, "open", "SELECT ON shop.orders"), passThrough())
                .account(user(source, "fitting", "SELECT ON shop.orders"), passThrough("shop.orders"))
                .account(user(source, "mute", "SELECT ON shop.orders"), Map.of("pass_through", true, "dump", false))
                .account(user(source, "global", "SELECT ON *.*"), passThrough())
                .account(user(source, "streams", "REPLICATION SLAVE ON *.*"), passThrough())
                .account(user(source, "wild", "SELECT ON `shop\\_%`.*"), passThrough("shop*.*"))
                .account(user(source, "narrow", "SELECT (id), INSERT ON shop.users"), passThrough("shop.users"));

        assertThat(check(relay))
                .contains("open" + BEYOND, "tables = [\"shop.orders\"]")
                .contains("wild" + BEYOND, "tables = [\"shop_*.*\"]")
                .contains("narrow" + BEYOND, "columns of shop.users")
                .contains("fitting" + WITHIN, "global" + WITHIN, "streams has REPLICATION SLAVE")
                .contains(
                        "orphan gets tables with foreign keys to tables that it does not get: shop.lines -> shop.carts")
                .contains("around may not read the whole binlog", "a source_user without that right")
                .contains("patterns were not tried", "0 faults")
                .doesNotContain("mute can", "family gets", "binlog_encryption");
        assertThat(relay.dataDir()).doesNotExist();
    }

    @Test
    void seesRolesAndPartialRevokesAlsoThroughAParentRelay() {
        Mysql source = lab.source("--partial-revokes=ON");
        createShop(source);
        source.exec("CREATE ROLE reader, team", "GRANT SELECT ON shop.orders TO reader", "GRANT reader TO team");
        Login member = user(source, "clerk", "team");
        Login most = user(source, "most", "SELECT ON *.*");
        source.exec("REVOKE SELECT ON shop.* FROM most", "SET GLOBAL sql_mode = 'ANSI_QUOTES'");
        Relay parent = lab.relay(source).account(member, passThrough()).account(most, passThrough());
        Relay child = lab.relay(parent.start()).account(member, passThrough()).account(most, passThrough());

        for (Relay relay : List.of(parent, child)) {
            assertThat(check(relay))
                    .contains("clerk" + BEYOND, " tables = [\"shop.orders\"]")
                    .contains("most" + BEYOND, "exclude_tables = [\"shop.*\"]");
        }

        child.account(member, passThrough("shop.orders"))
                .account(most, Map.of("pass_through", true, "exclude_tables", List.of("shop.*")));
        assertThat(check(child)).contains("clerk" + WITHIN, "most" + WITHIN);
    }

    @Test
    void triesPatternsOnTheStoreOfARunningRelay() {
        Mysql source = lab.source();
        createShop(source);
        source.exec(
                "CREATE TABLE shop.idle (id INT)",
                "RESET BINARY LOGS AND GTIDS",
                "INSERT INTO shop.orders VALUES (1)",
                "CREATE TABLE shop.fresh (id INT)",
                "FLUSH BINARY LOGS",
                "SET binlog_transaction_compression = ON",
                "INSERT INTO shop.users VALUES (1, REPEAT('a', 200))");
        assertThat(source.sql().rows("SHOW BINLOG EVENTS IN 'binlog.000002'").toString())
                .contains("Transaction_payload");
        Map<String, ?> filter = Map.of(
                "tables", List.of("shop.orders", "shop.fresh", "shop.use*"), "exclude_tables", List.of("shop.idle"));
        Relay relay = lab.relay(source).account(new Login("team", "secret"), filter);
        relay.start().awaitCaughtUp(source);

        assertThat(check(relay))
                .contains("shop.idle in exclude_tables of account team matches no stored table (searched all ")
                .containsOnlyOnce("matches no stored table");
    }

    /** Later versions take this setting only when their data folder is made. */
    @Test
    void ignoresCaseIfTheSourceDoes() {
        Mysql source = lab.source(MysqlVersion.V5_7, "--lower-case-table-names=1");
        createShop(source);
        Relay relay =
                lab.relay(source).account(user(source, "team", "SELECT ON shop.orders"), passThrough("Shop.Orders"));
        relay.start().awaitCaughtUp(source);

        assertThat(check(relay)).contains("team" + WITHIN, "each table pattern matches a stored table");
    }

    private static void createShop(Mysql source) {
        source.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.orders (id INT)",
                "CREATE TABLE shop.users (id INT, name TEXT)");
    }

    private static Login user(Mysql source, String name, String grant) {
        source.exec("CREATE USER " + name + " IDENTIFIED BY 'secret'", "GRANT " + grant + " TO " + name);
        return new Login(name, "secret");
    }

    private static Map<String, ?> passThrough(String... tables) {
        return tables.length == 0
                ? Map.of("pass_through", true)
                : Map.of("pass_through", true, "tables", List.of(tables));
    }

    private static String check(Relay relay) {
        return relay.cliWithConfig("check").orFail();
    }
}
