package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.FileErrors;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What can be done about a damaged file. Thread-safe, so that a {@link Repair} is filled while the writer appends.
 *
 * <p>Only the writer may replace the active file. A copy of that one is made <em>ready</em> on any thread, which is
 * nearly all of the work, and the writer adds what has arrived since.
 */
public final class Repairs {
    private static final Logger LOG = LoggerFactory.getLogger(Repairs.class);

    private final DataFolder folder;
    private final Catalog catalog;
    private final LocalSegmentReader reader;
    private final StoreReader everywhere;
    private final Object removalLock;

    /** The files of the open copies, and their sizes. One that is stuck in the disk must not share its name with a later one. */
    private final Map<Path, AtomicLong> parts = new ConcurrentHashMap<>();

    private final AtomicReference<@Nullable Repair> ready = new AtomicReference<>();

    /** The file that a ready copy has replaced. Whoever closes it last waits while its blocks are freed. */
    private final AtomicReference<Disk.@Nullable File> replaced = new AtomicReference<>();

    private volatile long replacedBytes;

    /** The damage that the writer may not go on past. It is compared by its fault, so a later one is not meant. */
    private volatile @Nullable BinlogFault stopsWriter;

    Repairs(DataFolder folder, Catalog catalog, LocalSegmentReader reader, StoreReader everywhere, Object removalLock) {
        this.everywhere = everywhere;
        this.folder = folder;
        this.catalog = catalog;
        this.reader = reader;
        this.removalLock = removalLock;
    }

    /** Starts a new copy of the file. The caller closes it, or passes it to {@link #leaveReady}. */
    public Repair begin(Segment segment) throws IOException {
        // A copy that filled the disk would stop the writer too.
        long neededBytes = segment.size() + segment.size() / 10;
        if (folder.disk().freeBytes(folder.dir()) < neededBytes) {
            throw new IOException("a second copy of " + segment + " needs " + neededBytes + " bytes of free disk");
        }
        GtidSet loggedBefore = segment.place() == Place.LOCAL ? GtidSet.EMPTY : loggedBefore(segment);
        if (segment.place() == Place.LOCAL) {
            folder.saveBase(segment.generation(), segment.name());
        } else {
            folder.createAsideFolder(segment.generation());
        }
        Path part = DataFolder.beside(folder.binlog(segment), ".part");
        AtomicLong partBytes = new AtomicLong();
        for (int number = 2; parts.putIfAbsent(part, partBytes) != null; number++) {
            part = DataFolder.beside(folder.binlog(segment), "." + number + ".part");
        }
        Path taken = part;
        try {
            return new Repair(
                    folder,
                    catalog,
                    reader,
                    removalLock,
                    segment,
                    loggedBefore,
                    part,
                    partBytes,
                    () -> parts.remove(taken));
        } catch (IOException e) {
            parts.remove(taken);
            throw e;
        }
    }

    /** All that the source had logged by the end of the file before; empty if that is in another generation, or cannot be read. */
    public GtidSet loggedBefore(Segment segment) throws IOException {
        List<Segment> files = catalog.view().segments(segment.generation());
        int at = files.indexOf(segment);
        try {
            return at <= 0 ? GtidSet.EMPTY : everywhere.facts(files.get(at - 1)).logged();
        } catch (BinlogFault e) {
            return GtidSet.EMPTY;
        }
    }

    /** See {@link Archive#mayYetGet}. */
    public boolean mayYetBeArchived(Segment segment) {
        Archive archive = everywhere.archive();
        return archive != null && archive.mayYetGet(segment);
    }

    /** Notes that the source cannot supply a damaged file, so that its readers stop waiting. Never waits. */
    public void giveUp(Segment segment) {
        catalog.lost(List.of(segment));
    }

    /** As the other, for many files in one step. */
    public void giveUp(List<Segment> segments) {
        if (!segments.isEmpty()) {
            catalog.lost(segments);
        }
    }

    /** Takes over a copy of the active file after its {@link Repair#check}, and keeps it for the writer. */
    public void leaveReady(Repair copy) throws IOException {
        Repair older = ready.getAndSet(copy);
        if (older != null) {
            older.close();
        }
    }

    /** Whether any copy is open. Never waits. */
    public boolean isCopying() {
        return !parts.isEmpty();
    }

    /** Never waits. */
    public boolean hasReadyCopy() {
        return ready.get() != null;
    }

    /** Puts the ready copy in place, and returns its segment; null if there was none. Writer only: settle afterwards. */
    public @Nullable Segment installReadyCopy() throws IOException {
        try (Repair copy = ready.getAndSet(null)) {
            if (copy == null) {
                return null;
            }
            holdOpen(copy.segment());
            return copy.install(null) ? copy.segment() : null;
        } catch (BinlogFault | Repair.CannotCatchUp e) {
            // With the stream going on, the next copy would fall behind the file in the same way.
            stopWriter();
            throw e;
        }
    }

    /** Never waits. */
    public boolean holdsReplacedFile() {
        return replaced.get() != null;
    }

    /** Gives back the disk space of the file that a ready copy replaced. That can take a second, so not on the writer. */
    public void releaseReplacedFile() throws IOException {
        Disk.File file = replaced.getAndSet(null);
        if (file != null) {
            try {
                file.close();
            } finally {
                replacedBytes = 0;
            }
        }
    }

    /**
     * Whether the active file has to be fetched before anything is added to it: bytes that were never synced are gone,
     * or the last event, by which the source is proved, cannot be read. Writer only.
     */
    public boolean activeComesFirst() throws IOException {
        if (catalog.view().isEmpty()) {
            return false;
        }
        Segment active = catalog.view().active();
        Segment.Damage damage = active.damage();
        if (damage == null || damage.lost()) {
            return false;
        }
        FileIndex index = requireNonNull(active.activeIndex());
        return damage.fault().equals(stopsWriter) || !reads(active, index, index.proofStart());
    }

    /**
     * Reads a file once more that the disk could not read, since a cable or a storage server may be back. If all of it
     * is sound now, it is no longer damaged and the result is true.
     */
    public boolean readsAgain(Segment segment) throws IOException {
        int repairsBefore = segment.repairs();
        Segment.Damage damage = segment.damage();
        if (damage == null || !ReadFaults.includes(damage.fault())) {
            return false;
        }
        try {
            // First where it failed, so that a lasting fault does not cost a read of the whole file.
            reader.probe(segment, damage.fault().offset());
            // The index in memory may end at the fault.
            reader.forget(segment);
            FileIndex index = reader.index(segment);
            boolean whole = index.lastBytes() != null || segment.endsAt(index.end());
            if (!whole || !reads(segment, index, Position.FIRST_OFFSET)) {
                return false;
            }
            synchronized (removalLock) {
                if (segment.isPurged() || segment.repairs() != repairsBefore) {
                    return false;
                }
                if (segment.endsAt(index.end())) {
                    catalog.repaired(segment, index);
                } else {
                    catalog.readable(segment);
                }
                return true;
            }
        } catch (BinlogFault | PurgedException e) {
            return false;
        }
    }

    /** At start-up: writes each link that is missing or unreadable, if the file before has shown what it said. */
    void rewriteLinks() {
        for (Segment before : catalog.view().localSegments()) {
            Segment file = before.next();
            if (file == null || file.link() != null || before.damage() != null || before.endsGeneration()) {
                continue;
            }
            try {
                FileIndex earlier = reader.index(before);
                if (before.endsAt(earlier.end())) {
                    Instant begun = reader.index(file).head().description().time();
                    SegmentLink link = SegmentLink.after(before, before.size(), file.name(), begun)
                            .omitting(earlier.logged());
                    folder.disk().replace(DataFolder.linkOf(folder.binlog(file)), link.encode());
                    catalog.relinked(before, file.name(), link);
                    reader.forget(file);
                    LOG.warn("The link of {} was missing or unusable, and has been written again", file);
                }
            } catch (IOException e) {
                LOG.warn(
                        "Could not write the link of {} again; the next start tries: {}", file, FileErrors.describe(e));
            }
        }
    }

    /** Makes the active file's present damage one that {@link #activeComesFirst}. */
    void stopWriter() {
        Segment.Damage damage = catalog.view().active().damage();
        stopsWriter = damage == null ? null : damage.fault();
    }

    /** The disk that second copies take now. It comes back by itself, so no history has to go for it. */
    long borrowedBytes() {
        return replacedBytes
                + parts.values().stream().mapToLong(AtomicLong::get).sum();
    }

    void close() throws IOException {
        releaseReplacedFile();
        Repair copy = ready.getAndSet(null);
        if (copy != null) {
            copy.close();
        }
    }

    private void holdOpen(Segment segment) {
        try {
            releaseReplacedFile();
            Disk.File file = folder.disk().openToRead(folder.binlog(segment));
            replacedBytes = segment.size();
            replaced.set(file);
        } catch (IOException e) {
            // The file is damaged after all. Holding it only saves the writer some time.
        }
    }

    private boolean reads(Segment segment, FileIndex index, long from) throws IOException {
        try {
            for (long offset = from; offset < index.end(); ) {
                offset = reader.read(segment, index, offset).block().end();
            }
            return true;
        } catch (BinlogFault e) {
            return false;
        }
    }
}
