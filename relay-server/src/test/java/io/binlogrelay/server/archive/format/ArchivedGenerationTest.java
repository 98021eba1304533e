package io.binlogrelay.server.archive.format;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class ArchivedGenerationTest {
    private static final UUID SOURCE = new UUID(1, 1);
    private static final GtidSet INHERITED = GtidSet.parse(SOURCE + ":1-2");

    @Test
    void aManifestFromAnEarlierReleaseDescribesTheGenerationThatBeganAtTheSamePlace() {
        Manifest earlier = manifest(198, null, GtidSet.EMPTY);
        Manifest current = manifest(198, "binlog.000002", INHERITED);

        assertThat(describes(earlier, current)).isTrue();
        assertThat(describes(current, earlier)).isTrue();
        assertThat(describes(earlier, manifest(644, "binlog.000002", INHERITED)))
                .isFalse();
        assertThat(describes(current, manifest(198, "binlog.000003", INHERITED)))
                .isFalse();
    }

    private static boolean describes(Manifest archived, Manifest stored) {
        return new ArchivedGeneration(3, "", 0, archived.encode(), Map.of(), List.of())
                .describes(new Generation(3, stored, Map.of()));
    }

    private static Manifest manifest(long previousEnd, @Nullable String rotatesTo, GtidSet unrepeated) {
        Position end = new Position("binlog.000001", previousEnd);
        return new Manifest(
                SOURCE,
                1,
                "8.4.2",
                GtidSet.EMPTY,
                new Manifest.Handover(end, INHERITED, true, rotatesTo, 0, false, unrepeated));
    }
}
