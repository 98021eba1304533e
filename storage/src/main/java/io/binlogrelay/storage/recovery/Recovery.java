package io.binlogrelay.storage.recovery;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Removes at start-up what the loader found unusable. Bytes that are more than a torn write are kept aside. */
public final class Recovery {
    private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);
    private static final String KEPT = ".cut-at-";

    private Recovery() {}

    public static void cleanUp(Disk disk, Path dir, StoreLoader.Loaded loaded) throws IOException {
        for (Segment segment : loaded.dropped()) {
            if (disk.size(segment.path()) > Position.FIRST_OFFSET) {
                disk.rename(segment.path(), segment.sideFile(KEPT + 0));
                LOG.warn(
                        "{} has no sound head. It is kept as {} and will be fetched again",
                        segment,
                        segment.sideFile(KEPT + 0));
            }
            disk.delete(segment.path());
            disk.syncFolder(segment.generation().folder());
        }
        FileScan scan = loaded.activeScan();
        if (scan != null && scan.fault() != null) {
            Segment active = loaded.segments().get(loaded.segments().size() - 1);
            cut(disk, active, scan.fault(), scan.torn());
        }
        Set<Path> owned = new HashSet<>();
        for (Segment segment : loaded.segments()) {
            Collections.addAll(owned, segment.generation().folder(), segment.linkPath(), segment.indexPath());
        }
        for (int number : DataFolder.generationNumbers(disk, dir)) {
            removeLeftovers(disk, Generation.folder(dir, number), owned);
        }
    }

    /** The folder stays if it holds anything that an admin should look at. */
    public static void removeGeneration(Disk disk, Path folder) throws IOException {
        disk.delete(folder.resolve(Generation.MANIFEST));
        disk.delete(folder.resolve(Generation.VARIABLES));
        if (disk.list(folder).isEmpty()) {
            disk.delete(folder);
        }
    }

    private static void cut(Disk disk, Segment active, BinlogFault fault, boolean torn) throws IOException {
        long end = active.size();
        long dropped = disk.size(active.path()) - end;
        try (Disk.File file = disk.openToWrite(active.path())) {
            if (torn) {
                LOG.info("Dropping {} bytes of an unfinished transaction from {} at offset {}", dropped, active, end);
            } else {
                Path kept = active.sideFile(KEPT + end);
                copy(file, end, disk, kept);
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

    private static void copy(Disk.File from, long start, Disk disk, Path to) throws IOException {
        try (Disk.File out = disk.openToWrite(to)) {
            out.truncate(0);
            byte[] buffer = new byte[Block.MAX_BYTES];
            long copied = 0;
            for (int count; (count = from.read(start + copied, buffer, 0, buffer.length)) > 0; copied += count) {
                out.write(copied, buffer, 0, count);
            }
            out.sync();
        }
        disk.syncFolder(to.resolveSibling(""));
    }

    /** What an interrupted purge, repair, rotation or new generation left. */
    private static void removeLeftovers(Disk disk, Path folder, Set<Path> owned) throws IOException {
        // The last process may have died before it synced a removal, and the next steps rely on that removal.
        disk.syncFolder(folder);
        for (String name : disk.list(folder)) {
            if (name.matches(".*\\.(idx|link|tmp|part)") && !owned.contains(folder.resolve(name))) {
                disk.delete(folder.resolve(name));
            }
        }
        if (!owned.contains(folder)) {
            removeGeneration(disk, folder);
        }
    }
}
