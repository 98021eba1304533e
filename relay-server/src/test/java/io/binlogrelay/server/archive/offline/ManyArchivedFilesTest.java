package io.binlogrelay.server.archive.offline;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.export.Backup;
import io.binlogrelay.server.export.ExportRange;
import io.binlogrelay.server.export.ExportRequest;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.Finder;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;

/** The archived files have records and no objects, so whatever opens one fails. {@code -Darchived.files} sets their number. */
class ManyArchivedFilesTest {
    private static final int FILES = Integer.getInteger("archived.files", 5000);
    private static final String OLD = "00000000-0000-0000-0000-000000000009";
    private static final long FIRST_SECOND = Draft.TIME - 2 * FILES;

    @Test
    void searchesAndExportsPassOverThemByTheirRecords() throws IOException {
        FakeDisk disk = new FakeDisk();
        ModelLog log = new ModelLog(1, new Random(1))
                .claim(GtidSet.parse(OLD + ":1-" + FILES))
                .rotate();
        log.purgeOldest();
        for (int i = 0; i < 3; i++) {
            Gtid gtid = log.nextGtid("");
            log.commit(new ModelTransaction(
                    gtid, List.of(Draft.gtid(gtid, (Draft.TIME + i) * 1_000_000), Draft.query("DROP TABLE t"))));
        }
        BinlogStore store = new ModelMirror(disk).follow(log).store();
        listArchivedFiles(store, disk);

        assertThat(found(store, Instant.ofEpochSecond(Draft.TIME), null)).isEqualTo(3);
        assertThat(found(store, null, Instant.ofEpochSecond(FIRST_SECOND))).isZero();
        ExportRange range = ExportRange.of(
                History.of(store),
                new ExportRequest(
                        Backup.parse(OLD + ":1-" + FILES + "," + log.uuid() + ":1"),
                        new ExportRequest.Before.Time(Instant.ofEpochSecond(Draft.TIME + 2)),
                        GtidSet.EMPTY,
                        List.of()));
        assertThat(range.stretches()).hasSize(1);
    }

    private static long found(BinlogStore store, @Nullable Instant since, @Nullable Instant until) throws IOException {
        Search search = new Search(store, new Criteria(Set.of(), since, until, TableFilter.NONE), Pace.NONE);
        return new Finder(Set.of(), 0, 10, transaction -> {}).find(search).found();
    }

    /** Each has one transaction, a second after the one before. */
    private static void listArchivedFiles(BinlogStore store, FakeDisk disk) throws IOException {
        LocalLedger ledger = new LocalLedger(store, disk, ModelMirror.DIR, false);
        store.archiveMoves().attach(new ArchiveOnDemand(store, disk, ledger, () -> {
            throw new AssertionError("the bucket was opened");
        }));
        List<ArchivedFile> files = new ArrayList<>();
        for (int i = 1; i <= FILES; i++) {
            long second = FIRST_SECOND + i;
            FileRecord record = new FileRecord(
                    "origin",
                    "old." + Integer.toString(1_000_000 + i).substring(1),
                    1000,
                    "",
                    "",
                    1,
                    1,
                    null,
                    0,
                    null,
                    second,
                    "",
                    i == 1 ? "" : OLD + ":1-" + (i - 1),
                    OLD + ":" + i,
                    false,
                    null,
                    second * 1_000_000,
                    second * 1_000_000,
                    second * 1000,
                    7);
            ledger.files().put(1, record);
            files.add(new ArchivedFile(
                    store.view().active().generation(), record.file(), record.link(), record.size(), Place.ARCHIVE));
        }
        store.archiveMoves().listEarlier(files);
    }
}
