package io.binlogrelay.storage.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.RejectedExecutionException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What start-up did not read of the active file is read afterwards, with no client asking. */
class SkippedBlocksTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final Path binlog = ModelMirror.path(log.active().name());
    private final Queue<Runnable> timer = new ArrayDeque<>();
    private final Queue<Runnable> jobs = new ArrayDeque<>();
    private List<Block> skipped;
    private Segment segment;
    private int reads;
    private boolean outOfDescriptors;
    private boolean stopping;

    @BeforeEach
    void restartWithACheckpoint() throws IOException {
        for (int i = 0; i < 50; i++) {
            log.commitRows(100_000);
        }
        mirror.follow(log).close();
        skipped = Checkpoint.newest(disk.bytes(DataFolder.checkpointOf(binlog)), Long.MAX_VALUE)
                .earlier();
        segment = mirror.view().active();
        disk.sabotageReads((operation, path) -> {
            if (outOfDescriptors) {
                throw new FileSystemException(path.toString(), null, "Too many open files");
            }
            if (operation.equals("read") && path.equals(binlog)) {
                reads++;
            }
        });
        mirror.store().checkSkippedBlocks(timer::add, job -> {
            if (stopping) {
                throw new RejectedExecutionException();
            }
            jobs.add(job);
        });
    }

    @Test
    void readsEachBlockOnceAfterThePauseInSmallJobs() {
        int openBefore = disk.openFiles();
        assertThat(jobs).isEmpty();
        runFirstJob();
        assertThat(reads).isEqualTo(4);
        assertThat(disk.openFiles()).isEqualTo(openBefore);

        runJobs();

        assertThat(reads).isEqualTo(skipped.size());
        assertThat(segment.damage()).isNull();
        assertThat(timer).isEmpty();
    }

    @Test
    void marksTheFileAndStopsAtTheFirstFault() {
        disk.flipBit(binlog, (int) skipped.get(5).start());

        runFirstJob();
        runJobs();

        assertThat(segment.awaitsRepair()).isTrue();
        assertThat(reads).isEqualTo(6);
        assertThat(timer).isEmpty();
    }

    @Test
    void goesOnToTheLastBlockOfAFileThatIsClosedMeanwhile() throws IOException {
        disk.flipBit(binlog, (int) skipped.get(skipped.size() - 1).start());
        runFirstJob();
        mirror.follow(log.rotate());

        runJobs();

        assertThat(segment.awaitsRepair()).isTrue();
    }

    @Test
    void stopsIfTheFileIsPurged() throws IOException {
        runFirstJob();
        mirror.follow(log.rotate()).store().purgeBefore(mirror.view().active());

        assertReadsNoMore();
    }

    @Test
    void stopsIfTheFileIsRepaired() throws IOException {
        runFirstJob();
        mirror.repair(segment, log.active(), null);

        assertReadsNoMore();
    }

    @Test
    void endsQuietlyAtAShutdown() {
        timer.remove().run();
        stopping = true;

        runJobs();

        assertThat(reads).isEqualTo(4);
    }

    @Test
    void goesOnAfterAPauseIfAnErrorIsNoFaultOfTheFile() {
        outOfDescriptors = true;
        runFirstJob();
        assertThat(jobs).isEmpty();
        outOfDescriptors = false;

        runFirstJob();
        runJobs();

        assertThat(reads).isEqualTo(skipped.size());
        assertThat(segment.damage()).isNull();
    }

    private void assertReadsNoMore() {
        reads = 0;
        runJobs();
        assertThat(reads).isZero();
        assertThat(timer).isEmpty();
    }

    private void runFirstJob() {
        timer.remove().run();
        jobs.remove().run();
    }

    private void runJobs() {
        while (!jobs.isEmpty()) {
            jobs.remove().run();
        }
    }
}
