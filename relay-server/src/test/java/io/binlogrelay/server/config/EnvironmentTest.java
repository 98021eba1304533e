package io.binlogrelay.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** KEY_env. {@link ConfigReferenceTest} tries it on every key. */
class EnvironmentTest {
    private static final String SHARED = """
            server_id_env = "ID"
            data_dir_env = "DATA"

            [source]
            addresses_env = "SOURCES"
            user = "repl"
            password_env = "PASSWORD"
            semi_sync_env = "SEMI"
            """;

    @TempDir
    Path folder;

    private final Map<String, String> environment = new HashMap<>(Map.of(
            "ID", "9007\r", "DATA", " shard7\n", "SOURCES", "db1, [::1]:3310", "PASSWORD", " 12 ", "SEMI", "TRUE"));

    @Test
    void spaceAroundAValueIsDroppedButNotFromAPassword() throws Exception {
        RelayConfig config = load(SHARED);

        assertThat(config.serverId()).isEqualTo(9007);
        assertThat(config.dataDir()).isEqualTo(folder.resolve("shard7"));
        assertThat(config.source().addresses()).containsExactly(new Endpoint("db1", 3306), new Endpoint("::1", 3310));
        assertThat(config.source().semiSync()).isTrue();
        assertThat(config.source().login().password().reveal()).isEqualTo(" 12 ");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ID      | hunter2              | :1: server_id, from $ID: must be a whole number
            ID      | 0                    | :1: server_id, from $ID: must be from 1 to
            ID      | 99999999999999999999 | :1: server_id, from $ID: must be a whole number
            ID      | ''                   | :1: server_id_env: the environment variable ID is not set, or is empty
            DATA    | ' '                  | :2: data_dir, from $DATA: must be a path
            SOURCES | db1,,db2             | :5: source.addresses, from $SOURCES, entry 2:
            SOURCES | ["db1"]              | :5: source.addresses, from $SOURCES, entry 1:
            SEMI    | hunter2              | :8: source.semi_sync, from $SEMI: must be true or false
            """)
    void aBadValueIsOneMistakeThatNamesTheVariableAndNotItsContent(String variable, String content, String expected) {
        environment.put(variable, content);

        assertThat(errors(SHARED)).singleElement().asString().contains(expected).doesNotContain("hunter2");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            user_env = "ID"             | source.user_env: conflicts with user
            addresses = ["db1"]         | source.addresses_env: conflicts with addresses
            read_timeout_env = 5        | must be the name of an environment variable
            read_timeout_env = "hunter2"| the environment variable of that name is not set
            read_timeuot_env = "ID"     | did you mean read_timeout_env?
            park_timeout_env = "ID"     | it belongs above the first section
            password_env_env = "ID"     | source.password_env_env: unknown key
            """)
    void aMistakeInTheFileIsNamed(String line, String expected) {
        assertThat(errors(SHARED + line))
                .singleElement()
                .asString()
                .contains(expected)
                .doesNotContain("hunter2");
    }

    @Test
    void aSectionCannotComeFromAVariable() {
        assertThat(errors("archive_env = 'ID'\nlisten_env = 'ID'\n" + SHARED))
                .hasSize(2)
                .allMatch(error -> error.contains("_env: unknown key"));
    }

    @Test
    void theSampleStatefulSetsConfigLoadsWithItsPodsVariables() throws Exception {
        String yaml = Files.readString(Path.of("../conf/statefulset.yaml"));
        Pattern.compile("name: (RELAY_\\w+), value: \"?([^\"}]+)")
                .matcher(yaml)
                .results()
                .forEach(variable -> environment.put(variable.group(1), variable.group(2)));
        Files.writeString(folder.resolve("source.password"), "a\n");
        Files.writeString(folder.resolve("replica.password"), "b\n");

        RelayConfig config = load(yaml.split("relay.toml: \\|\n|\n---", -1)[1].stripIndent());

        assertThat(config.name()).isEqualTo("shard7");
        assertThat(config.source().addresses()).hasSize(2);
        assertThat(yaml)
                .contains(
                        "mysql, containerPort: " + config.listen().address().port(),
                        "http, containerPort: " + config.http().address().port(),
                        "mountPath: " + config.dataDir().getParent() + "}");
    }

    private List<String> errors(String toml) {
        return catchThrowableOfType(ConfigException.class, () -> load(toml)).errors();
    }

    private RelayConfig load(String toml) throws IOException, ConfigException {
        Path file = Files.writeString(folder.resolve("relay.toml"), toml);
        return ConfigFile.read(file, environment, new ConfigSchema(4L << 30)::read);
    }
}
