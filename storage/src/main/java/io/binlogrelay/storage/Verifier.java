package io.binlogrelay.storage;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.IndexFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads every byte of a data folder or of plain binlog files, and reports what is wrong. It changes nothing. */
public final class Verifier {
    /** @param notes things that are no fault, such as the unfinished transaction at the end of a live folder */
    public record Report(int files, long bytes, List<BinlogFault> faults, List<String> notes) {}

    /** Called on the verifying thread after each piece. */
    public interface Progress {
        void advance(String file, long doneBytes, long totalBytes);
    }

    private final Disk disk;
    private final Progress progress;
    private final List<BinlogFault> faults = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private long totalBytes;
    private long doneBytes;

    private Verifier(Disk disk, Progress progress) {
        this.disk = disk;
        this.progress = progress;
    }

    /** Checksums, transaction grammar, links and GTID continuity. */
    public static Report dataFolder(Disk disk, Path dir, Progress progress) throws IOException {
        return new Verifier(disk, progress).check(BinlogStore.loadExisting(disk, dir));
    }

    /** The same without links. Files with consecutive numbers are also checked for GTID continuity. */
    public static Report files(Disk disk, List<Path> files, Progress progress) throws IOException {
        return new Verifier(disk, progress).check(files);
    }

    private Report check(StoreLoader.Loaded loaded) throws IOException {
        loaded.segments().forEach(segment -> totalBytes += segment.size());
        FileIndex before = null;
        for (Segment segment : loaded.segments()) {
            Segment.Damage damage = segment.damage;
            if (damage != null) {
                faults.add(damage.fault());
            }
            Segment next = segment.next;
            FileIndex index =
                    disk.size(segment.path()) < 0 ? null : scan(segment.path(), segment.servedName(), next == null);
            if (index != null) {
                compareWithSavedIndex(segment, index.sealed());
                checkContinuity(
                        before,
                        index,
                        segment.servedName(),
                        segment.generation().manifest().unlogged());
            }
            before = damage == null && next != null && next.generation().equals(segment.generation()) ? index : null;
        }
        for (Segment segment : loaded.dropped()) {
            scan(segment.path(), segment.servedName(), true);
        }
        return new Report(loaded.segments().size(), doneBytes, faults, notes);
    }

    private Report check(List<Path> files) throws IOException {
        for (Path file : files) {
            totalBytes += Math.max(0, disk.size(file));
        }
        FileIndex before = null;
        FileName expected = null;
        for (Path file : files) {
            FileIndex index = scan(file, file.toString(), false);
            FileName name = FileName.parse(String.valueOf(file.getFileName()));
            if (index != null && name != null && name.equals(expected)) {
                checkContinuity(before, index, file.toString(), GtidSet.EMPTY);
            } else if (name != null && expected != null && name.isAfter(expected)) {
                notes.add("Files before " + file + " were not given, so continuity is not checked there");
            }
            before = index;
            expected = name == null ? null : new FileName(name.base(), name.number() + 1);
        }
        return new Report(files.size(), doneBytes, faults, notes);
    }

    /** Returns the index of a sound file. */
    private @Nullable FileIndex scan(Path path, String name, boolean mayBeGrowing) throws IOException {
        FileScan scan = FileScan.of(disk, path, name, count -> {
            doneBytes += count;
            progress.advance(name, doneBytes, Math.max(totalBytes, doneBytes));
        });
        if (scan.fault() == null) {
            return scan.index();
        }
        if (scan.torn() && mayBeGrowing) {
            notes.add(scan.fault().getMessage() + "; the relay fetches that part again");
            return scan.index();
        }
        faults.add(scan.fault());
        return null;
    }

    /** The only way to see a changed byte in a file without event checksums. */
    private void compareWithSavedIndex(Segment segment, FileIndex scanned) throws IOException {
        byte[] bytes = disk.readAll(segment.indexPath());
        FileIndex saved = bytes == null ? null : IndexFile.decode(bytes);
        if (saved == null
                || saved.end() != scanned.end()
                || !saved.head().description().sameFileAs(scanned.head().description())) {
            return;
        }
        for (int i = 0; i < Math.min(saved.blockCount(), scanned.blockCount()); i++) {
            Block block = saved.block(i);
            if (block.crc() != scanned.block(i).crc()) {
                faults.add(new BinlogFault(
                        segment.servedName(), block.start(), "a byte has changed before offset " + block.end()));
            }
        }
    }

    private void checkContinuity(@Nullable FileIndex before, FileIndex index, String name, GtidSet unlogged) {
        GtidSet previous = index.head().previousGtids();
        GtidSet twice = previous.intersection(index.gtids());
        if (!twice.isEmpty()) {
            faults.add(
                    new BinlogFault(name, index.head().end(), "it holds " + twice + ", which earlier files hold too"));
        }
        if (before != null) {
            GtidSet differing = previous.minus(before.logged())
                    .union(before.logged().minus(previous))
                    .minus(unlogged);
            if (!differing.isEmpty()) {
                faults.add(new BinlogFault(
                        name,
                        Position.FIRST_OFFSET + index.head().description().asStored().length,
                        "its Previous_gtids and the file before differ in " + differing));
            }
        }
    }
}
