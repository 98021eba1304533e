package io.binlogrelay.storage;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.disk.UnreadableException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A cache beside a binlog, which the relay and any command may read and write at the same time. It is never synced, and
 * its user must check what it reads. No method fails: a cache that cannot be read is empty. Not thread-safe.
 */
public final class CacheFile implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(CacheFile.class);

    private final Disk disk;
    private final Path path;
    private final Path binlog;
    private final boolean kept;
    private Disk.@Nullable File in;
    private Disk.@Nullable File out;
    private boolean unwritable;

    /** @param kept false for a cache that stays empty, whatever is written to it */
    CacheFile(Disk disk, Path path, Path binlog, boolean kept) {
        this.kept = kept;
        this.disk = disk;
        this.path = path;
        this.binlog = binlog;
    }

    /** False unless all the bytes could be read. */
    public boolean read(long position, byte[] into) {
        try {
            return kept
                    && UnreadableException.check(path, () -> opened().read(position, into, 0, into.length))
                            == into.length;
        } catch (UnreadableException | AccessDeniedException e) {
            // The fault may lie with the file's inode or its owner, so a new file has to take its place.
            delete();
            return false;
        } catch (IOException e) {
            return false;
        }
    }

    /** False if the bytes were not saved, as on a read-only or full disk. It then tries no more. */
    public boolean write(long position, byte[] bytes) {
        try {
            if (kept && !unwritable) {
                out = out != null ? out : disk.openForOwner(path);
                out.write(position, bytes, 0, bytes.length);
            }
        } catch (IOException e) {
            unwritable = true;
        }
        return !unwritable;
    }

    @Override
    public void close() {
        Disk.File read = in;
        Disk.File written = out;
        try (read;
                written) {
            // A purge deletes the binlog before its cache, so one of the two sees what the other did.
            if (written != null && disk.size(binlog) < 0) {
                delete();
            }
        } catch (IOException e) {
            LOG.debug("Could not close {}: {}", path, FileErrors.describe(e));
        }
    }

    private Disk.File opened() throws IOException {
        in = in != null ? in : disk.openToRead(path);
        return in;
    }

    private void delete() {
        try {
            disk.delete(path);
        } catch (IOException e) {
            unwritable = true;
        }
    }
}
