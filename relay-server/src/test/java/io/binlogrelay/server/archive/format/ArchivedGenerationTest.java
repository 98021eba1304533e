package io.binlogrelay.server.archive.format;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class ArchivedGenerationTest {
    private static final UUID SOURCE = new UUID(1, 1);
    private static final GtidSet INHERITED = GtidSet.parse(SOURCE + ":1-2");

    @Test
    void aManifestFromAnEarlierReleaseDescribesTheGenerationThatBeganAtTheSamePlace() {
        ArchivedGeneration archived =
                new ArchivedGeneration(3, "", 0, manifest(198, GtidSet.EMPTY).encode(), Map.of(), List.of());

        assertThat(archived.describes(new Generation(3, manifest(198, INHERITED), Map.of())))
                .isTrue();
        assertThat(archived.describes(new Generation(3, manifest(644, INHERITED), Map.of())))
                .isFalse();
    }

    private static Manifest manifest(long previousEnd, GtidSet unrepeated) {
        Position end = new Position("binlog.000001", previousEnd);
        return new Manifest(
                SOURCE,
                1,
                "8.4.2",
                GtidSet.EMPTY,
                new Manifest.Handover(end, INHERITED, true, null, 0, false, unrepeated));
    }
}
