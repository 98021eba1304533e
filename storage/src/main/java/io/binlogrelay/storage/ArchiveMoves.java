package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tells the store which of its files are in the archive, and frees the disk of them. The archive's own record of a file
 * must be durable before its local copy goes. Thread-safe; every method waits for the disk.
 */
public final class ArchiveMoves {
    private static final Logger LOG = LoggerFactory.getLogger(ArchiveMoves.class);

    private final DataFolder folder;
    private final Disk disk;
    private final Catalog catalog;
    private final LocalSegmentReader local;
    private final StoreReader reader;
    private final Purger purger;
    private final Object removalLock;
    private final boolean writable;

    ArchiveMoves(
            DataFolder folder,
            Catalog catalog,
            LocalSegmentReader local,
            StoreReader reader,
            Purger purger,
            Object removalLock,
            boolean writable) {
        this.folder = folder;
        this.disk = folder.disk();
        this.catalog = catalog;
        this.local = local;
        this.reader = reader;
        this.purger = purger;
        this.removalLock = removalLock;
        this.writable = writable;
    }

    /** Call it once, before anybody reads the store. */
    public void attach(Archive archive) {
        reader.use(archive);
    }

    /**
     * Lists files before the store's oldest. Any of them may turn out to lie aside.
     *
     * @param files oldest first, with no file left out. A generation that the store has must be the store's own object
     */
    public void listEarlier(List<ArchivedFile> files) throws IOException {
        synchronized (removalLock) {
            if (!files.isEmpty()) {
                Set<Path> aside = folder.asideFiles();
                List<ArchivedFile> placed = new ArrayList<>(files.size());
                for (ArchivedFile file : files) {
                    boolean liesAside = !aside.isEmpty()
                            && file.sizeBytes() > 0
                            && aside.contains(folder.aside(file.generation(), file.name()));
                    placed.add(liesAside ? lyingAside(file) : file);
                }
                catalog.listEarlier(placed);
            }
            // Also with no files: an earlier call may have listed them and failed here, so that their GTIDs still count
            // as purged.
            readEnds();
        }
    }

    /** The link beside it has the GTIDs that its Previous_gtids omits. */
    private ArchivedFile lyingAside(ArchivedFile file) throws IOException {
        SegmentLink saved = readLink(DataFolder.linkOf(folder.aside(file.generation(), file.name())));
        SegmentLink link = file.link();
        if (saved != null) {
            link = link == null ? saved : link.omitting(link.omitted().union(saved.omitted()));
        }
        return new ArchivedFile(file.generation(), file.name(), link, file.sizeBytes(), Place.ASIDE);
    }

    /** Null if it is missing or damaged, which must not keep the relay from starting. */
    private @Nullable SegmentLink readLink(Path path) throws IOException {
        String fault = "it is damaged";
        try {
            byte[] bytes = UnreadableException.readAll(disk, path);
            SegmentLink link = bytes == null ? null : SegmentLink.decode(bytes);
            if (bytes == null || link != null) {
                return link;
            }
        } catch (UnreadableException e) {
            fault = e.reason();
        }
        LOG.warn("The relay goes on without {}: {}. Check the disk", path, fault);
        return null;
    }

    /** At start-up: removes the unfinished copies among the files that lie aside, and their links. */
    public void removeLeftovers() throws IOException {
        synchronized (removalLock) {
            Set<Path> paths = writable ? folder.asideFiles() : Set.of();
            Set<Path> links = paths.stream().map(DataFolder::linkOf).collect(Collectors.toSet());
            for (Path path : paths) {
                String name = path.toString();
                // A whole binlog stays even if it is not listed, since it may be the only copy.
                if (DataFolder.isUnfinished(name) || (name.endsWith(DataFolder.LINK) && !links.contains(path))) {
                    disk.delete(path);
                }
            }
        }
    }

    /**
     * Takes every local file before {@code keep} out of its generation's folder.
     *
     * @param destination says where each file is from then on
     * @throws IOException also if a deletion failed; see {@link BinlogStore#deletePurged}
     */
    public void moveOutBefore(Segment keep, Function<Segment, Place> destination) throws IOException {
        synchronized (removalLock) {
            StoreView view = catalog.view();
            List<Segment> files = view.localSegments();
            List<Segment> leaving = files.subList(0, Math.max(0, files.indexOf(reader.oldestToKeep(keep, view))));
            Map<Segment, Place> places = new LinkedHashMap<>();
            for (Segment file : leaving) {
                Place place = destination.apply(file);
                if (place == Place.ASIDE) {
                    // The files before it go first, since a link too needs room on the disk.
                    moveOut(places);
                    places.clear();
                    place = setAside(file) ? Place.ASIDE : Place.MISSING;
                }
                places.put(file, place);
            }
            moveOut(places);
        }
    }

    /** @param places oldest first */
    private void moveOut(Map<Segment, Place> places) throws IOException {
        if (!places.isEmpty()) {
            catalog.movedOut(places);
            purger.add(List.copyOf(places.keySet()));
        }
        purger.deleteAll(catalog.view());
    }

    /** The archive now has a sound copy of each of these files, which were missing, damaged there or aside. */
    public void nowArchived(Map<Segment, ArchivedFile> files) throws IOException {
        synchronized (removalLock) {
            List<Segment> aside = files.keySet().stream()
                    .filter(file -> file.place() == Place.ASIDE)
                    .toList();
            Segment start = catalog.view().historyStart();
            catalog.nowArchived(
                    files,
                    files.containsKey(start)
                            ? requireNonNull(reader.archive()).facts(start).previousGtids()
                            : null);
            readEnds();
            for (Segment file : aside) {
                deleteAside(file);
            }
        }
    }

    /** Gives a missing file the link that an object with its bytes states. */
    public void link(Segment file, SegmentLink link) {
        synchronized (removalLock) {
            catalog.linkFound(file, link);
        }
    }

    /** As {@link Repair#install}, for a missing file of known size. It may be the first that can be read, behind a lost one. */
    public boolean install(Repair copy) throws IOException {
        if (!copy.install(null)) {
            return false;
        }
        synchronized (removalLock) {
            readEnds();
        }
        return true;
    }

    /** Hold the removal lock. */
    void deleteAside(Segment file) throws IOException {
        local.forget(file);
        if (writable) {
            Path path = folder.aside(file.generation(), file.name());
            disk.delete(path);
            disk.delete(DataFolder.indexOf(path));
            disk.delete(DataFolder.linkOf(path));
        }
    }

    /** What the view knows of the history's start and of each generation's end comes from the files there. */
    void readEnds() throws IOException {
        StoreView view = catalog.view();
        if (view.isEmpty()) {
            return;
        }
        Segment start = view.historyStart();
        catalog.historyStartRead(start, reader.purgedBefore(start));
        for (Generation generation :
                view.generations().subList(0, view.generations().size() - 1)) {
            List<Segment> files = view.segments(generation);
            Segment last = files.get(files.size() - 1);
            try {
                catalog.generationEndRead(last, reader.facts(last).lastCommit());
            } catch (IOException e) {
                // The reader has marked any damage. The file's closing time stays unknown, which retention allows for.
            }
        }
    }

    /** False if there is nothing left of the file. */
    private boolean setAside(Segment file) throws IOException {
        Path path = folder.binlog(file);
        if (disk.size(path) < 0) {
            return false;
        }
        Path aside = folder.aside(file.generation(), file.name());
        folder.createAsideFolder(file.generation());
        disk.delete(aside);
        disk.link(path, aside);
        // Without event checksums, only the index shows which bytes have changed. The link has the omitted GTIDs.
        for (UnaryOperator<Path> beside : List.<UnaryOperator<Path>>of(DataFolder::indexOf, DataFolder::linkOf)) {
            disk.delete(beside.apply(aside));
            if (disk.size(beside.apply(path)) >= 0) {
                disk.link(beside.apply(path), beside.apply(aside));
            }
        }
        disk.syncFolder(aside.resolveSibling(""));
        return true;
    }
}
