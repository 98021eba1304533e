package io.binlogrelay.server.config;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigFileTest {
    private static final String MINIMAL = """
            server_id = 9001
            data_dir = "data"
            [source]
            addresses = ["db1", "[::1]:3310"]
            user = "repl"
            password = "sécrèt"
            """;
    private static final String PASSWORD_LINE = "password = \"sécrèt\"";

    @TempDir
    Path folder;

    private long heapBytes = 4L << 30;

    @Test
    void fillsInDefaultsAndResolvesPathsAgainstTheFile() throws Exception {
        RelayConfig config = load(MINIMAL);

        assertThat(config.dataDir()).isEqualTo(folder.resolve("data"));
        assertThat(config.source().addresses()).containsExactly(new Endpoint("db1", 3306), new Endpoint("::1", 3310));
        assertThat(config.source().login().password().reveal()).isEqualTo("sécrèt");
        assertThat(config.retention()).isEqualTo(new RelayConfig.Retention(null, null, null, Duration.ofHours(24)));
        assertThat(config.cacheBytes()).isEqualTo(256L << 20);
        assertThat(config.toString()).doesNotContain("sécrèt");
    }

    @Test
    void probesKeepThePaceOfMaxBackoffUntilTheyAreGivenTheirOwn() throws Exception {
        SourceConfig released = load(MINIMAL + "max_backoff = '3s'").source();
        SourceConfig separate =
                load(MINIMAL + "max_backoff = '3s'\nprobe_interval = '7s'").source();

        assertThat(released.probePeriod()).isEqualTo(Duration.ofSeconds(3));
        assertThat(released.pollInterval()).isEqualTo(Duration.ofMillis(200));
        assertThat(separate.probePeriod()).isEqualTo(Duration.ofSeconds(7));
        assertThat(separate.maxBackoff()).isEqualTo(Duration.ofSeconds(3));
    }

    @Test
    void cacheFitsASmallHeap() throws Exception {
        heapBytes = 128L << 20;

        assertThat(load(MINIMAL).cacheBytes()).isEqualTo(32L << 20);
        assertThat(errors("cache_size = \"100MiB\"\n" + MINIMAL))
                .singleElement()
                .asString()
                .contains("-Xmx");
    }

    @Test
    void readsAnyLineEndingAndAByteOrderMark() throws Exception {
        String saved = "\ufeff" + MINIMAL.replace(" = ", "\t=\t").replace("\n", "\r\n");

        assertThat(load(saved)).isEqualTo(load(MINIMAL));
        assertThat(load("# old Mac\r" + MINIMAL.replace('\n', '\r'))).isEqualTo(load(MINIMAL));
    }

    @Test
    void namesTheEncodingWhenItIsNotUtf8() throws Exception {
        Path file = Files.writeString(folder.resolve("latin1.toml"), MINIMAL, ISO_8859_1);

        assertThatThrownBy(() -> ConfigFile.load(file)).hasMessage(file + ": not UTF-8 text; save it as UTF-8");
    }

    @Test
    void reportsEveryMistakeWithKeyAndLine() {
        assertThat(errors("""
                        server_id = "7"
                        [source]
                        addresses = [
                          "db1:3306",
                          "db2:99999"]
                        user = "repl"
                        pasword = "x"
                        max_size = "1GB"
                        [[accounts]]
                        password = "x"
                        admin = "yes"
                        [retension]
                        """))
                .containsExactly(
                        ": data_dir: missing; name the folder for the binlog files",
                        ":1: server_id: must be a whole number from 1 to 4294967295, without quotes",
                        ":2: source.password: missing; set password, password_file or password_env",
                        ":5: source.addresses, entry 2: the port must be from 1 to 65535",
                        ":7: source.pasword: unknown key; did you mean password?",
                        ":8: source.max_size: unknown key here; it belongs in the retention section",
                        ":9: accounts.user: missing; name the user that logs in",
                        ":11: accounts.admin: must be true or false, without quotes",
                        ":12: retension: unknown key; did you mean retention?");
    }

    @Test
    void aSyntaxErrorHidesNoOtherMistakeAndInventsNone() {
        assertThat(errors(MINIMAL.replace("\"repl\"", "repl").replace("9001", "0")))
                .satisfiesExactly(
                        first -> assertThat(first).startsWith(":1: server_id: must be from 1"),
                        second -> assertThat(second).startsWith(":5: not valid TOML"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            read_timeout = "1s"                 | must be longer than heartbeat_period (1s)
            heartbeat_period = "1m"             | source.heartbeat_period: read_timeout (30s)
            connect_timeout = 10                | one of the units ms, s
            max_backoff = "0s"                  | from 1ms to 24d
            ssl_mode = "on"                     | one of "disabled", "preferred"
            ssl_mode = "VERIFY_CA"              | source.ssl_ca: missing
            ssl_cert = "relay.toml"             | source.ssl_key: missing
            ssl_ca = "absent.pem"               | absent.pem as a PEM file: no such file
            ssl_ca = "~/ca.pem"                 | no ~ in front
            start_at = "../binlog.000001"       | a file name such as
            password_env = "SET"                | conflicts with password
            user = "again"                      | already set on line 5
            start_at = “newest”                 | straight quotes
            ```toml                             | Markdown code fence
            ssl_ca = "C:\\certs"                | backslash
            [retention];max_age = "0d"          | leave the key out
            [retention];max_age = "6m"          | minutes or months
            [retention];consumer_grace = "1 m"  | minutes or months
            [[accounts]];user="a";password="p\\ts" | 'single quotes'
            [retention];max_size = 100          | a number and a unit
            [listen];address = 3307             | must be "host:port"
            [listen];address = "127.0.0.1:9307" | give each its own port
            [accounts];user = "a"               | double brackets
            [[listen]]                          | write [listen]
            [[accounts]];user="a";password="b";source_user="c"                | accounts.source_password: missing
            [[accounts]];user="a";password="b";allowed_networks=[]            | one or more
            [[accounts]];user="a";password="b";allowed_networks=["10.0.%"]    | and wildcards
            [[accounts]];user="a";password="b";allowed_networks=["::1/129"]   | at most 128
            [[accounts]];user="a";password="b";[[accounts]];user="a";password="c" | same name
            """)
    void explainsOneMistakeOnce(String addedLines, String advice) {
        assertThat(errors(MINIMAL + addedLines.replace(';', '\n') + "\n"))
                .singleElement()
                .asString()
                .contains(advice);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "password = hunter2",
                "password = \"hunter2",
                "password = \"a\"hunter2\"",
                "password = \"\\hunter2\"",
                "password = \"a\nhunter2 = 1",
                "password hunter2",
                "password: hunter2",
                "password = [\"hunter2\"]",
                "password = 2999999999999999999999hunter2",
                "password_env = \"hunter2\"",
                "passwd = \"hunter2\"",
                "password = \"\"\"hunter2",
                "password = \"x\"\n[listen]\naddress = \"repl:hunter2@db1:3306\""
            })
    void neverQuotesAMistypedPassword(String line) {
        assertThat(errors(MINIMAL.replace(PASSWORD_LINE, line))).isNotEmpty().noneMatch(text -> text.contains("unter"));
    }

    @Test
    void refusesEndlessNestingAndHugeFiles() {
        assertThat(errors("a = " + "[".repeat(100_000))).isNotEmpty();
        assertThat(errors("#".repeat(2 << 20))).containsExactly(": larger than the limit of 1.0 MiB");
    }

    @Test
    void takesPasswordsFromAFileOrTheEnvironment() throws Exception {
        Files.writeString(folder.resolve("pw"), "\ufeff pâté \r\n");
        Files.writeString(folder.resolve("empty"), "\n");

        assertThat(sourcePassword("password_file = \"pw\"")).isEqualTo(" pâté ");
        assertThat(sourcePassword("password_env = \"SET\"")).isEqualTo("from-env");
        assertThatThrownBy(() -> sourcePassword("password_file = \"empty\"")).hasMessageContaining("one line");
        assertThatThrownBy(() -> sourcePassword("password_env = \"UNSET\"")).hasMessageContaining("UNSET is not set");
        assertThatThrownBy(() -> sourcePassword("password_env = \"GARBLED\"")).hasMessageContaining("LC_ALL");
    }

    @Test
    void readsAnAccountsNetworksAndItsLoginOnTheSource() throws Exception {
        List<Account> accounts = load(MINIMAL + """
                [[accounts]]
                user = "plain"
                password = "a"
                [[accounts]]
                user = "cdc"
                password = "b"
                allowed_networks = ["10.1.2.3/16"]
                source_user = "snapshot"
                source_password_env = "SET"
                """).accounts();

        assertThat(accounts.get(0).onSource()).isEqualTo(new Credentials("plain", new Secret("a")));
        assertThat(accounts.get(1).onSource()).isEqualTo(new Credentials("snapshot", new Secret("from-env")));
        var network = accounts.get(1).allowedNetworks().get(0);
        assertThat(network.matches(new InetSocketAddress("10.1.200.1", 1))).isTrue();
        assertThat(network.matches(new InetSocketAddress("10.2.0.1", 1))).isFalse();
    }

    @Test
    void aHashStandsForItsPasswordAndIsNeverShown() throws Exception {
        String hash = PasswordHash.of("a").text();
        String keys = "[http]\nuser = 'p'\npassword%1$s\n[[accounts]]\nuser = 'u'\npassword%1$s\nold_password%1$s\n";

        RelayConfig hashed = load(MINIMAL + keys.formatted("_hash = '" + hash + "'"));
        RelayConfig plain = load(MINIMAL + keys.formatted(" = 'a'"));

        assertThat(hashed.accounts().get(0).login())
                .isEqualTo(plain.accounts().get(0).login());
        assertThat(hashed.http()).isEqualTo(plain.http());
        assertThat(hashed.toString()).doesNotContain(hash.substring(20, 30));
    }

    @Test
    void reportsMistakesInCredentialsWithTheirLines() {
        assertThat(errors(MINIMAL + """
                        [http]
                        password = "a"
                        [[accounts]]
                        user = "a"
                        password_hash = "*2470C0C06DEE42FD1618BB99005ADCA2EC9D1E19"
                        require_subject = "/CN=a"
                        [[accounts]]
                        user = "b"
                        password_hash = "%1$s"
                        pass_through = true
                        old_password = "a"
                        old_password_hash = "%1$s"
                        require_subject = "replica1"
                        """.formatted(PasswordHash.of("a").text())))
                .satisfiesExactly(
                        error -> assertThat(error).contains("http.user: missing"),
                        error -> assertThat(error)
                                .contains("password_hash: must be", "hash-password")
                                .doesNotContain("2470"),
                        error -> assertThat(error).contains("require_subject: needs tls_ca"),
                        error -> assertThat(error).contains("pass_through: cannot log in", "source_password_file"),
                        error -> assertThat(error).contains("old_password_hash: conflicts"),
                        error -> assertThat(error).contains("require_subject: must be"));
    }

    @Test
    void refusesAnEmptyHttpPassword() {
        for (String key : List.of(
                "password = ''", "password_hash = '" + PasswordHash.of("").text() + "'")) {
            assertThat(errors(MINIMAL + "[http]\nuser = 'p'\n" + key))
                    .singleElement()
                    .asString()
                    .contains("http.password", "must not be empty");
        }
    }

    @Test
    void theHttpAddressNeedsNoSecrets() throws Exception {
        Path file =
                write(MINIMAL.replace(PASSWORD_LINE, "password_file = \"absent\"") + "[http]\naddress = \"[::1]:80\"");

        assertThat(ConfigFile.contact(file))
                .isEqualTo(new ConfigFile.Contact(
                        9001, new Endpoint("::1", 80), null, false, folder.resolve("data"), List.of(), true));
    }

    @Test
    void aNameMayHaveAnyLettersButNoQuotesOrSpaces() throws Exception {
        assertThat(load("name = 'köln-7'\n" + MINIMAL).name()).isEqualTo("köln-7");
        assertThat(errors("name = 'shard \"7\"'\n" + MINIMAL))
                .singleElement()
                .asString()
                .contains("name: must be 1 to 64 letters");
    }

    private String sourcePassword(String line) throws Exception {
        return load(MINIMAL.replace(PASSWORD_LINE, line))
                .source()
                .login()
                .password()
                .reveal();
    }

    /** Without the leading file name. */
    private List<String> errors(String toml) {
        int nameLength = folder.resolve("relay.toml").toString().length();
        return catchThrowableOfType(ConfigException.class, () -> load(toml)).errors().stream()
                .map(mistake -> mistake.substring(nameLength))
                .toList();
    }

    private RelayConfig load(String toml) throws IOException, ConfigException {
        Map<String, String> environment = Map.of("SET", "from-env", "GARBLED", "p\ufffdt");
        return ConfigFile.read(write(toml), environment, new ConfigSchema(heapBytes)::read);
    }

    private Path write(String toml) throws IOException {
        return Files.writeString(folder.resolve("relay.toml"), toml);
    }
}
