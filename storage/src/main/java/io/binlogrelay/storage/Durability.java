package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the active file's durable end: it syncs the file, mends what a failed fsync may have lost, and has checkpoints
 * written of what is synced. The {@link StoreWriter} owns the open file, and passes it in. Writer thread only, unless a
 * method says otherwise.
 */
final class Durability {
    private final Catalog catalog;
    private final LocalSegmentReader reader;
    private final Repairs repairs;
    private final CheckpointWriter checkpoints;

    /** Starts at 0, because a new process cannot tell how much of the file the last one had synced. */
    private long durableEnd;

    private boolean syncFailed;
    private volatile boolean syncsBeforePublishing;
    private volatile @Nullable Executor syncsAheadOn;

    Durability(Catalog catalog, LocalSegmentReader reader, Repairs repairs, CheckpointWriter checkpoints) {
        this.catalog = catalog;
        this.reader = reader;
        this.repairs = repairs;
        this.checkpoints = checkpoints;
    }

    /** Any thread. */
    void syncBeforePublishing() {
        syncsBeforePublishing = true;
    }

    /** Any thread. */
    void syncAheadOn(Executor executor) {
        syncsAheadOn = executor;
    }

    long durableEnd() {
        return durableEnd;
    }

    /** Syncs a file that was just opened again. */
    void settle(OutputFile file) throws IOException {
        if (syncFailed) {
            rewriteUnsynced(file);
        }
        force(file);
    }

    /** Call with each full block, once it is written. */
    void wrote(OutputFile file, Block block) {
        Executor executor = syncsAheadOn;
        if (executor != null) {
            file.syncAhead(block, executor);
        }
    }

    /** Throws if a sync ahead has failed, and first writes again what the kernel may have dropped. */
    void checkSyncAhead(OutputFile file) throws IOException {
        if (file.syncAheadFailed()) {
            force(file);
        }
    }

    /** Shows readers the file up to the index's end, which is written. If so set, it is synced first. */
    void publish(OutputFile file, FileIndex index) throws IOException {
        boolean syncs = syncsBeforePublishing;
        if (syncs) {
            force(file);
        }
        catalog.grew(index);
        if (syncs) {
            noteDurable();
        }
    }

    /** Makes the visible end durable. */
    void force(OutputFile file) throws IOException {
        try {
            file.sync();
        } catch (IOException e) {
            syncFailed = true;
            // Rewrite now, not only at the next settle: if this process dies, the next one will not know of the
            // failure.
            try {
                rewriteUnsynced(file);
            } catch (IOException again) {
                e.addSuppressed(again);
            }
            throw e;
        }
        syncFailed = false;
        noteDurable();
    }

    /**
     * A new file is durable up to its head's end, and is about to become the active one.
     *
     * @param before the file that this closes; null in an empty store
     */
    void beginFile(@Nullable Segment before, long headEnd) {
        if (before != null) {
            checkpoints.discard(before);
        }
        durableEnd = headEnd;
    }

    /**
     * Keeps a failure of the file's sync ahead for the next {@link #settle}. Any thread may call this once the writer's
     * thread has stopped.
     */
    void close(OutputFile file) throws IOException {
        try {
            file.close();
        } finally {
            syncFailed |= file.syncAheadFailed();
        }
    }

    /** All that readers see has been synced. */
    private void noteDurable() {
        durableEnd = visible().end();
        checkpoints.synced(active());
    }

    /**
     * After a failed fsync the kernel may have dropped the pages, or kept them as if written; a second fsync succeeds
     * either way. So every block since the last good one is checked and written again.
     */
    private void rewriteUnsynced(OutputFile file) throws IOException {
        FileIndex visible = visible();
        long offset = Math.max(durableEnd, Position.FIRST_OFFSET);
        while (offset < visible.end()) {
            try {
                file.rewrite(reader.read(active(), visible, offset));
            } catch (BinlogFault e) {
                // The reader has marked the file as damaged. It must be fetched before anything more is acknowledged.
                repairs.stopWriter();
            }
            offset = visible.blockAt(offset).end();
        }
    }

    private Segment active() {
        return catalog.view().active();
    }

    private FileIndex visible() {
        return requireNonNull(active().activeIndex());
    }
}
