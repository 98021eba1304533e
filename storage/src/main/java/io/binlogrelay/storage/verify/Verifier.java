package io.binlogrelay.storage.verify;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.IndexFile;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.recovery.StoreLoader;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.FoundFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads every byte of a data folder or of plain binlog files, and reports what is wrong. It changes nothing. */
public final class Verifier {
    /** @param notes things that are no fault, such as the unfinished transaction at the end of a live folder */
    public record Report(int files, long bytes, List<BinlogFault> faults, List<String> notes) {}

    /** Called on the verifying thread after each read. */
    public interface Progress {
        void advance(String file, long doneBytes, long totalBytes);
    }

    private final Disk disk;
    private final Progress progress;
    private final List<BinlogFault> faults = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private final GtidContinuity continuity = new GtidContinuity(faults, notes);
    private long totalBytes;
    private long doneBytes;
    private int filesWithoutChecksums;

    private Verifier(Disk disk, Progress progress) {
        this.disk = disk;
        this.progress = progress;
    }

    /** Checks checksums, transaction grammar, links and GTID continuity. */
    public static Report dataFolder(Disk disk, Path dir, Progress progress) throws IOException {
        return new Verifier(disk, progress).check(new DataFolder(disk, dir));
    }

    /** Makes the same checks but for links. A gap in the files' numbers is a fault. */
    public static Report files(Disk disk, List<Path> files, Progress progress) throws IOException {
        return new Verifier(disk, progress).check(files);
    }

    private Report check(DataFolder folder) throws IOException {
        StoreLoader.Loaded loaded = new StoreLoader(folder).loadExisting();
        List<FoundFile> files = loaded.files();
        files.forEach(file -> totalBytes += Math.max(0, file.sizeBytes()));
        for (int i = 0; i < files.size(); i++) {
            FoundFile file = files.get(i);
            String name = file.servedName();
            if (file.fault() != null) {
                faults.add(file.fault());
            }
            if (file.link() == null) {
                notes.add("The link of " + name + " is missing or damaged");
            }
            boolean last = i == files.size() - 1;
            Path path = folder.binlog(file);
            FileIndex index = disk.size(path) < 0 ? null : scan(path, name, last);
            if (index != null) {
                compareWithSavedIndex(path, name, index.sealed());
                if (last && (loaded.checkpoint() != null || index.head().checksum() == Checksum.NONE)) {
                    compareWithCheckpoint(path, name, index);
                }
                continuity.addStored(name, file.generation().manifest(), file.omitted(), index);
            }
            if (index == null
                    || file.fault() != null
                    || last
                    || !files.get(i + 1).generation().equals(file.generation())) {
                continuity.end();
            }
        }
        for (FoundFile file : loaded.dropped()) {
            scan(folder.binlog(file), file.servedName(), true);
        }
        FileIndex newest = loaded.activeIndex();
        if (newest != null && newest.ending().rotatesTo() != null) {
            notes.add("The newest file leads on to " + newest.ending().rotatesTo() + ", which is not here");
        }
        return report(files.size());
    }

    private Report check(List<Path> files) throws IOException {
        for (Path file : files) {
            totalBytes += Math.max(0, disk.size(file));
        }
        FileName nameBefore = null;
        for (int i = 0; i < files.size(); i++) {
            Path file = files.get(i);
            FileIndex index = scan(file, file.toString(), false);
            FileName name = FileName.parse(String.valueOf(file.getFileName()));
            boolean follows = i > 0 && follows(nameBefore, name, file);
            if (!follows || index == null) {
                continuity.end();
            }
            if (index != null) {
                continuity.addPlain(file.toString(), name, index);
                if (!index.head().hasPreviousGtids()) {
                    notes.add(file
                            + " has no Previous_gtids: its server ended while it started, or the file is cut short");
                } else if (i < files.size() - 1
                        && index.ending().lastEventStart() < index.ending().transactionsEnd()) {
                    notes.add(file + " has no closing event: its server crashed, or the file is cut short");
                }
            }
            nameBefore = name;
        }
        continuity.end();
        return report(files.size());
    }

    /** Whether the names say that no file lies between the two. Reports it if they do not. */
    private boolean follows(@Nullable FileName before, @Nullable FileName name, Path file) {
        if (before == null || name == null || !name.isAfter(before)) {
            notes.add("By its name " + file + " does not follow the file before, so continuity is not checked there");
            return false;
        }
        long missing = name.number() - before.number() - 1;
        if (missing > 0) {
            faults.add(new BinlogFault(file.toString(), 0, missing + " file(s) before it are missing"));
        }
        return missing == 0;
    }

    private Report report(int files) {
        if (filesWithoutChecksums > 0) {
            notes.add(filesWithoutChecksums + " file(s) have no event checksums, so a changed byte may go unseen");
        }
        return new Report(files, doneBytes, faults, notes);
    }

    /** Returns the file's index; null if it has a fault, which is then recorded. */
    private @Nullable FileIndex scan(Path path, String name, boolean mayBeGrowing) throws IOException {
        LongConsumer advance = count -> {
            doneBytes += count;
            progress.advance(name, doneBytes, Math.max(totalBytes, doneBytes));
        };
        RepeatedGtids repeats = new RepeatedGtids(name);
        FileScan scan = FileScan.of(disk, path, name, advance, repeats);
        BinlogFault repeat = repeats.fault();
        if (repeat != null) {
            faults.add(repeat);
        }
        if (scan.index() != null && scan.index().head().checksum() == Checksum.NONE) {
            filesWithoutChecksums++;
        }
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

    /** In a file without event checksums, only the saved index's CRCs can show a changed byte. */
    private void compareWithSavedIndex(Path binlog, String name, FileIndex scanned) throws IOException {
        byte[] bytes = disk.readAll(DataFolder.indexOf(binlog));
        FileIndex saved = bytes == null ? null : IndexFile.decode(bytes);
        if (saved == null
                || saved.end() != scanned.end()
                || !saved.head().description().sameFileAs(scanned.head().description())) {
            return;
        }
        for (int i = 0; i < Math.min(saved.blockCount(), scanned.blockCount()); i++) {
            if (saved.block(i).crc() != scanned.block(i).crc()) {
                reportChange(name, saved.block(i));
            }
        }
    }

    /** The checkpoint is this file's if any of its blocks matches, even if start-up would set it aside. */
    private void compareWithCheckpoint(Path binlog, String name, FileIndex scanned) throws IOException {
        byte[] journal;
        try {
            journal = disk.readAll(DataFolder.checkpointOf(binlog));
        } catch (IOException e) {
            notes.add("The checkpoint of " + name + " cannot be read: " + FileErrors.describe(e));
            return;
        }
        Checkpoint checkpoint = journal == null ? null : Checkpoint.newest(journal, disk.size(binlog));
        if (checkpoint == null) {
            return;
        }
        List<Block> saved = new ArrayList<>(checkpoint.earlier());
        saved.add(checkpoint.last());
        List<Block> changed = new ArrayList<>();
        try (Disk.File file = disk.openToRead(binlog)) {
            for (Block block : saved) {
                // Only a block that the scan did not see as such is read again, like the last one, which has grown.
                if (!block.equals(scanned.blockAt(block.start())) && block.readFrom(file) == null) {
                    changed.add(block);
                }
            }
        }
        if (changed.size() < saved.size()) {
            changed.forEach(block -> reportChange(name, block));
        }
    }

    private void reportChange(String name, Block block) {
        faults.add(new BinlogFault(name, block.start(), "a byte has changed before offset " + block.end()));
    }
}
