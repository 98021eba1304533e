package io.binlogrelay.storage.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DataFolderTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log =
            new ModelLog(1, new Random(1)).commitAny(2).rotate().commitAny(1);

    @ParameterizedTest
    @CsvSource({"2, Run a newer binlog-relay", "one, missing or damaged", ", missing or damaged"})
    void refusesAnotherFormatUntouched(String format, String message) throws IOException {
        new ModelMirror(disk).follow(log).close();
        disk.tamper(ModelMirror.DIR.resolve("lock"), null);
        disk.tamper(ModelMirror.DIR.resolve("format"), format == null ? null : format.getBytes(UTF_8));
        forbidChanges();

        assertThatThrownBy(() -> BinlogStore.open(disk, ModelMirror.DIR)).hasMessageContaining(message);
        assertThatThrownBy(() -> BinlogStore.openReadOnly(disk, ModelMirror.DIR))
                .hasMessageContaining(message);
    }

    @Test
    void refusesAManifestWithAnyChangedByte() throws IOException {
        new ModelMirror(disk).follow(log).close();
        Path manifest = ModelMirror.DIR.resolve("0001/source.properties");

        for (int at = 0; at < disk.size(manifest); at++) {
            disk.flipBit(manifest, at);
            assertThatThrownBy(() -> BinlogStore.open(disk, ModelMirror.DIR))
                    .hasMessageContainingAll(manifest.toString(), "missing or damaged");
            disk.flipBit(manifest, at);
        }
    }

    @Test
    void readsAndVerifiesALiveFolderWithoutChangingIt() throws IOException {
        new ModelMirror(disk).follow(log);
        Path active = ModelMirror.DIR.resolve("0001/binlog.000002");
        disk.tamper(active, Arrays.copyOf(disk.bytes(active), log.active().size() - 1));
        disk.tamper(ModelMirror.DIR.resolve("0001/binlog.000001.idx"), null);
        forbidChanges();

        assertThat(BinlogStore.openReadOnly(disk, ModelMirror.DIR).view().executed())
                .isEqualTo(log.active().previous());
        assertThat(verify().faults()).isEmpty();
        assertThat(verify().notes()).hasSize(1);

        disk.flipBit(ModelMirror.DIR.resolve("0001/binlog.000001"), 200);
        assertThat(verify().faults())
                .singleElement()
                .extracting(BinlogFault::file)
                .isEqualTo("binlog.000001");
    }

    @Test
    void letsOneOwnerInAndKeepsOtherUsersOut(@TempDir Path parent) throws IOException {
        Path dir = parent.resolve("new/data");
        UUID uuid;
        try (ModelMirror mirror = new ModelMirror(new LocalDisk(), dir).follow(log)) {
            uuid = mirror.store().relayUuid(1);
            assertThatThrownBy(() -> BinlogStore.open(new LocalDisk(), dir)).hasMessageContaining("in use");
        }

        try (BinlogStore store = BinlogStore.open(new LocalDisk(), dir);
                Stream<Path> paths = Files.walk(dir)) {
            assertThat(store.relayUuid(1)).isEqualTo(uuid).isNotEqualTo(store.relayUuid(2));
            assertThat(Files.readAllBytes(dir.resolve("0001/binlog.000002")))
                    .isEqualTo(log.active().bytes());
            assertThat(paths)
                    .allSatisfy(path -> assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                            .endsWith("------"));
        }
    }

    private Verifier.Report verify() throws IOException {
        return Verifier.dataFolder(disk, ModelMirror.DIR, (file, done, total) -> {});
    }

    private void forbidChanges() {
        disk.sabotage((operation, path) -> {
            throw new AssertionError(operation + " " + path);
        });
    }
}
