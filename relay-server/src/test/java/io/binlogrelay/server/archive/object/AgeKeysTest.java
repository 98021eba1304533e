package io.binlogrelay.server.archive.object;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AgeKeysTest {
    private static final String OLD = SampleFile.newIdentity();
    private static final String NEW = SampleFile.newIdentity();
    private static final byte[] TEXT = "a record".getBytes(UTF_8);

    @TempDir
    Path folder;

    @Test
    void theFirstKeyEncryptsAndAllDecrypt() throws IOException {
        AgeKeys both = AgeKeys.parse(NEW + "\n" + OLD);

        assertThat(both.decrypt("r.age", AgeKeys.parse(OLD).encrypt(TEXT))).isEqualTo(TEXT);
        assertThat(AgeKeys.parse(NEW).decrypt("r.age", both.encrypt(TEXT))).isEqualTo(TEXT);
        assertThatThrownBy(() -> AgeKeys.parse(OLD).decrypt("r.age", both.encrypt(TEXT)))
                .isInstanceOf(BucketException.class)
                .hasMessageContainingAll("r.age", "no key in archive.key_file fits");
        assertThatThrownBy(() -> AgeKeys.NONE.decrypt("r.age", both.encrypt(TEXT)))
                .isInstanceOf(BucketException.class)
                .hasMessageContainingAll("r.age", "archive.key_file is not set");
    }

    @Test
    void theObjectsNameSaysWhetherItIsEncrypted() throws IOException {
        assertThat(AgeKeys.parse(OLD).decrypt("r.json", TEXT)).isEqualTo(TEXT);
        assertThat(AgeKeys.NONE.encrypt(TEXT)).isEqualTo(TEXT);
        assertThatThrownBy(() -> AgeKeys.parse(OLD).decrypt("r.age", TEXT)).isInstanceOf(DamagedObjectException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE"})
    void readsAFileSavedOnWindows(String charset) throws IOException {
        String text = "\uFEFF# created: today\r\n# public key: age1\r\n" + NEW + " \r\n\r\n" + OLD;
        AgeKeys keys = AgeKeys.read(Files.write(folder.resolve("key"), text.getBytes(charset)));

        assertThat(keys.decrypt("r.age", AgeKeys.parse(OLD).encrypt(TEXT))).isEqualTo(TEXT);
        assertThat(keys.toString()).matches("AgeKeys\\[\\p{XDigit}{16}, \\p{XDigit}{16}]");
    }

    @ParameterizedTest
    @CsvSource({
        "age1hidden, is a recipient",
        "ssh-ed25519 hidden, ssh",
        "-----BEGIN OPENSSH PRIVATE KEY-----hidden, ssh",
        "age-encryption.org/v1 hidden, passphrase",
        "-----BEGIN AGE ENCRYPTED FILE-----hidden, passphrase",
        "AGE-SECRET-KEY-PQ-1hidden, post-quantum",
        "AGE-PLUGIN-YUBIKEY-1hidden, plugin",
        "AGE-SECRET-KEY-1hidden, cut short or changed",
        "hidden, neither a comment nor a key"
    })
    void saysWhatALineIsWithoutQuotingIt(String line, String cause) {
        assertThatThrownBy(() -> AgeKeys.parse("# a comment\n" + line))
                .isInstanceOf(IOException.class)
                .hasMessageContainingAll("line 2", cause)
                .hasMessageNotContaining("hidden")
                .hasNoCause();
    }

    @Test
    void refusesAKeyWithOneWrongLetter() {
        String typo = OLD.substring(0, 30) + (OLD.charAt(30) == 'Q' ? 'P' : 'Q') + OLD.substring(31);

        assertThatThrownBy(() -> AgeKeys.parse(typo)).hasMessageContaining("cut short or changed");
    }

    @Test
    void refusesAFileThatIsMissingEmptyOrHuge() throws IOException {
        Path file = folder.resolve("key");
        assertThatThrownBy(() -> AgeKeys.read(file)).hasMessageStartingWith(file + " does not exist");
        Files.writeString(file, "# nothing\n");
        assertThatThrownBy(() -> AgeKeys.read(file)).hasMessageStartingWith(file + " has no line");
        Files.write(file, new byte[70_000]);
        assertThatThrownBy(() -> AgeKeys.read(file)).hasMessageStartingWith(file + " has over 64 KiB");
    }
}
