package io.binlogrelay.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AccessSchemaTest {
    /** What a test adds begins on line 10. */
    private static final String ACCOUNT = """
            server_id = 9001
            data_dir = "data"
            [source]
            addresses = ["db1"]
            user = "repl"
            password = "secret"
            [[accounts]]
            user = "orders-team"
            password = "secret"
            """;

    @TempDir
    Path folder;

    @Test
    void anAccountWithoutTheKeysReadsEverything() throws Exception {
        assertThat(load("")).isEqualTo(Access.EVERYTHING);
    }

    @Test
    void readsEachKey() throws Exception {
        TableFilter expected = new TableFilter(
                Set.of(new TablePattern("shop", "orders"), new TablePattern("shop", "order_*")),
                Set.of(new TablePattern("shop", "order_cards")),
                TableFilter.Unfilterable.WITHHOLD);

        assertThat(load("""
                tables = ["shop.orders", "shop.order_*", "shop.orders"]
                exclude_tables = ["shop.order_cards"]
                unfilterable = "withhold"
                """)).isEqualTo(new Access(true, expected));
        assertThat(load("dump = false")).isEqualTo(new Access(false, TableFilter.NONE));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            tables = ["orders"]                 | must be one database.table
            exclude_tables = ["shop.card%"]     | the only wildcard is *
            tables = []                         | one or more
            tables = "shop.orders"              | must be a list
            dump = "no"                         | true or false
            unfilterable = "pass"               | "withhold"
            """)
    void explainsAMistakeWithItsLine(String line, String advice) {
        assertThat(errors(line)).singleElement().asString().contains("relay.toml:10: accounts.", advice);
    }

    @Test
    void namesTheLineOfEachBadPatternInAList() {
        assertThat(errors("""
                tables = [
                  "shop.orders",
                  "users",
                  # Not yet in use.
                  "shop.a.b",
                ]
                """))
                .satisfiesExactly(
                        first -> assertThat(first).contains("relay.toml:12: accounts.tables, entry 2"),
                        second -> assertThat(second).contains("relay.toml:14: accounts.tables, entry 3"));
    }

    private List<String> errors(String lines) {
        return catchThrowableOfType(ConfigException.class, () -> load(lines)).errors();
    }

    private Access load(String lines) throws IOException, ConfigException {
        Path file = Files.writeString(folder.resolve("relay.toml"), ACCOUNT + lines);
        return ConfigFile.read(file, new ConfigSchema(4L << 30)::read)
                .accounts()
                .get(0)
                .access();
    }
}
