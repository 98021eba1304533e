package io.binlogrelay.server.config;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keeps docs/configuration.md and conf/relay.toml in step with the loader. */
class ConfigReferenceTest {
    private static final Path REFERENCE = Path.of("../docs/configuration.md");
    private static final Path SAMPLE = Path.of("../conf/relay.toml");
    private static final Pattern HEADING = Pattern.compile("## \\[+(\\w+)]+");
    private static final Pattern ROW = Pattern.compile("\\| `(\\w+)` \\| (.+?) \\| (yes|no) \\|.*");
    private static final Pattern LITERAL = Pattern.compile("`(\".*\"|\\d+|true|false)`");
    private static final Map<String, String> REQUIRED = Map.of(
            "server_id", "1",
            "data_dir", "'data'",
            "source.addresses", "['db1']",
            "source.user", "'repl'",
            "source.password", "'a'",
            "accounts.user", "'replica'",
            "accounts.password", "'b'",
            "archive.url", "'s3://one'",
            "archive.region", "'us-east-1'");

    /** One of these suits each key, and differs from its default. */
    private static final List<String> OTHER_VALUES = List.of(
            "77",
            "true",
            "false",
            "'7s'",
            "'7MiB'",
            "'refuse'",
            "'required'",
            "'zstd'",
            "'newest'",
            "['10.0.0.7']",
            "'pem'",
            "['shop.*']",
            "'withhold'",
            "'json'",
            "'read'",
            "'none'",
            "'7GiB'",
            "'s3://two'",
            "'http://127.0.0.1:7'",
            "'CN=a'");

    private record Row(String key, String defaultValue, boolean reloads) {}

    @TempDir
    Path folder;

    @Test
    void listsExactlyTheKeysThatTheLoaderKnows() throws Exception {
        Set<String> known = ConfigFile.read(write(REQUIRED), root -> {
            schema().read(root);
            return root.knownKeys();
        });
        List<String> keys = known.stream()
                .filter(key -> known.stream().noneMatch(other -> other.startsWith(key + ".")))
                .toList();

        assertThat(rows()).extracting(Row::key).containsExactlyInAnyOrderElementsOf(keys);
    }

    @Test
    void statesTheTrueDefaults() throws Exception {
        Map<String, String> spelledOut = new HashMap<>(REQUIRED);
        for (Row row : rows()) {
            Matcher literal = LITERAL.matcher(row.defaultValue());
            if (literal.matches()) {
                spelledOut.put(row.key(), literal.group(1));
            }
        }

        assertThat(spelledOut).hasSizeGreaterThan(REQUIRED.size());
        assertThat(load(write(spelledOut))).isEqualTo(load(write(REQUIRED)));
    }

    @Test
    void saysTrulyWhichKeysNeedARestart() throws Exception {
        Map<String, String> base = withEverySection();
        RelayConfig running = load(write(base));

        for (Row row : rows()) {
            // All ways to give a password set one value.
            String setting = row.key().replaceFirst("(?<=password|secret_key)_(file|env|hash)$", "");
            RelayConfig edited = load(write(withAnotherValue(base, setting)));

            assertThat(edited).as(setting).isNotEqualTo(running);
            assertThat(RestartKeys.changed(running, edited))
                    .as(row.key())
                    .isEqualTo(row.reloads() ? List.of() : List.of(setting));
            assertThat(ReloadedKeys.changed(running, running.reloadedFrom(edited)))
                    .as(row.key())
                    .satisfies(named -> {
                        if (setting.startsWith("accounts.")) {
                            assertThat(named).isNotEmpty().allMatch(name -> name.startsWith("account "));
                        } else {
                            assertThat(named).isEqualTo(row.reloads() ? List.of(setting) : List.of());
                        }
                    });
            assertThat(ReloadedKeys.changed(edited, load(folder.resolve("relay.toml"))))
                    .as(row.key())
                    .isEmpty();
        }
    }

    @Test
    void everyKeyMeansTheSameFromTheEnvironment() throws Exception {
        Map<String, String> base = withEverySection();
        for (Row row : rows()) {
            String key = row.key().replaceFirst("(?<=password|secret_key)_(file|env|hash)$", "");
            Map<String, String> values = withAnotherValue(base, key);
            RelayConfig fromFile = load(write(values));
            Map<String, String> environment = Map.of("V", values.remove(key).replaceAll("['\\[\\]]", ""));
            values.put(key + "_env", "'V'");

            assertThat(ConfigFile.read(write(values), environment, schema()::read))
                    .as(key)
                    .isEqualTo(fromFile);
        }
    }

    @Test
    void theSampleLoadsAndItsCommentedKeysShowTheDefaults() throws Exception {
        Files.writeString(folder.resolve("source.password"), "a\n");
        Files.writeString(folder.resolve("replica.password"), "b\n");
        String sample = Files.readString(SAMPLE).replaceAll("(?m)^#(?=\\[archive]|url|region)", "");
        String examples =
                "user|password|old_password|require_subject|tls_|ssl_ca|ssl_cert|ssl_key|allowed_networks|tables|exclude_tables|source_|min_free_disk"
                        + "|endpoint|access_key|secret_key|key_file|max_age|history|probe_interval";
        String uncommented = sample.replaceAll("(?m)^#(?!" + examples + ")(?=\\w)", "");

        assertThat(uncommented).isNotEqualTo(sample);
        assertThat(load(Files.writeString(folder.resolve("all.toml"), uncommented)))
                .isEqualTo(load(Files.writeString(folder.resolve("sample.toml"), sample)));
    }

    @Test
    void theConfigInTheReadmeLoadsAndProtectsTheDisk() throws Exception {
        String readme = Files.readString(Path.of("../README.md"));
        String toml = readme.split("```toml", -1)[1].split("```", -1)[0];
        Map<String, String> environment = Map.of("SOURCE_PASSWORD", "a", "REPLICA_PASSWORD", "b");

        RelayConfig config =
                ConfigFile.read(Files.writeString(folder.resolve("readme.toml"), toml), environment, schema()::read);

        assertThat(config.retention().minFreeBytes()).isPositive();
    }

    private Map<String, String> withEverySection() throws IOException {
        Files.writeString(folder.resolve("pem"), "one line");
        Files.writeString(folder.resolve("old-pem"), "another line");
        Map<String, String> base = new HashMap<>(REQUIRED);
        Stream.of(
                        "listen.tls_cert",
                        "listen.tls_key",
                        "listen.tls_ca",
                        "http.tls_cert",
                        "http.tls_key",
                        "source.ssl_cert",
                        "source.ssl_key")
                .forEach(key -> base.put(key, "'old-pem'"));
        base.put("source.ssl_mode", "'preferred'"); // Left out, it would change with ssl_ca.
        base.put("accounts.source_password", "'c'");
        base.put("archive.access_key", "'f'");
        base.put("archive.secret_key", "'g'");
        base.put("http.user", "'d'");
        base.put("http.password", "'e'");
        return base;
    }

    private Map<String, String> withAnotherValue(Map<String, String> base, String key) throws IOException {
        List<String> refusals = new ArrayList<>();
        for (String value : OTHER_VALUES) {
            Map<String, String> edited = new HashMap<>(base);
            edited.put(key, value);
            try {
                RelayConfig loaded = load(write(edited));
                if (!loaded.equals(load(write(base)))) {
                    return edited;
                }
            } catch (ConfigException e) {
                refusals.addAll(e.errors());
            }
        }
        throw new AssertionError("add a value for " + key + " to OTHER_VALUES: " + refusals);
    }

    private static List<Row> rows() throws IOException {
        List<Row> rows = new ArrayList<>();
        String prefix = "";
        for (String line : Files.readAllLines(REFERENCE)) {
            Matcher heading = HEADING.matcher(line);
            Matcher row = ROW.matcher(line);
            if (heading.matches()) {
                prefix = heading.group(1) + ".";
            } else if (row.matches()) {
                rows.add(new Row(
                        prefix + row.group(1), row.group(2), row.group(3).equals("yes")));
            }
        }
        return rows;
    }

    private Path write(Map<String, String> values) throws IOException {
        StringBuilder dotted = new StringBuilder();
        StringBuilder account = new StringBuilder("[[accounts]]\n");
        values.forEach((key, value) -> (key.startsWith("accounts.") ? account : dotted)
                .append(key.replace("accounts.", "") + " = " + value + "\n"));
        return Files.writeString(folder.resolve("relay.toml"), dotted.append(account));
    }

    private static RelayConfig load(Path file) throws ConfigException {
        return ConfigFile.read(file, schema()::read);
    }

    private static ConfigSchema schema() {
        return new ConfigSchema(4L << 30);
    }
}
