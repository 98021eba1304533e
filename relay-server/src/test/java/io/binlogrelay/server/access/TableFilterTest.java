package io.binlogrelay.server.access;

import static io.binlogrelay.server.access.NameCase.INSENSITIVE;
import static io.binlogrelay.server.access.NameCase.SENSITIVE;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A filter is written as its patterns, with a minus before each that it excludes. */
class TableFilterTest {
    @ParameterizedTest
    @CsvSource({
        "'',                  true,  true",
        "shop.orders,         true,  true",
        "shop.users shop.o*,  true,  true",
        "shop.users,          false, false",
        "SHOP.*,              false, true",
        "-shop.users,         true,  true",
        "-shop.ORDERS,        true,  false",
        "shop.orders -*.o*,   false, false"
    })
    void allowsWhatItListsAndDoesNotExclude(String filter, boolean exact, boolean anyCase) {
        TableName orders = new TableName("shop", "orders");

        assertThat(filter(filter).allows(orders, SENSITIVE)).isEqualTo(exact);
        assertThat(filter(filter).allows(orders, INSENSITIVE)).isEqualTo(anyCase);
        assertThat(filter(filter).restricts()).isEqualTo(!filter.isEmpty());
    }

    @ParameterizedTest
    @CsvSource({
        "'',                     true",
        "shop.orders,            true",
        "*.orders,               true",
        "hr.*,                   false",
        "-shop.orders,           true",
        "-s*.*,                  false",
        "*.* -shop.*,            false",
        "shop.o* -shop.orders,   true",
        "shop.orders -shop.o*,   false"
    })
    void allowsADatabaseThatCouldHoldAnAllowedTable(String filter, boolean allowed) {
        assertThat(filter(filter).allowsDatabase("shop", SENSITIVE)).isEqualTo(allowed);
    }

    @Test
    void orderPlaysNoPart() {
        assertThat(filter("a.b c.d -e.f -g.h")).isEqualTo(filter("-g.h c.d -e.f a.b"));
    }

    @ParameterizedTest(name = "from [{0}] to [{1}]")
    @CsvSource({
        "a.b,       a.b,       true",
        "a.b,       a.b a.c,   true",
        "a.b*,      a.*,       true",
        "a.* -a.b,  '',        true",
        "a.* -a.b*, a.* -a.b,  true",
        "'',        a.*,       false",
        "'',        -a.b,      false",
        "a.b a.c,   a.b,       false",
        "a.b,       A.b,       false",
        "a.* -a.b,  a.* -a.b*, false"
    })
    void tellsAReloadThatTakesNothingAway(String before, String after, boolean covers) {
        assertThat(new Access(true, filter(after)).covers(new Access(true, filter(before))))
                .isEqualTo(covers);
    }

    @Test
    void losingTheDumpTakesAwayAndGainingItDoesNot() {
        Access nothing = new Access(false, TableFilter.NONE);
        assertThat(nothing.covers(Access.EVERYTHING)).isFalse();
        assertThat(nothing.covers(nothing)).isTrue();
        assertThat(new Access(true, filter("a.b")).covers(nothing)).isTrue();
    }

    @Test
    void neverCoversAFilterThatAllowsATableWhichItDoesNot() {
        List<String> patterns = List.of("", "*.*", "d.a", "d.A", "d.a*", "d.*b", "d.a*b", "*.ab");
        List<TableFilter> filters = patterns.stream()
                .flatMap(listed -> patterns.stream().map(excluded -> filter(listed + " -" + excluded)))
                .toList();
        List<TableName> names = List.of("d", "e").stream()
                .flatMap(database ->
                        List.of("a", "A", "b", "ab", "aB", "axb").stream().map(table -> new TableName(database, table)))
                .toList();

        for (TableFilter after : filters) {
            for (TableFilter before : filters.stream().filter(after::covers).toList()) {
                for (NameCase nameCase : NameCase.values()) {
                    assertThat(names)
                            .describedAs("from %s to %s", before, after)
                            .noneMatch(name -> before.allows(name, nameCase) && !after.allows(name, nameCase));
                }
            }
        }
    }

    private static TableFilter filter(String written) {
        return new TableFilter(patterns(written, false), patterns(written, true), TableFilter.Unfilterable.STOP);
    }

    private static Set<TablePattern> patterns(String written, boolean excluded) {
        return Arrays.stream(written.split(" "))
                .filter(word -> word.contains(".") && word.startsWith("-") == excluded)
                .map(word -> TablePattern.parse(word.substring(excluded ? 1 : 0)))
                .collect(Collectors.toSet());
    }
}
