package io.binlogrelay.storage.recovery;

import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads once the blocks before the {@link Checkpoint} at which start-up began its scan. The reader marks any damage, so
 * the file is fetched again while the source still has it, and not only when a client needs it.
 *
 * <p>Each job queues the next as its last act, so one thread at a time has the state and the buffer.
 */
public final class SkippedBlocks {
    private static final Logger LOG = LoggerFactory.getLogger(SkippedBlocks.class);

    /** At most 1 MiB, which is all that other work on the thread, or a shutdown, has to wait for. */
    private static final int BLOCKS_PER_JOB = 4;

    private final SegmentReader reader;
    private final Segment segment;
    private final FileIndex index;
    private final int blockCount;
    private final Executor timer;
    private final Executor disk;
    private final ByteBuffer buffer = ByteBuffer.allocate(Block.MAX_BYTES);
    private int checkedBlocks;

    /**
     * @param blockCount how many of the index's first blocks to read
     * @param timer runs each task after a pause. Those tasks do not wait
     * @param disk may wait for the disk. The check ends once either executor refuses a task
     */
    public SkippedBlocks(
            SegmentReader reader, Segment segment, FileIndex index, int blockCount, Executor timer, Executor disk) {
        this.reader = reader;
        this.segment = segment;
        this.index = index;
        this.blockCount = blockCount;
        this.timer = timer;
        this.disk = disk;
    }

    public void checkAfterPause() {
        submit(timer, () -> submit(disk, this::checkSome));
    }

    private void checkSome() {
        // A repair checks every byte of the file, so nothing is left to find once one is due.
        if (segment.isPurged() || segment.damage() != null || segment.repairs() > 0) {
            return;
        }
        int until = Math.min(blockCount, checkedBlocks + BLOCKS_PER_JOB);
        try (SegmentReader.Blocks blocks = reader.blocks(segment, index)) {
            for (; checkedBlocks < until; checkedBlocks++) {
                blocks.read(index.block(checkedBlocks), buffer);
            }
        } catch (BinlogFault e) {
            LOG.warn("{}. The file will be fetched again", e.getMessage());
            return;
        } catch (PurgedException e) {
            return;
        } catch (IOException e) {
            // No fault of the file: the process may be out of descriptors, for example.
            LOG.debug("The check of {} goes on after a pause: {}", segment, FileErrors.describe(e));
            checkAfterPause();
            return;
        }
        if (checkedBlocks < blockCount) {
            submit(disk, this::checkSome);
        }
    }

    private void submit(Executor executor, Runnable task) {
        try {
            executor.execute(task);
        } catch (RejectedExecutionException stopping) {
            LOG.debug("The check of {} is left to the next start", segment);
        }
    }
}
