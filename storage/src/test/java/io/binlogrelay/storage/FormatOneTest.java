package io.binlogrelay.storage;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.ModelMirror;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A data folder as the first release wrote it: three files of MySQL 8.4.2, then a failover to a model server. Every
 * release must open it whole, so the folder is never made again; a new format gets a folder of its own.
 */
class FormatOneTest {
    private static final Path ORIGINAL = Path.of("src/test/resources/format-1");
    private static final String UNLOGGED = "dddddddd-dddd-dddd-dddd-dddddddddddd:1-9";
    private static final String INHERITED =
            "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:1-17:t2:300,bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:5," + UNLOGGED;

    @Test
    void opensWhole(@TempDir Path parent) throws IOException {
        Path dir = parent.resolve("data");
        try (Stream<Path> paths = Files.walk(ORIGINAL)) {
            for (Path path : paths.toList()) {
                Files.copy(path, dir.resolve(ORIGINAL.relativize(path)));
            }
        }

        try (BinlogStore store = BinlogStore.open(new LocalDisk(), dir)) {
            StoreView view = store.view();
            assertThat(view.segments())
                    .map(Segment::servedName)
                    .containsExactly(
                            "binlog.000001",
                            "binlog.000002",
                            "binlog.000003",
                            "zz-0002-22222222-binlog.000002",
                            "zz-0002-22222222-mysql-bin.000001");
            for (Segment segment : view.segments()) {
                Path file = ORIGINAL.resolve(dir.relativize(store.pathOf(segment)));
                assertThat(ModelMirror.read(store, segment)).isEqualTo(Files.readAllBytes(file));
                assertThat(segment.damage()).isNull();
                assertThat(segment.link()).isNotNull();
            }
            assertThat(view.executed()).hasToString("22222222-2222-2222-0000-000000000002:1-2," + INHERITED);
            assertThat(view.purged()).hasToString(UNLOGGED);
            assertThat(view.generation(1).variables()).containsEntry("version_comment", "déjà: vu");
            assertThat(view.current().manifest().handover())
                    .isEqualTo(
                            new Manifest.Handover(new Position("binlog.000003", 594), GtidSet.parse(INHERITED), true));
            assertThat(store.relayUuid(9001)).hasToString("bd7b9445-0725-3ef5-a9a2-d37904aecbd4");
        }
        assertThat(Verifier.dataFolder(new LocalDisk(), dir, (file, done, total) -> {})
                        .faults())
                .isEmpty();
    }
}
