package io.binlogrelay.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchiveSchemaTest {
    private static final String TOP = "server_id = 7\ndata_dir = 'data'\n";
    private static final String SOURCE = "[source]\naddresses = ['db1']\nuser = 'repl'\npassword = 'p'\n";
    private static final String REGION = "[archive]\nregion = 'us-east-1'\n";
    private static final String ARCHIVE = REGION + "url = 's3://bkt/a'\n";

    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"s3://bkt, ''", "s3://bkt/, ''", "S3://bkt/a, a/", "s3://bkt/a/b c/, a/b c/", "s3://bkt/a@b, a@b/"})
    void readsAUrlWithOrWithoutAPrefixAndASlash(String url, String prefix) throws Exception {
        ArchiveConfig archive = load(TOP + REGION + "url = '" + url + "'").archive();

        assertThat(archive.bucket()).isEqualTo("bkt");
        assertThat(archive.prefix()).isEqualTo(prefix);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            url = 's3://KEY:hush@bkt/a'               | must hold no credentials
            url = 's3://KEY:hush/more@bkt/a'          | must hold no credentials
            url = 's3://bkt/a?secret=hush'            | must be "s3://bucket"
            url = 'https://bkt.example.com'           | goes in endpoint
            url = 's3://bkt//a'                       | single slashes
            url = 's3://bkt/../a'                     | single slashes
            endpoint = 'https://KEY:hush@example.com' | must hold no credentials
            endpoint = 'https://example.com?hush'     | the server's address
            endpoint = 'example.com:9000'             | the server's address
            endpoint = 'http://example.com:70000'     | the server's address
            endpoint = 'https://example.com/bkt/'     | must not end with the bucket
            access_key = 'KEY'                        | secret_key_file or secret_key_env
            secret_key = 'hush'                       | archive.access_key: missing
            interval = '49ms'                         | from 50ms to 1h
            interval = '2h'                           | from 50ms to 1h
            cache_size = '63MiB'                      | at least 64 MiB
            max_age = '6m'                            | minutes or months
            max_age = '0d'                            | more than zero
            key_file = 'absent'                       | cannot read
            """)
    void namesAMistakeWithoutQuotingIt(String line, String problem) {
        assertThatThrownBy(() -> load(TOP + (line.startsWith("url") ? REGION : ARCHIVE) + line))
                .hasMessageContaining(problem)
                .hasMessageNotContaining("hush");
    }

    @Test
    void onlyARelayWithAnArchiveMayDoWithoutASource() throws Exception {
        assertThat(load(TOP + ARCHIVE).source().isConfigured()).isFalse();
        assertThatThrownBy(() -> load(TOP)).hasMessageContaining("source.addresses: missing");
        assertThatThrownBy(() -> load(TOP + ARCHIVE + "[source]")).hasMessageContaining("source.addresses: missing");
        assertThatThrownBy(() -> load(TOP + ARCHIVE + "[[accounts]]\nuser = 'a'\npassword = 'b'\npass_through = true"))
                .hasMessageContaining("accounts.pass_through: has no source");
    }

    @Test
    void addingOrRemovingTheSectionNeedsARestart() throws Exception {
        RelayConfig without = load(TOP + SOURCE);
        RelayConfig with = load(TOP + SOURCE + ARCHIVE);

        assertThat(RestartKeys.changed(without, with)).containsExactly("[archive]");
        assertThat(RestartKeys.changed(with, without)).containsExactly("[archive]");
    }

    @Test
    void aCommandNeedsOnlyTheArchivesOwnKeysButThoseSpeltRight() throws Exception {
        String unreadable = SOURCE.replace("password", "password_file");

        assertThat(ConfigFile.archive(write(TOP + unreadable))).isEqualTo(new ConfigFile.ArchiveAccess(null, 7L));
        assertThat(ConfigFile.archive(write(unreadable + ARCHIVE)))
                .isEqualTo(new ConfigFile.ArchiveAccess(load(TOP + ARCHIVE).archive(), null));
        assertThatThrownBy(() -> ConfigFile.archive(write(ARCHIVE + "endpont = 'http://127.0.0.1:1'")))
                .hasMessageContaining("did you mean endpoint?");
    }

    @Test
    void theSecretAndTheKeyFileCountAsSecrets() throws Exception {
        Path secret = Files.writeString(folder.resolve("secret"), "hush\r\n");
        Path key = Files.writeString(folder.resolve("key"), "");
        Path file = write(TOP + ARCHIVE + "access_key = 'KEY'\nsecret_key_file = 'secret'\nkey_file = 'key'");

        assertThat(ConfigFile.secretFiles(file)).containsExactlyInAnyOrder(secret, key);
        assertThat(ConfigFile.load(file).archive().accessKey()).isEqualTo(new Credentials("KEY", new Secret("hush")));
    }

    private RelayConfig load(String toml) throws IOException, ConfigException {
        return ConfigFile.load(write(toml));
    }

    private Path write(String toml) throws IOException {
        return Files.writeString(folder.resolve("relay.toml"), toml);
    }
}
