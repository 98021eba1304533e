package io.binlogrelay.storage.recovery;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.PropertyText;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Works out what a data folder holds from its files alone, and changes nothing. The folder may be what a crash left,
 * or a copy whose files were each taken at another moment.
 *
 * <ol>
 *   <li>List each generation's files and links, and order them.
 *   <li>Scan the newest file up to its last whole transaction. If not even its head is sound, the file before is the
 *       newest.
 *   <li>Check each other file's size against its successor's link, and put in a damaged segment for each hole. These
 *       files are read only if that link is missing.
 * </ol>
 */
public final class StoreLoader {
    /**
     * @param dropped newest files without a sound head
     * @param activeScan null if there is no segment
     */
    public record Loaded(
            List<Segment> segments,
            List<Segment> dropped,
            @Nullable FileScan activeScan) {}

    private final Disk disk;
    private final Path dir;

    public StoreLoader(Disk disk, Path dir) {
        this.disk = disk;
        this.dir = dir;
    }

    /** As {@link #load}, for a command that must not take a wrong path for an empty store. */
    public static Loaded loadExisting(Disk disk, Path dir) throws IOException {
        if (!DataFolder.checkFormat(disk, dir)) {
            throw new IOException(dir + " is not a relay's data folder: it has no format file");
        }
        return new StoreLoader(disk, dir).load();
    }

    public Loaded load() throws IOException {
        List<Segment> found = new ArrayList<>();
        for (int number : DataFolder.generationNumbers(disk, dir)) {
            found.addAll(list(number));
        }
        List<Segment> dropped = new ArrayList<>();
        while (!found.isEmpty()) {
            Segment newest = found.get(found.size() - 1);
            FileScan scan = FileScan.of(disk, newest.path(), newest.servedName(), count -> {});
            if (scan.index() != null) {
                newest.liveIndex = scan.index();
                return new Loaded(chain(found), dropped, scan);
            }
            dropped.add(found.remove(found.size() - 1));
        }
        return new Loaded(found, dropped, null);
    }

    private List<Segment> list(int number) throws IOException {
        Path folder = Generation.folder(dir, number);
        List<String> names = disk.list(folder).stream()
                .filter(name -> FileName.parse(name) != null)
                .toList();
        if (names.isEmpty()) {
            return List.of();
        }
        Generation generation = generation(number, folder);
        List<Segment> segments = new ArrayList<>();
        Map<String, Integer> seriesOfBase = new HashMap<>();
        for (String name : names) {
            Segment segment = new Segment(generation, name);
            SegmentLink link = readLink(segment);
            segment.link(link);
            if (link != null) {
                seriesOfBase.put(fileName(segment).base(), link.series());
            }
            segments.add(segment);
        }
        for (Segment segment : segments) {
            if (segment.link == null) {
                segment.series = seriesOfBase.getOrDefault(fileName(segment).base(), 0);
            }
        }
        segments.sort(Comparator.<Segment>comparingInt(segment -> segment.series)
                .thenComparingLong(segment -> fileName(segment).number()));
        return segments;
    }

    private Generation generation(int number, Path folder) throws IOException {
        try {
            return new Generation(
                    dir,
                    number,
                    Manifest.decode(text(folder.resolve(Generation.MANIFEST))),
                    PropertyText.parse(text(folder.resolve(Generation.VARIABLES))));
        } catch (IllegalArgumentException e) {
            throw new IOException(
                    "%s or %s is missing or damaged (%s). Restore it from a backup, or use an empty data_dir"
                            .formatted(folder.resolve(Generation.MANIFEST), Generation.VARIABLES, e.getMessage()),
                    e);
        }
    }

    private List<Segment> chain(List<Segment> found) throws IOException {
        List<Segment> segments = new ArrayList<>();
        Segment before = found.get(0);
        segments.add(before);
        for (Segment segment : found.subList(1, found.size())) {
            SegmentLink link = segment.link;
            Position linked = link == null ? null : link.previousEnd();
            Position expected = linked != null ? linked : expectedBefore(before, segment);
            Generation owner = linked != null ? segment.generation() : before.generation();
            if (expected != null && isHole(found, owner, expected)) {
                Segment hole = new Segment(owner, expected.file());
                hole.series = owner.equals(before.generation()) ? before.series : 0;
                hole.link(readLink(hole));
                join(before, hole, expectedBefore(before, hole));
                segments.add(hole);
                before = hole;
            }
            join(before, segment, expectedBefore(before, segment));
            segments.add(segment);
            before = segment;
        }
        return segments;
    }

    /** A link that names a file which stands elsewhere in the order is wrong, and must not make a loop. */
    private static boolean isHole(List<Segment> found, Generation owner, Position named) {
        return FileName.parse(named.file()) != null
                && found.stream()
                        .noneMatch(each ->
                                each.generation().equals(owner) && each.name().equals(named.file()));
    }

    /** Null if nothing on disk says which file precedes {@code segment}, or if that is in a generation not here. */
    private @Nullable Position expectedBefore(Segment before, Segment segment) throws IOException {
        SegmentLink link = segment.link;
        if (before.generation().equals(segment.generation())) {
            return link == null ? null : link.previousEnd();
        }
        Manifest.Handover handover = segment.generation().manifest().handover();
        boolean adjacent = segment.generation().number() == before.generation().number() + 1
                && (link == null ? startsInTime(segment) : link.previousEnd() == null);
        return handover != null && adjacent ? handover.previousEnd() : null;
    }

    /** Without its link, only a file's head shows that no transaction of its generation lay in an earlier file. */
    private boolean startsInTime(Segment segment) throws IOException {
        Manifest manifest = segment.generation().manifest();
        FileIndex index = disk.size(segment.path()) < 0
                ? null
                : FileScan.of(disk, segment.path(), segment.servedName(), count -> {})
                        .index();
        return index != null
                && (!manifest.continuous()
                        || manifest.inherited()
                                .union(manifest.unlogged())
                                .containsAll(index.head().previousGtids()));
    }

    private void join(Segment before, Segment after, @Nullable Position expected) throws IOException {
        before.next = after;
        long size = disk.size(before.path());
        if (expected != null && expected.file().equals(before.name())) {
            before.finalSize = expected.offset();
        } else if (size >= 0 && rotatesTo(before, after)) {
            before.finalSize = size;
        }
        if (size < 0) {
            damage(before, 0, "the file is missing");
        } else if (before.finalSize == Segment.UNKNOWN_SIZE) {
            damage(before, size, "files or links are missing between this file and " + after);
        } else if (size != before.finalSize) {
            damage(
                    before,
                    Math.min(size, before.finalSize),
                    "the file has %d bytes, and the link of %s says %d".formatted(size, after, before.finalSize));
        }
    }

    private boolean rotatesTo(Segment before, Segment after) throws IOException {
        FileScan scan = FileScan.of(disk, before.path(), before.servedName(), count -> {});
        return before.generation().equals(after.generation())
                && scan.fault() == null
                && after.name().equals(requireNonNull(scan.index()).ending().rotatesTo());
    }

    private static void damage(Segment segment, long offset, String detail) {
        segment.damage = new Segment.Damage(new BinlogFault(segment.servedName(), offset, detail), false);
    }

    private @Nullable SegmentLink readLink(Segment segment) throws IOException {
        byte[] bytes = disk.readAll(segment.linkPath());
        return bytes == null ? null : SegmentLink.decode(bytes);
    }

    private String text(Path path) throws IOException {
        byte[] bytes = disk.readAll(path);
        if (bytes == null) {
            throw new IllegalArgumentException(path.getFileName() + " is not there");
        }
        return PropertyText.unsealed(bytes);
    }

    private static FileName fileName(Segment segment) {
        return requireNonNull(FileName.parse(segment.name()));
    }
}
