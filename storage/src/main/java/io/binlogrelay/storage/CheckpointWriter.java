package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the active file's {@link Checkpoint}. That is only a cache, so no failure here stops the writer. Writer thread only. */
final class CheckpointWriter {
    private static final Logger LOG = LoggerFactory.getLogger(CheckpointWriter.class);

    /** About 1 MiB, which is then the most of the synced bytes that start-up scans. */
    private static final int STEP_BLOCKS = 4;

    private final DataFolder folder;
    private int savedBlocks;
    private long journalBytes;

    /** Of the last try, so that a failing disk is not asked at every commit. Not 0 while there may be a journal. */
    private int triedBlocks;

    /** The active file's {@link Segment#repairs} when its journal began. */
    private int seenRepairs;

    private boolean warned;

    /** @param found what start-up has used and left on the disk */
    CheckpointWriter(DataFolder folder, @Nullable Checkpoint found) {
        this.folder = folder;
        if (found != null) {
            savedBlocks = found.earlier().size();
            triedBlocks = savedBlocks;
            journalBytes = found.journalBytes();
        }
    }

    /** All that readers see of the active file is durable. */
    void synced(Segment active) {
        int repairs = active.repairs();
        if (repairs != seenRepairs) {
            discard(active);
            seenRepairs = repairs;
        }
        FileIndex index = requireNonNull(active.activeIndex());
        int fullBlocks = index.earlier().size();
        if (fullBlocks - triedBlocks < STEP_BLOCKS || active.damage() != null) {
            return;
        }
        triedBlocks = fullBlocks;
        try (Disk.File journal = folder.disk().openToWrite(pathOf(active))) {
            byte[] entry = Checkpoint.entry(index, savedBlocks);
            journal.truncate(journalBytes);
            journal.write(journalBytes, entry, 0, entry.length);
            journalBytes += entry.length;
            savedBlocks = fullBlocks;
        } catch (IOException e) {
            if (!warned) {
                LOG.warn(
                        "Could not write {}, so the next start may take longer: {}",
                        pathOf(active),
                        FileErrors.describe(e));
            }
            warned = true;
        }
    }

    /** For a file that is closed, or replaced. */
    void discard(Segment segment) {
        if (triedBlocks > 0) {
            try {
                folder.disk().delete(pathOf(segment));
            } catch (IOException e) {
                LOG.warn("Could not delete {}, which is no longer needed: {}", pathOf(segment), FileErrors.describe(e));
            }
        }
        savedBlocks = 0;
        journalBytes = 0;
        triedBlocks = 0;
        seenRepairs = 0;
        warned = false;
    }

    private Path pathOf(Segment segment) {
        return DataFolder.checkpointOf(folder.binlog(segment));
    }
}
