package io.binlogrelay.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Queue;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SyncAheadTest {
    private static final Path FIRST = ModelMirror.DIR.resolve("0001/binlog.000001");
    private static final int ENOUGH_BYTES = SyncAhead.EVERY_BYTES + (1 << 20);
    private static final String FAULT = "Input/output error";

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(2);
    private final Queue<Runnable> tasks = new ArrayDeque<>();
    private StoreWriter writer;

    @BeforeEach
    void mirrorTwoTransactions() throws IOException {
        writer = mirror.follow(log).store().writer();
        writer.sync();
        writer.syncAheadOn(tasks::add);
    }

    @Test
    void takesBytesToTheDiskButMakesNothingCountAsDurable() throws IOException {
        commit(2 * ENOUGH_BYTES);

        assertThat(tasks).hasSize(1);
        tasks.remove().run();

        assertAllIsOnDisk();
        assertThat(writer.isDurable()).isFalse();
    }

    @Test
    void leavesAFileAloneThatTheWriterSyncsOftenEnough() throws IOException {
        for (int i = 0; i < 3; i++) {
            commit(SyncAhead.EVERY_BYTES / 2);
            writer.sync();
        }

        assertThat(tasks).isEmpty();
    }

    @Test
    void itsFailureFailsTheWritersNextSync() throws IOException {
        commit(ENOUGH_BYTES);
        failAhead();

        assertThatThrownBy(writer::sync).hasMessage(FAULT);
        assertThat(writer.isDurable()).isFalse();
        writer.settle();
        assertAllIsOnDisk();
    }

    @Test
    void theNextBatchRewritesWhatItsFailureMayHaveLost() throws IOException {
        commit(ENOUGH_BYTES);
        failAhead();

        assertThatThrownBy(writer::publish).hasMessage(FAULT);
        disk.restart();
        mirror.abandon();
        mirror.store().writer().settle();
        assertAllIsOnDisk();
    }

    @Test
    void aNewSessionRewritesWhatItsFailureMayHaveLost() throws IOException {
        commit(ENOUGH_BYTES);
        failAhead();

        writer.settle();

        assertAllIsOnDisk();
    }

    @Test
    void theWritersSyncWaitsForOneThatIsInTheDisk() throws IOException {
        commit(ENOUGH_BYTES);
        Thread writing = Thread.currentThread();
        CompletableFuture<Void> inDisk = new CompletableFuture<>();
        disk.sabotage((operation, path) -> {
            if (inDisk.complete(null)) {
                long deadline = System.nanoTime() + Duration.ofSeconds(30).toNanos();
                while (writing.getState() != Thread.State.BLOCKED && System.nanoTime() - deadline < 0) {
                    LockSupport.parkNanos(100_000);
                }
                throw new IOException(FAULT);
            }
        });
        CompletableFuture<Void> ahead = CompletableFuture.runAsync(tasks.remove());
        inDisk.join();

        assertThatThrownBy(writer::sync).hasMessage(FAULT);
        ahead.join();
    }

    @Test
    void aLateTaskLeavesAClosedFileAlone() throws IOException {
        commit(ENOUGH_BYTES);
        writer.settle();

        tasks.remove().run();

        commit(10);
        writer.sync();
        assertAllIsOnDisk();
    }

    @Test
    void theWriterGoesOnWhenTheExecutorHasStopped() throws IOException {
        writer.syncAheadOn(task -> {
            throw new RejectedExecutionException();
        });

        commit(ENOUGH_BYTES);
        writer.sync();

        assertAllIsOnDisk();
    }

    private void commit(int rowBytes) throws IOException {
        ModelFile.Placed placed = log.commitRows(rowBytes);
        writer.append(ByteBuffer.wrap(log.active().bytes(), placed.start(), placed.end() - placed.start()));
        writer.publish();
    }

    private void failAhead() {
        disk.sabotage((operation, path) -> {
            throw new IOException(FAULT);
        });
        tasks.remove().run();
        disk.heal();
    }

    private void assertAllIsOnDisk() {
        assertThat(Arrays.mismatch(disk.durableBytes(FIRST), log.active().bytes()))
                .isEqualTo(-1);
    }
}
