package io.binlogrelay.server.archive.ledger;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.testing.FakeDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

class FileChainTest {
    private static final Manifest MANIFEST = new Manifest(new UUID(0, 1), 1, "8.4.2", GtidSet.EMPTY, null);
    private static final Generation GENERATION = new Generation(1, MANIFEST, Map.of());

    private final FileLedger ledger = new FileLedger(new FakeDisk(), Path.of("/ledger"), false);

    @Test
    void anEntryOfOnlyTheBeginningOfAFileLeavesAGap() throws IOException {
        ledger.put(1, record("binlog.000001", 500, "binlog.000002", null));
        ledger.put(1, record("binlog.000002", 300, null, null));

        assertThat(before("binlog.000004"))
                .extracting(ArchivedFile::name, ArchivedFile::sizeBytes, ArchivedFile::place)
                .containsExactly(
                        tuple("binlog.000001", 500L, Place.ARCHIVE),
                        tuple("binlog.000002", 0L, Place.MISSING),
                        tuple("binlog.000003", 0L, Place.MISSING));
    }

    @Test
    void aFileThatEndsWithItsRotateEventIsWholeEvenIfItsWriterFailedOverThere() throws IOException {
        ledger.put(1, record("binlog.000001", 500, null, "binlog.000002"));

        assertThat(before("binlog.000002")).extracting(ArchivedFile::place).containsExactly(Place.ARCHIVE);
    }

    private @Nullable List<ArchivedFile> before(String file) {
        ArchivedGeneration generation = new ArchivedGeneration(
                1, "origin", 0, MANIFEST.encode(), Map.of(), List.of(new FileRun("binlog.000001", null, 0)));
        return FileChain.before(ArchivedHistory.listing(7, List.of(generation)), GENERATION, file, ledger);
    }

    private static FileRecord record(String file, long size, @Nullable String next, @Nullable String rotatesTo) {
        return new FileRecord(
                "origin", file, size, "", "", 0, 0, null, 0, next, 0, "", "", "", false, rotatesTo, 0, 0, 0, 7);
    }
}
