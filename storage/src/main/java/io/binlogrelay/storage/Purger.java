package io.binlogrelay.storage;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Deletes the files that have been purged or moved to the archive, oldest first. A binlog that cannot be deleted holds back those after it,
 * since a restart would otherwise find a hole. Hold the store's removal lock, except for {@link #undeletedBytes}.
 */
final class Purger {
    /** @param bytes on the disk. A file that is damaged, or that someone has removed, has less than its size */
    private record Purged(Segment segment, long bytes) {}

    private final DataFolder folder;
    private final Disk disk;
    private final LocalSegmentReader reader;
    private final Deque<Purged> undeleted = new ArrayDeque<>();

    /** Whether the first of {@link #undeleted} is unlinked, and only its folder's sync is still to be done. */
    private boolean unlinked;

    private volatile long undeletedBytes;
    private long purgedBytes;
    private long deletedBytes;

    Purger(DataFolder folder, LocalSegmentReader reader) {
        this.folder = folder;
        this.disk = folder.disk();
        this.reader = reader;
    }

    void add(List<Segment> purged) {
        purged.forEach(segment -> undeleted.add(new Purged(segment, bytesOnDisk(segment))));
        purgedBytes += purged.stream().mapToLong(Segment::size).sum();
    }

    /** What the last {@link #deleteAll} left on the disk. Any thread. */
    long undeletedBytes() {
        return undeletedBytes;
    }

    DiskSpace space(StoreView view, long freeBytes) {
        return new DiskSpace(
                view, freeBytes, undeletedBytes, deletedBytes, view.localBytes(), view.localBytes() + purgedBytes);
    }

    /** The exception's message is for the operator. */
    void deleteAll(StoreView view) throws IOException {
        IOException leftover = null;
        try {
            while (!undeleted.isEmpty()) {
                deleteBinlog(undeleted.element().segment());
                IOException failure = deleteSideFiles(undeleted.remove().segment(), view);
                leftover = leftover == null ? failure : leftover;
            }
        } finally {
            undeletedBytes = undeleted.stream()
                    .skip(unlinked ? 1 : 0)
                    .mapToLong(Purged::bytes)
                    .sum();
        }
        if (leftover != null) {
            throw leftover;
        }
    }

    /** Where the file was while it was local. */
    private Path pathOf(Segment segment) {
        return folder.binlog(segment.generation(), segment.name());
    }

    private long bytesOnDisk(Segment segment) {
        if (segment.place() == Place.ASIDE && !segment.isPurged()) {
            return 0; // It has another name there, so deleting this one frees nothing.
        }
        try {
            return Math.max(0, disk.size(pathOf(segment)));
        } catch (IOException e) {
            return segment.size();
        }
    }

    private void deleteBinlog(Segment segment) throws IOException {
        Path path = pathOf(segment);
        reader.forget(segment);
        try {
            if (!unlinked) {
                // Asked again, since an operator may have removed a file that the relay could not.
                long bytes = bytesOnDisk(segment);
                disk.delete(path);
                unlinked = true;
                deletedBytes += bytes;
            }
            // Without this sync, a power cut could bring this file back but not the next one, and leave a hole.
            disk.syncFolder(folder.folder(segment.generation()));
            unlinked = false;
        } catch (NoSuchFileException e) {
            // Someone has removed the generation's whole folder.
            unlinked = false;
        } catch (IOException e) {
            throw new IOException(
                    ("cannot delete %s (%s). No file that is purged after it frees any disk either. Check the disk, and"
                                    + " the permissions and attributes of that file and its folder; the relay keeps trying")
                            .formatted(path, FileErrors.describe(e)),
                    e);
        }
    }

    /** Returns the failure. What is left is small and means nothing without its binlog, so it holds nothing back. */
    private @Nullable IOException deleteSideFiles(Segment segment, StoreView view) {
        Path path = pathOf(segment);
        Generation generation = segment.generation();
        Purged next = undeleted.peek();
        try {
            disk.delete(DataFolder.indexOf(path));
            disk.delete(DataFolder.linkOf(path));
            disk.delete(DataFolder.summaryOf(path));
            if (!view.localSegments().get(0).generation().equals(generation)
                    && (next == null || !next.segment().generation().equals(generation))) {
                folder.removeGeneration(generation.number());
            }
            return null;
        } catch (NoSuchFileException e) {
            return null;
        } catch (IOException e) {
            return new IOException(
                    "%s is deleted, but a small file beside it is not (%s). The next start tries again"
                            .formatted(path, FileErrors.describe(e)),
                    e);
        }
    }
}
