package io.binlogrelay.storage.recovery;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.FoundFile;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Works out what a data folder holds from its files alone, and changes nothing. The folder may be what a crash left,
 * or a copy whose files were each taken at another moment.
 *
 * <ol>
 *   <li>List each generation's files and links, and order them.
 *   <li>Scan the newest file, from its checkpoint if it has one, up to its last whole transaction.
 *       If not even its head is sound, the file before is the
 *       newest.
 *   <li>Check each other file's size against its successor's link, and list each missing file as damaged. These
 *       files are read only if that link is missing.
 * </ol>
 */
public final class StoreLoader {
    /**
     * @param files oldest first, with an entry for each missing file that a link names
     * @param dropped newest files without a sound head
     * @param activeScan of the last of {@code files}; null if there is none
     * @param checkpoint at which that scan began; null if it read the whole file
     * @param warnings for the operator, one for each checkpoint that was set aside
     */
    public record Loaded(
            List<FoundFile> files,
            List<FoundFile> dropped,
            @Nullable FileScan activeScan,
            @Nullable Checkpoint checkpoint,
            List<String> warnings) {
        public @Nullable FileIndex activeIndex() {
            return activeScan == null ? null : activeScan.index();
        }
    }

    /** More newest files than this that cannot be read are a failing disk, and setting them aside would lose history. */
    private static final int MAX_UNREADABLE_NEWEST = 3;

    private record Scanned(Path path, FileScan scan) {}

    /** In the order of a generation's files. */
    private record Numbered(FoundFile file, int series, long number) implements Comparable<Numbered> {
        @Override
        public int compareTo(Numbered other) {
            return series != other.series ? Integer.compare(series, other.series) : Long.compare(number, other.number);
        }
    }

    private final DataFolder folder;
    private final Disk disk;
    private final PatientReads reads;
    private final LostLinks lostLinks;

    /** A source that omits GTIDs for good has the same ones in every link, and one copy of them is enough. */
    private final Map<GtidSet, GtidSet> omittedSets = new HashMap<>();

    /** Damage that only a checkpoint has shown. A scan of such a file ends there, as it would at a wrong event checksum. */
    private final Map<Path, BinlogFault> changes = new HashMap<>();

    /** The file that was read last, which a missing link makes us ask for twice. */
    private @Nullable Scanned scanned;

    public StoreLoader(DataFolder folder) {
        this.folder = folder;
        this.disk = folder.disk();
        this.reads = new PatientReads(folder);
        this.lostLinks = new LostLinks(folder, this::indexOf);
    }

    /** As {@link #load}, for a command that must not take a wrong path for an empty store. */
    public Loaded loadExisting() throws IOException {
        if (!folder.checkFormat()) {
            throw new IOException(folder.dir() + " is not a relay's data folder: it has no format file");
        }
        return load();
    }

    public Loaded load() throws IOException {
        List<FoundFile> found = new ArrayList<>();
        for (int number : folder.generationNumbers()) {
            found.addAll(list(number));
        }
        List<FoundFile> dropped = new ArrayList<>();
        List<BinlogFault> unreadable = new ArrayList<>();
        List<String> warnings = new ArrayList<>();
        while (!found.isEmpty()) {
            FoundFile newest = found.get(found.size() - 1);
            ResumedScan resumed = resume(newest, warnings);
            FileScan scan = resumed == null ? scan(newest) : resumed.scan();
            FileIndex index = scan.index();
            // A lone Format_description may be all that is left of a longer file, so that is fetched again too.
            if (index != null && !index.isLoneDescription()) {
                return new Loaded(
                        chain(found, index.end()),
                        dropped,
                        scan,
                        resumed == null ? null : resumed.checkpoint(),
                        warnings);
            }
            BinlogFault fault = scan.fault();
            if (fault != null && ReadFaults.includes(fault)) {
                unreadable.add(fault);
            }
            dropped.add(found.remove(found.size() - 1));
            if (unreadable.size() > (found.isEmpty() ? 0 : MAX_UNREADABLE_NEWEST)) {
                throw new IOException(unreadable.get(0).getMessage() + ", and the relay would have to give up "
                        + (found.isEmpty() ? "every stored file" : dropped.size() + " files or more")
                        + ". Check the disk, or use an empty data_dir");
            }
        }
        return new Loaded(found, dropped, null, null, warnings);
    }

    /** Null if the file has to be scanned from its start. */
    private @Nullable ResumedScan resume(FoundFile file, List<String> warnings) {
        try {
            return ResumedScan.of(disk, folder.binlog(file), file.servedName());
        } catch (IOException e) {
            warnings.add("The checkpoint of %s is set aside, and the file is scanned from its start: %s"
                    .formatted(file.servedName(), FileErrors.describe(e)));
            if (e instanceof ResumedScan.Changed changed) {
                Block block = changed.block();
                String detail = "a byte has changed before offset " + block.end();
                changes.put(folder.binlog(file), new BinlogFault(file.servedName(), block.start(), detail));
            }
            return null;
        }
    }

    private List<FoundFile> list(int number) throws IOException {
        List<String> names = folder.binlogNames(number);
        if (names.isEmpty()) {
            return List.of();
        }
        Generation generation = folder.readGeneration(number);
        Map<String, SegmentLink> links = new HashMap<>();
        for (String name : names) {
            SegmentLink link = readLink(generation, name);
            if (link != null) {
                links.put(name, link);
            }
        }
        Map<String, Integer> series = FileSeries.of(names, links);
        List<Numbered> files = new ArrayList<>(names.size());
        for (String name : names) {
            FoundFile file = unchecked(generation, name, links.get(name), requireNonNull(series.get(name)));
            files.add(new Numbered(file, file.series(), parse(name).number()));
        }
        files.sort(null);
        return files.stream().map(Numbered::file).toList();
    }

    private static FoundFile unchecked(Generation generation, String name, @Nullable SegmentLink link, int series) {
        return new FoundFile(generation, name, link, series, FoundFile.UNKNOWN_SIZE, null);
    }

    List<FoundFile> chain(List<FoundFile> found, long activeEnd) throws IOException {
        List<FoundFile> files = new ArrayList<>();
        Map<Generation, Set<String>> stored = new HashMap<>();
        for (FoundFile file : found) {
            stored.computeIfAbsent(file.generation(), first -> new HashSet<>()).add(file.name());
        }
        FoundFile before = lostLinks.following(null, found.get(0));
        for (FoundFile file : found.subList(1, found.size())) {
            SegmentLink link = file.link();
            Position linked = link == null ? null : link.previousEnd();
            Position expected = linked != null ? linked : expectedBefore(before, file);
            Generation owner = linked != null ? file.generation() : before.generation();
            if (expected != null && isHole(stored, owner, expected)) {
                int series = owner.equals(before.generation()) ? before.series() : 0;
                SegmentLink holeLink = readLink(owner, expected.file());
                FoundFile hole =
                        unchecked(owner, expected.file(), holeLink, holeLink == null ? series : holeLink.series());
                files.add(checkSize(before, hole));
                before = lostLinks.following(before, hole);
            }
            files.add(checkSize(before, file));
            before = lostLinks.following(before, file);
        }
        files.add(before.checked(activeEnd, null));
        return lostLinks.withLaterLinks(files);
    }

    /**
     * Whether the named file is missing. If it is stored elsewhere in the order, the link is wrong: that is no hole.
     */
    private static boolean isHole(Map<Generation, Set<String>> stored, Generation owner, Position named) {
        return !requireNonNull(stored.get(owner)).contains(named.file()) && FileName.parse(named.file()) != null;
    }

    /** The file before {@code file} and its size; null if nothing on disk says, or if its generation is not here. */
    private @Nullable Position expectedBefore(FoundFile before, FoundFile file) throws IOException {
        SegmentLink link = file.link();
        if (before.generation().equals(file.generation())) {
            return link == null ? null : link.previousEnd();
        }
        Manifest.Handover handover = file.generation().manifest().handover();
        boolean adjacent = file.generation().follows(before.generation().number())
                && (link == null ? startsGeneration(file) : link.previousEnd() == null);
        return handover != null && adjacent ? handover.previousEnd() : null;
    }

    /** For a file without a link: whether its Previous_gtids shows that no earlier file had a new transaction. */
    private boolean startsGeneration(FoundFile file) throws IOException {
        Manifest manifest = file.generation().manifest();
        // Without GTIDs, a generation continues the one before only where the source has begun to number from 1 again.
        if (manifest.continuous() && !file.generation().hasGtidModeOn()) {
            return parse(file.name()).number() == 1;
        }
        FileIndex index = indexOf(file);
        return index != null
                && (!manifest.continuous()
                        || manifest.inherited()
                                .union(manifest.unlogged())
                                .containsAll(index.head().previousGtids()));
    }

    /** Returns {@code file} with the size that its successor expects of it, and a fault if the disk disagrees. */
    private FoundFile checkSize(FoundFile file, FoundFile after) throws IOException {
        Position expected = expectedBefore(file, after);
        long finalSize =
                expected != null && expected.file().equals(file.name()) ? expected.offset() : FoundFile.UNKNOWN_SIZE;
        String name = file.servedName();
        Path path = folder.binlog(file);
        long size;
        try {
            size = reads.insist(path, () -> disk.size(path));
        } catch (UnreadableException e) {
            return file.checked(finalSize, ReadFaults.of(name, 0, e));
        }
        if (finalSize == FoundFile.UNKNOWN_SIZE && size >= 0 && rotatesTo(file, after)) {
            finalSize = size;
        }
        BinlogFault fault = null;
        if (size < 0) {
            fault = new BinlogFault(name, 0, "the file is missing");
        } else if (finalSize == FoundFile.UNKNOWN_SIZE) {
            fault = new BinlogFault(
                    name, size, "files or links are missing between this file and " + after.servedName());
        } else if (size != finalSize) {
            String detail =
                    "the file has %d bytes, and the link of %s says %d".formatted(size, after.servedName(), finalSize);
            fault = new BinlogFault(name, Math.min(size, finalSize), detail);
        }
        return file.checked(finalSize, fault);
    }

    private boolean rotatesTo(FoundFile before, FoundFile after) throws IOException {
        FileScan scan = scan(before);
        return before.generation().equals(after.generation())
                && scan.fault() == null
                && after.name().equals(requireNonNull(scan.index()).ending().rotatesTo());
    }

    /** Null if the file is missing, or has no sound head. */
    private @Nullable FileIndex indexOf(FoundFile file) throws IOException {
        try {
            return scan(file).index();
        } catch (NoSuchFileException e) {
            return null;
        }
    }

    private FileScan scan(FoundFile file) throws IOException {
        Path path = folder.binlog(file);
        if (scanned == null || !scanned.path().equals(path)) {
            FileScan scan = scanOnce(path, file.servedName());
            if (hasPassed(scan.fault(), path)) {
                scan = scanOnce(path, file.servedName());
                if (hasPassed(scan.fault(), path)) {
                    throw new IOException(path + " can be read at one moment and not at the next. Check the disk");
                }
            }
            scanned = new Scanned(path, scan);
        }
        return scanned.scan();
    }

    private FileScan scanOnce(Path path, String name) throws IOException {
        BinlogFault change = changes.get(path);
        return change == null ? FileScan.of(disk, path, name, count -> {}) : FileScan.upTo(change, disk, path, name);
    }

    /** Whether the scan ended at a read error, and the disk can read that page now. */
    private boolean hasPassed(@Nullable BinlogFault fault, Path path) throws IOException {
        if (fault == null || !ReadFaults.includes(fault)) {
            return false;
        }
        // Before the first event, the scan may have failed at the magic number.
        long offset = fault.offset() == Position.FIRST_OFFSET ? 0 : fault.offset();
        byte[] page = new byte[FileScan.PAGE_BYTES];
        try {
            reads.insist(path, () -> {
                try (Disk.File file = disk.openToRead(path)) {
                    return file.read(offset, page, 0, page.length);
                }
            });
            return true;
        } catch (UnreadableException e) {
            return false;
        }
    }

    private @Nullable SegmentLink readLink(Generation generation, String name) throws IOException {
        Path path = DataFolder.linkOf(folder.binlog(generation, name));
        byte[] bytes;
        try {
            bytes = reads.insist(path, () -> Optional.ofNullable(disk.readAll(path)))
                    .orElse(null);
        } catch (UnreadableException e) {
            return null;
        }
        SegmentLink link = bytes == null ? null : SegmentLink.decode(bytes);
        return link == null ? null : link.omitting(omittedSets.computeIfAbsent(link.omitted(), first -> first));
    }

    private static FileName parse(String name) {
        return requireNonNull(FileName.parse(name));
    }
}
