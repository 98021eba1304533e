package io.binlogrelay.storage.recovery;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.FoundFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Removes at start-up what the loader found unusable. Damaged bytes, unlike an unfinished write, are kept in a file.
 */
public final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final String KEPT = ".cut-at-";

    private Recovery() {}

    public static void cleanUp(DataFolder folder, StoreLoader.Loaded loaded) throws IOException {
        Disk disk = folder.disk();
        loaded.warnings().forEach(LOG::warn);
        for (FoundFile file : loaded.dropped()) {
            Path path = folder.binlog(file);
            if (mayHoldEvents(disk, path)) {
                Path kept = freeName(disk, path, KEPT + 0);
                disk.rename(path, kept);
                LOG.warn("{} has no sound head. It is kept as {} and will be fetched again", file.servedName(), kept);
            }
            disk.delete(path);
            disk.syncFolder(folder.folder(file.generation()));
        }
        FileScan scan = loaded.activeScan();
        if (scan != null && scan.fault() != null) {
            FoundFile active = loaded.files().get(loaded.files().size() - 1);
            try {
                cut(disk, folder.binlog(active), active, scan.fault(), scan.torn());
            } catch (UnreadableException e) {
                setAside(disk, folder.binlog(active), active, e);
            }
        }
        Map<Integer, Set<String>> owned = new HashMap<>();
        for (FoundFile file : loaded.files()) {
            owned.computeIfAbsent(file.generation().number(), first -> new HashSet<>())
                    .add(DataFolder.entryOf(file.name()));
        }
        Path journal = null;
        Checkpoint checkpoint = loaded.checkpoint();
        if (checkpoint != null) {
            journal = DataFolder.checkpointOf(
                    folder.binlog(loaded.files().get(loaded.files().size() - 1)));
            trim(disk, journal, checkpoint.journalBytes());
        }
        for (int number : folder.generationNumbers()) {
            removeLeftovers(disk, folder.folder(number), owned.getOrDefault(number, Set.of()), journal);
            if (!owned.containsKey(number)) {
                try {
                    folder.removeGeneration(number);
                } catch (IOException e) {
                    LOG.warn(
                            "Could not remove {}, which holds no binlog: {}",
                            folder.folder(number),
                            FileErrors.describe(e));
                }
            }
        }
    }

    /** Later entries describe bytes that the binlog does not have, and other bytes may take their place. */
    private static void trim(Disk disk, Path journal, int usedBytes) {
        try {
            if (disk.size(journal) > usedBytes) {
                try (Disk.File file = disk.openToWrite(journal)) {
                    file.truncate(usedBytes);
                    file.sync();
                }
            }
        } catch (IOException e) {
            // The next entry cuts them off too, and none is used unless its last block matches the binlog.
            LOG.warn("Could not shorten {}: {}", journal, FileErrors.describe(e));
        }
    }

    /** What an earlier start has kept may be the only copy of some transactions, so it is never overwritten. */
    private static Path freeName(Disk disk, Path path, String suffix) throws IOException {
        List<String> taken = disk.list(path.resolveSibling(""));
        Path name = DataFolder.beside(path, suffix);
        for (int number = 2; taken.contains(name.getFileName().toString()); number++) {
            name = DataFolder.beside(path, "." + number + suffix);
        }
        return name;
    }

    private static boolean mayHoldEvents(Disk disk, Path path) throws IOException {
        try {
            return UnreadableException.check(path, () -> disk.size(path)) > Position.FIRST_OFFSET;
        } catch (UnreadableException e) {
            return true;
        }
    }

    /**
     * What follows the sound part cannot be copied out, and the disk may yet give it back. So the file is kept as it is,
     * and a copy of the sound part takes its place. The name never stands for neither of the two.
     */
    private static void setAside(Disk disk, Path path, FoundFile active, UnreadableException cause) throws IOException {
        long end = active.sizeBytes();
        Path part = DataFolder.beside(path, ".part");
        Path kept = freeName(disk, path, ".unreadable");
        copy(disk, path, 0, end, part);
        disk.link(path, kept);
        disk.syncFolder(path.resolveSibling(""));
        disk.rename(part, path);
        disk.syncFolder(path.resolveSibling(""));
        LOG.warn(
                "{}. It is kept as {}, and what follows offset {} will be fetched again",
                cause.getMessage(),
                kept,
                end);
    }

    private static void cut(Disk disk, Path path, FoundFile active, BinlogFault fault, boolean torn)
            throws IOException {
        long end = active.sizeBytes();
        long dropped = disk.size(path) - end;
        try (Disk.File file = disk.openToWrite(path)) {
            if (torn) {
                LOG.info(
                        "Dropping {} bytes of an unfinished transaction from {} at offset {}",
                        dropped,
                        active.servedName(),
                        end);
            } else {
                Path kept = freeName(disk, path, KEPT + end);
                copy(disk, path, end, end + dropped, kept);
                LOG.warn(
                        "{}. The {} bytes from offset {} on are kept in {} and will be fetched again",
                        fault.getMessage(),
                        dropped,
                        end,
                        kept);
            }
            file.truncate(end);
        }
    }

    private static void copy(Disk disk, Path from, long start, long end, Path to) throws IOException {
        // One that a crash has left must not count against the free space.
        disk.delete(to);
        if (disk.freeBytes(to.resolveSibling("")) < end - start) {
            throw new IOException(
                    "%s is damaged, and saving what is left of it takes %d bytes of free disk. Free that much, and start the relay again"
                            .formatted(from, end - start));
        }
        try (Disk.File in = disk.openToRead(from);
                Disk.File out = disk.openToWrite(to)) {
            out.truncate(0);
            byte[] buffer = new byte[Block.MAX_BYTES];
            for (long offset = start; offset < end; offset += buffer.length) {
                long at = offset;
                int wanted = (int) Math.min(buffer.length, end - at);
                out.write(at - start, buffer, 0, UnreadableException.check(from, () -> in.read(at, buffer, 0, wanted)));
            }
            out.sync();
        } catch (IOException e) {
            disk.delete(to);
            throw e;
        }
        disk.syncFolder(to.resolveSibling(""));
    }

    /** Removes the side files that an interrupted purge, repair, rotation or new generation left. */
    private static void removeLeftovers(Disk disk, Path folder, Set<String> binlogs, @Nullable Path journal)
            throws IOException {
        // The last process may have deleted a binlog unsynced. A power cut must not bring it back without its link.
        disk.syncFolder(folder);
        for (String name : disk.list(folder)) {
            if (isLeftover(name, binlogs) && !folder.resolve(name).equals(journal)) {
                try {
                    disk.delete(folder.resolve(name));
                } catch (IOException e) {
                    LOG.warn(
                            "Could not delete {}, which is no longer needed: {}",
                            folder.resolve(name),
                            FileErrors.describe(e));
                }
            }
        }
    }

    private static boolean isLeftover(String entry, Set<String> binlogs) {
        if (entry.endsWith(DataFolder.SUMMARY)) {
            return !binlogs.contains(entry.substring(0, entry.length() - DataFolder.SUMMARY.length()));
        }
        if (entry.endsWith(DataFolder.INDEX) || entry.endsWith(DataFolder.LINK)) {
            return !binlogs.contains(entry.substring(0, entry.lastIndexOf('.')));
        }
        return DataFolder.isUnfinished(entry);
    }
}
