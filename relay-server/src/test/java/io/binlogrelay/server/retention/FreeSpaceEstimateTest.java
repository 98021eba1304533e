package io.binlogrelay.server.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.storage.DiskSpace;
import io.binlogrelay.storage.segment.Catalog;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class FreeSpaceEstimateTest {
    private static final Instant START = Instant.parse("2026-03-10T00:00:00Z");

    private final FreeSpaceEstimate space = new FreeSpaceEstimate(WithheldSpace.NONE);
    private long deletedBytes;
    private long writtenBytes = 5000;

    @Test
    void spaceThatComesBackLateIsCountedOnce() {
        assertThat(expected(900, 0)).isEqualTo(900);
        deletedBytes += 200;

        assertThat(expected(900, 1)).isEqualTo(1100);
        assertThat(expected(1100, 5)).isEqualTo(1100);
        assertThat(expected(1100, 60)).isEqualTo(1100);
    }

    @Test
    void aFileSystemWithoutLimitNeverLooksFull() {
        expected(Long.MAX_VALUE, 0);
        deletedBytes += 200;
        assertThat(expected(Long.MAX_VALUE, 1)).isGreaterThan(1L << 58);
    }

    @Test
    void spaceThatDoesNotComeBackCountsUntilItDoes() {
        expected(900, 0);
        deletedBytes += 200;
        expected(900, 0);

        assertThat(expected(900, 15)).isEqualTo(1100);
        assertThat(expected(900, 3600)).isEqualTo(1100);
        assertThat(space.withheldBytes()).isEqualTo(200);

        assertThat(expected(1095, 3601)).isEqualTo(1095);
        assertThat(space.withheldBytes()).isZero();
    }

    @Test
    void anotherProgramsPassingFilesDoNotWearDownWhatIsWithheld() {
        deleteAFileWhoseSpaceIsWithheld();

        for (int second = 20; second < 100; second += 2) {
            assertThat(expected(850, second)).isEqualTo(1050);
            assertThat(expected(900, second + 1)).isEqualTo(1100);
        }
    }

    @Test
    void laterDeletionsThatDoFreeSpaceLeaveWhatIsWithheldAsItIs() {
        deleteAFileWhoseSpaceIsWithheld();
        writtenBytes += 100;
        assertThat(expected(800, 20)).isEqualTo(1000);
        deletedBytes += 100;

        assertThat(expected(900, 20)).isEqualTo(1100);
        assertThat(expected(900, 60)).isEqualTo(1100);
    }

    @Test
    void theRelaysOwnWritesDoNotHideSpaceThatCameBack() {
        expected(900, 0);
        deletedBytes += 200;
        expected(900, 0);
        writtenBytes += 200;

        assertThat(expected(900, 5)).isEqualTo(900);
        assertThat(expected(900, 60)).isEqualTo(900);
    }

    @Test
    void spaceThatAnotherProgramTakesAfterItCameBackIsGone() {
        expected(900, 0);
        deletedBytes += 200;
        expected(1090, 0);

        assertThat(expected(500, 15)).isEqualTo(500);
        assertThat(space.withheldBytes()).isZero();
    }

    private void deleteAFileWhoseSpaceIsWithheld() {
        expected(900, 0);
        deletedBytes += 200;
        expected(900, 0);
        expected(900, 15);
    }

    private long expected(long freeBytes, int second) {
        DiskSpace now = new DiskSpace(
                new Catalog(List.of(), null).view(),
                freeBytes,
                0,
                deletedBytes,
                writtenBytes - deletedBytes,
                writtenBytes);
        return space.expected(now, START.plusSeconds(second));
    }
}
