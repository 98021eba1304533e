package io.binlogrelay.server.access;

import static io.binlogrelay.server.access.NameCase.INSENSITIVE;
import static io.binlogrelay.server.access.NameCase.SENSITIVE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TablePatternTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            shop.orders       | shop   | orders
            ' shop.order_* '  | shop   | order_*
            my-db.$1          | my-db  | $1
            café.表           | café   | 表
            `a.b`.`c ``d%`    | a.b    | c `d%
            """)
    void readsBothPartsAndPrintsThemBack(String text, String database, String table) {
        TablePattern pattern = TablePattern.parse(text);

        assertThat(pattern).isEqualTo(new TablePattern(database, table));
        assertThat(pattern).hasToString(text.strip());
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "*", "orders", "shop.", ".t", "a.b.c", "a.b,a.c", "a. b", "``.t", "a.`b", "a.b\u200b"})
    void refusesWhatIsNotOneDatabaseAndTable(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> TablePattern.parse(text))
                .withMessageContaining("must be one database.table");
    }

    @ParameterizedTest
    @ValueSource(strings = {"shop.order%", "shop.order?"})
    void refusesOtherWildcards(String text) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> TablePattern.parse(text))
                .withMessageContaining("the only wildcard is *");
    }

    @Test
    void refusesANameThatMysqlCannotHave() {
        assertThat(TablePattern.parse("d." + "t".repeat(64) + "*").table()).hasSize(65);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> TablePattern.parse("d." + "t".repeat(65)))
                .withMessageContaining("over 64 characters");
    }

    @ParameterizedTest
    @CsvSource({
        "shop.orders,  shop,  orders,   true,  true",
        "shop.orders,  Shop,  ORDERS,   false, true",
        "shop.é,       shop,  É,        false, true",
        "shop.é,       shop,  e,        false, false",
        "shop.order_*, shop,  order_,   true,  true",
        "shop.order_*, shop,  orders,   false, false",
        "shop.orders,  shop2, orders,   false, false",
        "s*.t,         s,     x.t,      false, false"
    })
    void comparesAsTheSourceDoes(String pattern, String database, String table, boolean exact, boolean anyCase) {
        TableName name = new TableName(database, table);

        assertThat(TablePattern.parse(pattern).matches(name, SENSITIVE)).isEqualTo(exact);
        assertThat(TablePattern.parse(pattern).matches(name, INSENSITIVE)).isEqualTo(anyCase);
    }

    @Property(seed = "31", tries = 5000)
    void aStarStandsForAnyText(
            @ForAll @Chars({'a', 'b', '*'}) @StringLength(min = 1, max = 6) String pattern,
            @ForAll @Chars({'a', 'b', '*'}) @StringLength(min = 1, max = 8) String table) {
        assertThat(new TablePattern("d", pattern).matches(new TableName("d", table), SENSITIVE))
                .isEqualTo(table.matches(pattern.replace("*", ".*")));
    }
}
