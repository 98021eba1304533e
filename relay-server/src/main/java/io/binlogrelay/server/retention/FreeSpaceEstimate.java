package io.binlogrelay.server.retention;

import io.binlogrelay.storage.DiskSpace;
import java.time.Duration;
import java.time.Instant;

/**
 * Counts purged files as free space, whether or not the disk does. Otherwise each pass would purge more files for the
 * same lack of space, until none is left. There are three kinds:
 *
 * <ul>
 *   <li><em>Undeleted</em>: the deletion failed.
 *   <li><em>Owed</em>: deleted in the last {@link #RELEASE_TIME}. Some file systems give space back seconds later.
 *   <li><em>Withheld</em>: it has not come back by then, as when a snapshot or a hard link keeps the file.
 * </ul>
 *
 * Other programs use the disk too, so what came back is never known exactly. Retention thread only.
 */
final class FreeSpaceEstimate {
    static final Duration RELEASE_TIME = Duration.ofSeconds(15);

    /** A file system without a fixed size may report Long.MAX_VALUE, and sums must not wrap around. */
    private static final long MAX_FREE_BYTES = 1L << 59;

    private boolean started;
    private long lastLevel;
    private long lastDeletedBytes;

    // The deletions of the current RELEASE_TIME. Later ones do not extend it, or it might never end.
    private long batchBytes;
    private long levelBeforeBatch;
    private long returnedBytes;
    private Instant batchEnd = Instant.EPOCH;

    private WithheldSpace withheld;
    private WithheldSpace toSave;

    /** @param withheld the last process's {@link #toSave} */
    FreeSpaceEstimate(WithheldSpace withheld) {
        this.withheld = withheld;
        this.toSave = withheld;
    }

    /** What the disk would report if it had given back every purged file. */
    long expected(DiskSpace space, Instant now) {
        long freeBytes = Math.min(space.freeBytes(), MAX_FREE_BYTES);
        // The relay's own appends leave the level as it is, and space that comes back raises it.
        long owedBytes = owed(freeBytes + space.writtenBytes(), space.deletedBytes(), now);
        // The room stays as it is through appends, and through deletions that give their space back.
        long room = freeBytes + space.storedBytes() + space.undeletedBytes();
        long withheldBytes = withheld.left(room + owedBytes);
        if (withheldBytes == 0) {
            withheld = WithheldSpace.NONE;
        }
        // A smaller gap is put down to other programs' writes.
        boolean missing = owedBytes > batchBytes / 2;
        toSave = missing ? new WithheldSpace(withheldBytes + owedBytes, room + withheldBytes + owedBytes) : withheld;
        if (owedBytes == 0 || !now.isBefore(batchEnd)) {
            withheld = toSave;
            batchBytes = 0;
            owedBytes = missing ? owedBytes : 0;
        }
        return freeBytes + space.undeletedBytes() + owedBytes + withheldBytes;
    }

    /** As of the last {@link #expected}. */
    long withheldBytes() {
        return withheld.bytes();
    }

    /** What is withheld, and what will be if the disk gives back no more than it has. */
    WithheldSpace toSave() {
        return toSave;
    }

    private long owed(long level, long deletedBytes, Instant now) {
        if (batchBytes == 0) {
            levelBeforeBatch = lastLevel;
            returnedBytes = 0;
            batchEnd = now.plus(RELEASE_TIME);
        }
        batchBytes += started ? deletedBytes - lastDeletedBytes : 0;
        returnedBytes = Math.max(returnedBytes, level - levelBeforeBatch);
        started = true;
        lastLevel = level;
        lastDeletedBytes = deletedBytes;
        return Math.max(0, batchBytes - returnedBytes);
    }
}
