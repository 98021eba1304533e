package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.recovery.Recovery;
import io.binlogrelay.storage.recovery.SkippedBlocks;
import io.binlogrelay.storage.recovery.StoreLoader;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** An open data folder, and the way in to everything else in this module. Thread-safe, except for {@link #writer}. */
public final class BinlogStore implements Closeable {
    private final DataFolder folder;
    private final @Nullable Closeable lock;
    private final Catalog catalog;
    private final StoreReader reader;
    private final ArchiveMoves archiveMoves;
    private final @Nullable StoreWriter writer;

    /** Keeps a repair from putting back a file that a purge is deleting. {@link Catalog} has the lock order. */
    private final Object removalLock = new Object();

    private final Purger purger;
    private final Repairs repairs;

    /** How many of the active file's first blocks start-up took from its checkpoint. */
    private final int skippedBlocks;

    /** @param lock the folder's; null for a read-only store */
    private BinlogStore(DataFolder folder, @Nullable Closeable lock, StoreLoader.Loaded loaded) throws IOException {
        this.folder = folder;
        this.lock = lock;
        this.catalog = new Catalog(loaded.files(), loaded.activeIndex());
        LocalSegmentReader local = new LocalSegmentReader(folder, lock != null, catalog);
        this.reader = new StoreReader(local, catalog);
        this.purger = new Purger(folder, local);
        this.repairs = new Repairs(folder, catalog, local, reader, removalLock);
        this.archiveMoves = new ArchiveMoves(folder, catalog, local, reader, purger, removalLock, lock != null);
        Checkpoint checkpoint = loaded.checkpoint();
        this.skippedBlocks = checkpoint == null ? 0 : checkpoint.earlier().size();
        Durability durability = new Durability(catalog, local, repairs, new CheckpointWriter(folder, checkpoint));
        this.writer = lock == null ? null : new StoreWriter(folder, catalog, local, durability);
        archiveMoves.readEnds();
    }

    /** Creates or recovers the folder, and holds its lock until closed. The exception's message is for the operator. */
    public static BinlogStore open(Disk disk, Path dir) throws IOException {
        DataFolder folder = new DataFolder(disk, dir);
        Closeable lock = folder.claim();
        try {
            StoreLoader.Loaded loaded = new StoreLoader(folder).load();
            Recovery.cleanUp(folder, loaded);
            BinlogStore store = new BinlogStore(folder, lock, loaded);
            store.repairs.rewriteLinks();
            return store;
        } catch (IOException | RuntimeException e) {
            lock.close();
            throw e;
        }
    }

    /** Changes nothing and takes no lock, so a relay may be running on the folder. What it adds later is not seen. */
    public static BinlogStore openReadOnly(Disk disk, Path dir) throws IOException {
        DataFolder folder = new DataFolder(disk, dir);
        return new BinlogStore(folder, null, new StoreLoader(folder).loadExisting());
    }

    /** The store as it is now. This is one volatile read. */
    public StoreView view() {
        return catalog.view();
    }

    public SegmentReader reader() {
        return reader;
    }

    /** For one thread only. */
    public StoreWriter writer() {
        return requireNonNull(writer, "the store is read-only");
    }

    public Repairs repairs() {
        requireNonNull(writer, "the store is read-only");
        return repairs;
    }

    public ArchiveMoves archiveMoves() {
        return archiveMoves;
    }

    /** See {@link Archive#mayHaveEarlierFiles}. */
    public boolean mayHaveEarlierFiles() {
        Archive archive = reader.archive();
        return archive != null && archive.mayHaveEarlierFiles();
    }

    /** The damaged files that the source is worth asking for now, oldest first. Never waits. */
    public List<Segment> toFetchAgain() {
        Archive archive = reader.archive();
        List<Segment> damaged = view().damaged();
        if (damaged.isEmpty() || archive == null) {
            return damaged;
        }
        // Only the file before shows what a Previous_gtids omits, so a gap is filled from its beginning.
        Set<Segment> notYet = damaged.stream()
                .filter(file -> file.place() == Place.MISSING && file.awaitsRepair() && !file.endsGeneration())
                .map(Segment::next)
                .filter(next -> next != null && next.link() == null)
                .collect(Collectors.toSet());
        boolean takesFiles = archive.takesRefetchedFile();
        return damaged.stream()
                .filter(file -> file.place().isOnDisk() || (takesFiles && !notYet.contains(file)))
                .toList();
    }

    /** Has the {@link SkippedBlocks} read in the background. Call it once, before the writer begins. Never waits. */
    public void checkSkippedBlocks(Executor timer, Executor disk) {
        if (skippedBlocks > 0) {
            Segment active = view().active();
            new SkippedBlocks(reader, active, requireNonNull(active.activeIndex()), skippedBlocks, timer, disk)
                    .checkAfterPause();
        }
    }

    public UUID relayUuid(long serverId) throws IOException {
        return folder.relayUuid(serverId);
    }

    /** Where an operator finds the file, if it is on the disk. To read it, use {@link #reader}. */
    public Path pathOf(Segment segment) {
        return folder.binlog(segment);
    }

    /** Where the file's summary of tables is kept while the file is local. It can be written also if the store is read-only. */
    public CacheFile summaryOf(Segment segment) {
        Path binlog = folder.binlog(segment);
        return new CacheFile(folder.disk(), DataFolder.summaryOf(binlog), binlog, segment.place() == Place.LOCAL);
    }

    /** The listener runs after each change of the {@link #view}, on the thread that made it, and must not wait. */
    public void onChange(Runnable listener) {
        catalog.onChange(listener);
    }

    /**
     * The listener gets each segment that stops being the active one, once, at a rotation or a new generation. By then
     * the file is durable, its index is ready and the view shows it closed. It runs on the writer thread, and must not
     * wait. Files that were closed before it was added are not announced: look for those in the {@link #view}.
     */
    public void onSegmentClosed(Consumer<Segment> listener) {
        catalog.onSegmentClosed(listener);
    }

    /**
     * How many of the view's oldest local files may go: all but the active one, or fewer if start-up would drop all that are left.
     * An empty store would forget its generations and its GTIDs. May wait for the disk.
     */
    public int removableFiles(StoreView view) throws IOException {
        return reader.removableFiles(view);
    }

    /**
     * Removes every file older than {@code wanted}, wherever it is, and returns them; but none beyond the {@link #removableFiles}.
     * The archive keeps its copies. They leave the view at once; only the caller waits for the deletions.
     * Oldest go first, so a crash leaves no hole.
     *
     * @throws IOException also if the files have left the view and a deletion failed; see {@link #deletePurged}
     */
    public List<Segment> purgeBefore(Segment wanted) throws IOException {
        synchronized (removalLock) {
            StoreView view = view();
            Segment keep = reader.oldestToKeep(wanted, view);
            List<Segment> removed =
                    view.segments().subList(0, Math.max(0, view.segments().indexOf(keep)));
            if (!removed.isEmpty()) {
                catalog.purgedBefore(
                        keep, view.history().contains(keep.generation()) ? reader.purgedBefore(keep) : GtidSet.EMPTY);
                purger.add(removed.stream()
                        .filter(file -> file.place() == Place.LOCAL)
                        .toList());
                for (Segment file : removed) {
                    if (file.place() == Place.ASIDE) {
                        archiveMoves.deleteAside(file);
                    }
                }
            }
            deletePurged();
            return removed;
        }
    }

    /** Tries again to delete the files that a purge could not. The exception's message is for the operator. */
    public void deletePurged() throws IOException {
        synchronized (removalLock) {
            purger.deleteAll(view());
        }
    }

    /** The size of the purged files that could not be deleted; 0 on a sound disk. Never waits. */
    public long undeletedBytes() {
        return purger.undeletedBytes();
    }

    /** Waits for any purge that is under way. */
    public DiskSpace space() throws IOException {
        synchronized (removalLock) {
            // Asked on both sides, since a copy may grow or go meanwhile.
            long borrowed = repairs.borrowedBytes();
            long freeBytes = folder.disk().freeBytes(folder.dir());
            borrowed = Math.max(borrowed, repairs.borrowedBytes());
            return purger.space(view(), freeBytes + Math.min(borrowed, Long.MAX_VALUE - freeBytes));
        }
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            if (writer != null) {
                writer.closeOutput();
                repairs.close();
            }
        }
    }
}
