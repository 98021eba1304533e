package io.binlogrelay.server.check;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.exceptionfactory.jagged.x25519.X25519KeyPairGenerator;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.RelayConfig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ArchiveCheckTest {
    @TempDir
    Path folder;

    private Instant now = Instant.EPOCH;
    private final FakeBucket bucket = new FakeBucket(() -> now);

    @Test
    void refusesANewerOrForeignFormatAndThenWritesNothing() throws Exception {
        put("format", "2\n".getBytes(US_ASCII));
        assertThat(findings("")).singleElement().asString().contains("FAULT", "has format 2");

        put("format", "parquet".getBytes(US_ASCII));
        assertThat(findings("")).singleElement().asString().contains("FAULT", "a prefix of its own");
        assertThat(bucket.requests()).noneMatch(request -> request.key().startsWith("checks/"));
    }

    @Test
    void theKeyMustDecryptTheNewestHistory() throws Exception {
        put("histories/9/1.a.json.age", AgeKeys.read(newKey("old")).encrypt(new byte[9]));
        put("histories/2/1.b.json.age", AgeKeys.read(newKey("new")).encrypt(new byte[9]));
        Files.writeString(folder.resolve("bad"), "no key");

        assertThat(findings("key_file = 'new'")).isEmpty();
        assertThat(findings("key_file = 'old'")).singleElement().asString().contains("decrypts histories/2/");
        assertThat(findings("")).singleElement().asString().contains("is encrypted", "set archive.key_file");
        assertThat(findings("key_file = 'bad'")).singleElement().asString().contains("age-keygen");
    }

    @Test
    void inReadModeItWritesNothingAndWarnsOfAnEmptyPrefix() throws Exception {
        assertThat(findings("mode = 'read'")).singleElement().asString().contains("WARNING", "no archive to read");
        assertThat(bucket.requests())
                .extracting(FakeBucket.Request::verb)
                .containsOnly(FakeBucket.Verb.LIST, FakeBucket.Verb.GET);
    }

    @Test
    void warnsOfPlainHttpBeyondLoopback() throws Exception {
        assertThat(findings("endpoint = 'http://store.invalid'"))
                .singleElement()
                .asString()
                .contains("https://");
        assertThat(findings("endpoint = 'http://[::1]:9000'")).isEmpty();
        assertThat(findings("endpoint = 'https://store.invalid'")).isEmpty();
    }

    private Path newKey(String name) throws Exception {
        byte[] key = new X25519KeyPairGenerator().generateKeyPair().getPrivate().getEncoded();
        return Files.write(folder.resolve(name), key);
    }

    private void put(String key, byte[] bytes) throws Exception {
        now = now.plusSeconds(1);
        bucket.put(key, bytes, bytes.length);
    }

    /** All but the good results, for a config with one more line under [archive]. */
    private List<CheckResult> findings(String line) throws Exception {
        RelayConfig config = ConfigFile.load(Files.writeString(folder.resolve("relay.toml"), """
                server_id = 7
                data_dir = 'data'
                source = {addresses = ['db1'], user = 'repl', password = 'p'}
                [archive]
                url = 's3://bkt'
                region = 'us-east-1'
                """ + line));
        return new ArchiveCheck(config.archive(), bucket)
                .all(config).stream()
                        .filter(result -> result.level() != CheckResult.Level.OK)
                        .toList();
    }
}
