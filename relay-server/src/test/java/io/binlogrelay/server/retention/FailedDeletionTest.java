package io.binlogrelay.server.retention;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.downstream.connection.ConnectionRegistry;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Eleven files on a disk that is one and a half files short of min_free_disk, so that two must go and no more. */
class FailedDeletionTest {
    private static final Path FOLDER = ModelMirror.DIR.resolve("0001");
    private static final Path OLDEST = FOLDER.resolve("binlog.000001");
    private static final int FILE_BYTES = 20_000;
    private static final long MIN_FREE_BYTES = 1_000_000;
    private static final long FREE_BYTES = MIN_FREE_BYTES - FILE_BYTES * 3 / 2;

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private Instant now = Instant.parse("2026-03-10T00:00:00Z");
    private final OperatorLog operatorLog = new OperatorLog(() -> now);
    private RetentionService retention;

    @BeforeEach
    void fillTheDisk() throws IOException {
        ModelLog log = new ModelLog(1, new Random(1));
        for (int i = 0; i < 10; i++) {
            log.commitRows(FILE_BYTES);
            log.rotate();
        }
        mirror.follow(log);
        disk.leaveFreeUntilDeleted(FREE_BYTES);
        restart();
    }

    @Test
    void aFileThatCannotBeUnlinkedCostsNoMoreHistoryNowOrLater() throws IOException {
        disk.pin(OLDEST);

        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(logged("cannot delete " + OLDEST)).hasSize(1);
        assertThat(logged("removed 2 files")).hasSize(1);
        assertThat(mirror.store().undeletedBytes()).isGreaterThan(2 * FILE_BYTES);

        disk.unpin(OLDEST);
        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(binlogsOnDisk()).hasSize(9);
        assertThat(mirror.store().undeletedBytes()).isZero();
    }

    @Test
    void restartsInBetweenFindNoHoleAndCostNoMoreHistory() throws IOException {
        disk.pin(OLDEST);
        for (int i = 0; i < 3; i++) {
            assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
            restart();
            assertThat(mirror.view().segments()).hasSize(11).allMatch(file -> file.damage() == null);
        }
    }

    @Test
    void aFolderThatCannotBeSyncedCostsNoMoreHistory() throws IOException {
        disk.sabotage((operation, path) -> {
            if (operation.equals("syncFolder") && path.equals(FOLDER)) {
                throw new IOException("Input/output error");
            }
        });

        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(binlogsOnDisk())
                .as("no second unlink before the first is durable")
                .hasSize(10);
        assertThat(mirror.store().undeletedBytes()).isBetween((long) FILE_BYTES, 2L * FILE_BYTES);

        disk.sabotage((operation, path) -> {});
        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(binlogsOnDisk()).hasSize(9);
    }

    @Test
    void aSideFileThatCannotBeUnlinkedHoldsNothingBack() throws IOException {
        disk.pin(FOLDER.resolve("binlog.000001.idx"));

        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(binlogsOnDisk()).hasSize(9);
        assertThat(logged("binlog.000001.idx")).hasSize(1);
    }

    @Test
    void spaceThatIsNotGivenBackCostsNoMoreHistory() throws IOException {
        disk.leaveFree(FREE_BYTES);

        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(logged("has not given back")).hasSize(1);
        assertThat(retention.unfreedBytes()).isGreaterThan(2 * FILE_BYTES);
    }

    @Test
    void spaceThatIsNotGivenBackIsRememberedAcrossRestartsUntilItIsBack() throws IOException {
        disk.leaveFree(MIN_FREE_BYTES - FILE_BYTES * 6 / 5);
        for (int i = 0; i < 4; i++) {
            retention.pass();
            restart();
        }
        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");

        disk.leaveFree(MIN_FREE_BYTES + FILE_BYTES);
        restart();
        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(disk.list(ModelMirror.DIR)).doesNotContain("withheld-space");
    }

    @Test
    void aManualPurgeThatFailedCountsAndIsFinishedLater() throws IOException {
        disk.pin(OLDEST);
        assertThatThrownBy(() -> mirror.store().purgeBefore(mirror.segment("binlog.000004")))
                .hasMessageContainingAll(OLDEST.toString(), "Operation not permitted");

        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000004");
        disk.unpin(OLDEST);
        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000004");
        assertThat(binlogsOnDisk()).hasSize(8);
    }

    @Test
    void filesThatWereRemovedByHandAreNotTakenForWithheldSpace() throws IOException {
        for (int number = 1; number <= 5; number++) {
            disk.tamper(FOLDER.resolve("binlog.00000" + number), null);
        }

        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000008");
        assertThat(retention.unfreedBytes()).isZero();
    }

    @Test
    void aFolderThatWasRemovedByHandHoldsNothingBack() throws IOException {
        disk.sabotage((operation, path) -> {
            if (operation.equals("syncFolder") && path.equals(FOLDER)) {
                throw new NoSuchFileException(path.toString());
            }
        });

        assertThat(oldestAfterAMinute()).isEqualTo("binlog.000003");
        assertThat(retention.unfreedBytes()).isZero();
    }

    @Test
    void aRepairsCopyCostsNoHistory() throws IOException {
        disk.leaveFreeUntilDeleted(MIN_FREE_BYTES + 100);

        try (Repair copy = mirror.store().repairs().begin(mirror.segment("binlog.000001"))) {
            copy.append(ByteBuffer.wrap(disk.bytes(OLDEST)).position(4));
            copy.check(null);
            assertThat(disk.freeBytes(FOLDER)).isLessThan(MIN_FREE_BYTES);
            assertThat(oldestAfterAMinute()).isEqualTo("binlog.000001");
        }
    }

    private void restart() throws IOException {
        mirror.close();
        Retention limits = new Retention(null, null, MIN_FREE_BYTES, Duration.ofHours(1));
        retention = new RetentionService(
                mirror.store(),
                Offload.none(mirror.store()),
                new ConnectionRegistry(),
                operatorLog,
                () -> now,
                disk,
                ModelMirror.DIR,
                limits,
                ImmediateEventExecutor.INSTANCE);
    }

    private String oldestAfterAMinute() throws IOException {
        for (int second = 0; second < 60; second++) {
            retention.pass();
            now = now.plusSeconds(1);
        }
        return mirror.view().segments().get(0).name();
    }

    private List<String> binlogsOnDisk() throws IOException {
        return disk.list(FOLDER).stream()
                .filter(name -> name.matches("binlog\\.\\d+"))
                .toList();
    }

    private List<OperatorLog.Entry> logged(String words) {
        return operatorLog.recent().stream()
                .filter(entry -> entry.message().contains(words))
                .toList();
    }
}
