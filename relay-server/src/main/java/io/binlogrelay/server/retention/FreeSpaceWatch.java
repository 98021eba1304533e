package io.binlogrelay.server.retention;

import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.StandingWarning;
import io.binlogrelay.storage.DiskSpace;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a {@link FreeSpaceEstimate} across restarts, and warns of space that is withheld. Retention thread only. */
final class FreeSpaceWatch {
    private static final Logger LOG = LoggerFactory.getLogger(FreeSpaceWatch.class);

    private final Disk disk;
    private final Path file;
    private final StandingWarning warning;
    private @Nullable FreeSpaceEstimate estimate;
    private WithheldSpace saved = WithheldSpace.NONE;
    private volatile long withheldBytes;

    FreeSpaceWatch(Disk disk, Path dataDir, OperatorLog operatorLog) {
        this.disk = disk;
        this.file = dataDir.resolve("withheld-space");
        this.warning = new StandingWarning(operatorLog);
    }

    /** @param space null while there is no min_free_disk */
    long expected(@Nullable DiskSpace space, Instant now) {
        if (space == null) {
            estimate = null;
            withheldBytes = 0;
            return 0;
        }
        FreeSpaceEstimate current = estimate != null ? estimate : new FreeSpaceEstimate(restore());
        estimate = current;
        long freeBytes = current.expected(space, now);
        save(current.toSave());
        withheldBytes = current.withheldBytes();
        if (withheldBytes > 0) {
            warning.raise("Retention cannot meet min_free_disk: the disk has not given back the space of deleted files."
                    + " It counts them as free instead of removing more history, so the disk may fill up. Look for a"
                    + " snapshot, a hard link or a program that has them open. If there is none, delete " + file
                    + " and restart the relay");
        } else {
            warning.clear();
        }
        return freeBytes;
    }

    /** Any thread. */
    long withheldBytes() {
        return withheldBytes;
    }

    private WithheldSpace restore() {
        try {
            byte[] bytes = disk.readAll(file);
            saved = bytes == null ? WithheldSpace.NONE : WithheldSpace.decode(bytes);
        } catch (IOException e) {
            LOG.warn("Could not read {}: {}", file, Reason.of(e));
        }
        return saved;
    }

    /** A failure must not stop retention, which may be all that can free the disk. */
    private void save(WithheldSpace withheld) {
        if (withheld.bytes() == saved.bytes()) {
            return;
        }
        saved = withheld;
        try {
            if (withheld.bytes() == 0) {
                disk.delete(file);
            } else {
                disk.replace(file, withheld.encode());
            }
        } catch (IOException e) {
            LOG.warn("Could not save {}: {}", file, Reason.of(e));
        }
    }
}
