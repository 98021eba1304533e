package io.binlogrelay.server.archive.object;

import static io.binlogrelay.server.archive.object.SampleFile.streamed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.storage.index.Block;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the {@code age} and {@code zstd} that are installed. */
class StockProgramsTest {
    private final FakeBucket bucket = new FakeBucket(InstantSource.system());

    @TempDir
    Path folder;

    private AgeKeys keys = AgeKeys.NONE;

    @BeforeEach
    void makeAKey() throws Exception {
        run("age-keygen -o key", new byte[0]);
        keys = AgeKeys.read(folder.resolve("key"));
    }

    @ParameterizedTest
    @CsvSource({
        "true, false, zstd -d",
        "true, true, age -d -i key | zstd -d",
        "false, false, cat",
        "false, true, age -d -i key"
    })
    void theyGiveBackTheExactBytes(boolean compress, boolean encrypt, String command) throws Exception {
        byte[] bytes = SampleFile.randomBytes(640 * 1024);
        Arrays.fill(bytes, 100_000, 400_000, (byte) 'x');
        SampleFile file = new SampleFile(bytes, Block.MAX_BYTES);
        StoredObject object = file.write(bucket, encrypt ? keys : AgeKeys.NONE, "f", compress);

        assertThat(run(command, bucket.bytes(object.key()))).isEqualTo(file.bytes());
    }

    @Test
    void zstdFindsChecksumsAndSizes() throws Exception {
        new SampleFile(1000, 500).write(bucket, AgeKeys.NONE, "f", true);

        assertThat(new String(run("zstd -lv in", bucket.bytes("f.zst")), UTF_8))
                .contains("Zstandard Frames: 3", "Skippable Frames: 2", "(1000 B)", "XXH64");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 65_536, 65_537})
    void ageAndWeReadEachOther(int size) throws Exception {
        byte[] bytes = SampleFile.randomBytes(size);

        assertThat(run("age -d -i key", keys.encrypt(bytes))).isEqualTo(bytes);
        assertThat(keys.decrypt("r.age", run("age -e -i key", bytes))).isEqualTo(bytes);
    }

    @Test
    void seeksInWhatAgeEncryptedToSeveralKeys() throws Exception {
        SampleFile file = new SampleFile(700_000, Block.MAX_BYTES);
        long trailerOffset = file.write(bucket, AgeKeys.NONE, "f", true).trailerOffset();
        byte[] encrypted = run("age-keygen -o other && age -e -i other -i key", bucket.bytes("f.zst"));
        bucket.replace("f.zst.age", encrypted);

        ObjectReader reader =
                ObjectReader.open(bucket, keys, new StoredObject("f.zst.age", encrypted.length, trailerOffset));
        assertThat(streamed(reader, 300_000)).isEqualTo(file.bytes(300_000, 700_000));
    }

    @Test
    void theAdviceForAMissingKeyIdentifiesIt() throws Exception {
        String hash = new String(run("age-keygen -y key | sha256sum", new byte[0]), UTF_8);

        assertThatThrownBy(() -> AgeKeys.NONE.decrypt("r.age", keys.encrypt(new byte[1])))
                .hasMessageContaining("`age-keygen -y KEY | sha256sum` starts with " + hash.substring(0, 16));
    }

    private byte[] run(String command, byte[] input) throws Exception {
        Process process = new ProcessBuilder("bash", "-o", "pipefail", "-c", command)
                .directory(folder.toFile())
                .redirectInput(Files.write(folder.resolve("in"), input).toFile())
                .redirectOutput(folder.resolve("out").toFile())
                .redirectError(folder.resolve("err").toFile())
                .start();
        try {
            assertThat(process.waitFor(60, TimeUnit.SECONDS)).as(command).isTrue();
        } finally {
            process.destroyForcibly();
        }
        assertThat(process.exitValue())
                .as("%s: %s", command, Files.readString(folder.resolve("err")))
                .isZero();
        return Files.readAllBytes(folder.resolve("out"));
    }
}
