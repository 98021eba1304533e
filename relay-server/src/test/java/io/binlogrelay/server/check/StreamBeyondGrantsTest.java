package io.binlogrelay.server.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** FilterCheckIT has the lines that real servers print. */
class StreamBeyondGrantsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            # grants                                     | tables             | excluded  | the fix; none if no warning
            SELECT ON `shop`.`orders`                    |                    |           | tables = ["shop.orders"]
            SELECT ON `shop`.`orders`                    | shop.orders        |           |
            SELECT ON `shop`.`orders`                    | shop.order*        |           | tables = ["shop.orders"]
            SELECT ON `shop`.`orders`                    | Shop.orders        |           | dump = false
            SELECT ON `shop`.`orders`                    | shop.orders hr.pay | hr.*      |
            SELECT ON `shop`.`orders`                    |                    | shop.users| tables = ["shop.orders"]
            SELECT ON `shop`.*; SELECT ON `hr`.*         | *.orders           |           | tables = ["shop.orders", "hr.orders"]
            SELECT ON `shop`.*; SELECT ON `hr`.*         | shop.a* crm.*      |           | tables = ["shop.a*"]
            SELECT ON "shop"."a""b"; SELECT ON hr.pay    |                    |           | tables = ["shop.`a\\"b`", "hr.pay"]
            SELECT ON `a.b`.`c`` ON x.y TO d`            |                    |           | tables = ["`a.b`.`c`` ON x.y TO d`"]
            INSERT, UPDATE ON *.*                        |                    |           | dump = false
            USAGE ON *.*; EXECUTE ON PROCEDURE `a`.`b`   |                    |           | dump = false
            SELECT, RELOAD ON *.*                        |                    |           |
            ALL PRIVILEGES ON *.*                        |                    |           |
            ALL PRIVILEGES ON `shop`.*                   |                    |           | tables = ["shop.*"]
            RELOAD, REPLICATION SLAVE ON *.*             |                    |           |
            REPLICATION CLIENT ON *.*                    |                    |           | dump = false
            REPLICATION_SLAVE_ADMIN,XA_RECOVER_ADMIN ON *.* |                 |           | dump = false
            SELECT ON `shop\\_%`.*                       |                    |           | tables = ["shop_*.*"]
            SELECT ON `shop\\_%`.*                       | shop_eu*.a shop_.b |           |
            SELECT ON `shop\\_%`.*                       | shopping.a         |           | dump = false
            SELECT ON `shop_`.*                          | shop1.a            |           |
            SELECT ON `shop_%`.*                         | shop*.a            |           | tables = ["shop_*.a"]
            SELECT ON `%`.*                              |                    |           |
            SELECT ON `shop_`.`a`                        | shop1.a            |           | dump = false
            SELECT ON `*`.*; SELECT ON `shop`.`*`        | shop.*             |           | dump = false
            SELECT (`id`, `a, SELECT, b`) ON `shop`.`t`  | shop.t             |           | dump = false
            SELECT, UPDATE (id, n) ON `shop`.`t`         | shop.t             |           |
            """)
    void comparesAFilterWithGrants(
            String grants, @Nullable String tables, @Nullable String excluded, @Nullable String fix) {
        List<String> lines = Stream.of(grants.split("; "))
                .map(grant -> "GRANT " + grant + " TO `u`@`%`")
                .toList();

        CheckResult result = judge(lines, tables, excluded, NameCase.SENSITIVE, false);

        assertThat(result.level()).isEqualTo(fix == null ? CheckResult.Level.OK : CheckResult.Level.WARNING);
        assertThat(result.fix()).endsWith(fix == null ? "" : "\n" + fix);
    }

    @Test
    void aPartialRevokeMustBeExcluded() {
        List<String> lines = List.of(
                "GRANT SELECT, INSERT ON *.* TO `u`@`%`",
                "REVOKE SELECT ON `hr`.* FROM `u`@`%`",
                "REVOKE INSERT ON `shop`.* FROM `u`@`%`",
                "GRANT SELECT ON `hr`.`rooms` TO `u`@`%`");

        assertThat(judge(lines, null, "a.b", NameCase.SENSITIVE, true).fix())
                .endsWith("exclude_tables = [\"a.b\", \"hr.*\"]");
        assertThat(judge(lines, "*.pay", null, NameCase.SENSITIVE, true).text()).endsWith("lacks SELECT on hr.pay");
        assertThat(judge(lines, null, "h*.*", NameCase.SENSITIVE, true).fix()).isEmpty();
        assertThat(judge(lines, "shop.* hr.rooms", null, NameCase.SENSITIVE, true)
                        .fix())
                .isEmpty();
    }

    @Test
    void partialRevokesTurnWildcardsOff() {
        List<String> lines = List.of("GRANT SELECT ON `shop%`.* TO `u`@`%`");

        assertThat(judge(lines, "shop1.*", null, NameCase.SENSITIVE, false).fix())
                .isEmpty();
        assertThat(judge(lines, "shop1.*", null, NameCase.SENSITIVE, true).fix())
                .isNotEmpty();
    }

    @Test
    void comparesNamesAsTheSourceDoes() {
        List<String> lines = List.of("GRANT SELECT ON `shop`.* TO `u`@`%`", "GRANT SELECT ON `hr`.`pay` TO `u`@`%`");

        assertThat(judge(lines, "Shop.* HR.Pay", null, NameCase.INSENSITIVE, false)
                        .fix())
                .isEmpty();
        assertThat(judge(lines, "Shop.* HR.Pay", null, NameCase.SENSITIVE, false)
                        .text())
                .endsWith("lacks SELECT on HR.Pay, Shop.*");
    }

    @Test
    void readsAGrantOnAsManyColumnsAsATableCanHave() {
        String columns = IntStream.range(0, 4096).mapToObj(n -> "`c" + n + "`").collect(Collectors.joining(", "));
        List<String> lines = List.of("GRANT SELECT (" + columns + ") ON `shop`.`t` TO `u`@`%`");

        assertThat(judge(lines, "shop.t", null, NameCase.SENSITIVE, false).text())
                .contains("columns of shop.t does not count");
    }

    private static CheckResult judge(
            List<String> lines,
            @Nullable String tables,
            @Nullable String excluded,
            NameCase names,
            boolean partialRevokes) {
        TableFilter filter = new TableFilter(patterns(tables), patterns(excluded), TableFilter.Unfilterable.STOP);
        return StreamBeyondGrants.judge(
                "team", "u", new Access(true, filter), new Grants(lines, names, partialRevokes), names);
    }

    private static Set<TablePattern> patterns(@Nullable String list) {
        return list == null
                ? Set.of()
                : Stream.of(list.split(" ")).map(TablePattern::parse).collect(Collectors.toSet());
    }
}
