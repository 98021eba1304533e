package io.binlogrelay.server.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.http.ArchiveReport.Range;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What /metrics and /status.json say of the archive. */
class ArchiveReportTest {
    private final BinlogStore store = ArchivedStore.local();
    private final ArchiveReporter reporter = new ArchiveReporter();
    private final long localBytes = store.view().sizeBytes();

    @AutoClose
    private final HttpRig rig = new HttpRig(store, HttpLimits.DEFAULT);

    ArchiveReportTest() throws IOException {}

    @Test
    void withoutAnArchiveNothingIsSaidOfOne() throws IOException {
        assertThat(rig.get("/metrics")).doesNotContain("archive");
        assertThat(rig.get("/status.json").replace("\"archive\":null", "")).doesNotContain("archive");
    }

    @Test
    void theStoresFiguresStayThoseOfTheLocalFiles() throws IOException {
        new ArchivedStore(store, 100_000, number -> number <= 2).damage(7);
        rig.archive = status(store.view().end());

        JsonObject local = JsonParser.parseString(rig.get("/status.json"))
                .getAsJsonObject()
                .getAsJsonObject("store");
        assertThat(local.get("size_bytes").getAsLong()).isEqualTo(localBytes);
        assertThat(local.getAsJsonArray("files")).hasSize(3);
        assertThat(rig.get("/metrics").lines().map(line -> line.replace("binlog_relay_", "")))
                .contains(
                        "store_size_bytes " + (double) localBytes,
                        "store_files 3.0",
                        "store_damaged_files 0.0",
                        "archive_state{state=\"shipping\"} 1.0",
                        "archive_state{state=\"halted\"} 0.0",
                        "archive_files 99998.0",
                        "archive_size_bytes 9.9998E7",
                        "archive_missing_files 2.0",
                        "archive_damaged_files 1.0",
                        "archive_lag_bytes 70.0",
                        "archive_lag_seconds 1.5",
                        "archive_cache_bytes 4096.0",
                        "archive_puts_total 0.0",
                        "archive_oldest_timestamp_seconds " + (ArchivedStore.BEGUN.getEpochSecond() + 3.0));
    }

    @Test
    void neighboursWithOneKindOfFaultAreOneRange() throws IOException {
        ArchivedStore archive =
                new ArchivedStore(store, 10, number -> Set.of(2, 3, 4, 6, 10).contains(number));
        assertThat(reporter.report(status(null), store.view()).damaged().ranges())
                .isEmpty();
        archive.damage(5);

        ArchiveReport report = reporter.report(status(null), store.view());

        assertThat(report.gaps().ranges())
                .extracting(Range::first, Range::last, Range::fileCount, Range::offsetBytes, Range::sizeBytes)
                .containsExactly(
                        tuple("old.000002", "old.000004", 3, 1000L, 3000L),
                        tuple("old.000006", "old.000006", 1, 5000L, 1000L),
                        tuple("old.000010", "old.000010", 1, 9000L, 1000L));
        assertThat(report.damaged().ranges())
                .containsExactly(new Range("old.000005", "old.000005", 1, 4000, 1000, "bad checksum", false));
    }

    @Test
    void manyGapsAreCountedButNotListed() throws IOException {
        new ArchivedStore(store, 10_000, number -> number % 2 == 0);
        rig.archive = status(null);

        ArchiveReport.Faults gaps = reporter.report(status(null), store.view()).gaps();

        assertThat(List.of(gaps.fileCount(), gaps.rangeCount())).containsOnly(5_000);
        assertThat(reporter.report(status(null), store.view()).gaps()).isSameAs(gaps);
        assertThat(gaps.ranges()).hasSize(ArchiveReport.MAX_RANGES);
        assertThat(rig.get("/status.json").length()).isLessThan(32 << 10);
    }

    @Test
    void aLocalFileIsTheOldestOnlyOnceItIsArchived() throws IOException {
        new ArchivedStore(store, 2, number -> true);
        StoreView view = store.view();

        assertThat(reporter.report(status(null), view).oldest()).isNull();
        assertThat(reporter.report(status(view.end()), view).oldest())
                .extracting(ArchiveReport.Oldest::file)
                .isEqualTo(view.localSegments().get(0).servedName());
    }

    private static ArchiveStatus status(@Nullable Position end) {
        return new ArchiveStatus(
                "s3://b/p",
                ArchiveStatus.State.SHIPPING,
                "",
                ArchivedStore.BEGUN,
                end,
                70,
                Duration.ofMillis(1500),
                4096);
    }
}
