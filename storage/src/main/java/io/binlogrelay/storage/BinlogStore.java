package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.recovery.Recovery;
import io.binlogrelay.storage.recovery.StoreLoader;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/** A data folder, open. Thread-safe; see {@link #writer} for the part that is not. */
public final class BinlogStore implements Closeable {
    private final Disk disk;
    private final Path dir;
    private final @Nullable Closeable lock;
    private final SegmentReader reader;
    private final List<Runnable> listeners = new CopyOnWriteArrayList<>();

    /** Held across I/O, and only by those who may wait: purges and repairs. */
    final Object removalLock = new Object();

    /** Purged, oldest first, and still on disk because a deletion failed. Guarded by {@link #removalLock}. */
    private final Deque<Segment> undeleted = new ArrayDeque<>();

    /** Replaced under this object's monitor, which is never held across I/O. */
    private volatile StoreView view;

    private @Nullable StoreWriter writer;

    private BinlogStore(Disk disk, Path dir, @Nullable Closeable lock, List<Segment> segments) {
        this.disk = disk;
        this.dir = dir;
        this.lock = lock;
        this.reader = new SegmentReader(disk, lock != null, this::changed);
        this.view = new StoreView(segments, GtidSet.EMPTY);
    }

    /** Creates or recovers the folder, and holds its lock until closed. The exception's message is for the operator. */
    public static BinlogStore open(Disk disk, Path dir) throws IOException {
        Closeable lock = DataFolder.claim(disk, dir);
        try {
            StoreLoader.Loaded loaded = new StoreLoader(disk, dir).load();
            Recovery.cleanUp(disk, dir, loaded);
            BinlogStore store = new BinlogStore(disk, dir, lock, loaded.segments());
            store.readHistoryStart();
            store.writer = new StoreWriter(store, disk, dir);
            return store;
        } catch (IOException | RuntimeException e) {
            lock.close();
            throw e;
        }
    }

    /** Changes nothing and takes no lock, so a relay may be running on the folder. The view does not follow it. */
    public static BinlogStore openReadOnly(Disk disk, Path dir) throws IOException {
        BinlogStore store = new BinlogStore(
                disk, dir, null, StoreLoader.loadExisting(disk, dir).segments());
        store.readHistoryStart();
        return store;
    }

    public StoreView view() {
        return view;
    }

    public SegmentReader reader() {
        return reader;
    }

    /** For one thread only. */
    public StoreWriter writer() {
        return requireNonNull(writer, "the store is read-only");
    }

    public UUID relayUuid(long serverId) throws IOException {
        return DataFolder.relayUuid(disk, dir, serverId);
    }

    /** The listener runs after the visible end, the files or their damage have changed, and must not wait. */
    public void onChange(Runnable listener) {
        listeners.add(listener);
    }

    /**
     * Removes every file older than {@code keep}, and returns them. They leave the view at once; only the caller waits
     * for the deletions. Oldest go first, so a crash leaves no hole.
     */
    public List<Segment> purgeBefore(Segment keep) throws IOException {
        synchronized (removalLock) {
            List<Segment> all = view.segments();
            List<Segment> removed = all.subList(0, Math.max(0, all.indexOf(keep)));
            if (removed.isEmpty()) {
                deletePurged();
                return removed;
            }
            GtidSet before = view.history().contains(keep.generation()) ? previousGtids(keep) : null;
            synchronized (this) {
                List<Segment> left =
                        view.segments().subList(removed.size(), view.segments().size());
                boolean inHistory = before != null && view.history().contains(keep.generation());
                view = new StoreView(left, inHistory ? requireNonNull(before) : view.beforeHistory());
                removed.forEach(segment -> segment.purged = true);
            }
            changed();
            undeleted.addAll(removed);
            deletePurged();
            return removed;
        }
    }

    @Override
    public void close() throws IOException {
        try (lock) {
            if (writer != null) {
                writer.close();
            }
        }
    }

    void changed() {
        for (Runnable listener : listeners) {
            listener.run();
        }
    }

    /** Puts {@code segment} into the view behind {@code before}, whose {@code next} the caller sets afterwards. */
    synchronized void insert(@Nullable Segment before, Segment segment) {
        List<Segment> segments = new ArrayList<>(view.segments());
        segments.add(segments.indexOf(before) + 1, segment);
        FileIndex live = segment.liveIndex;
        boolean startsHistory = before == null
                || (!before.generation().equals(segment.generation())
                        && !segment.generation().manifest().continuous());
        view = new StoreView(
                segments, startsHistory && live != null ? live.head().previousGtids() : view.beforeHistory());
    }

    /** At start-up, and by the writer after a repair. */
    void readHistoryStart() throws IOException {
        if (!view.isEmpty()) {
            GtidSet before = previousGtids(view.segments(view.history().get(0)).get(0));
            synchronized (this) {
                view = new StoreView(view.segments(), before);
            }
        }
    }

    private GtidSet previousGtids(Segment segment) throws IOException {
        try {
            return reader.index(segment).head().previousGtids();
        } catch (BinlogFault e) {
            // Unknown until the file is repaired. A dump that needs to know meets the same fault.
            return GtidSet.EMPTY;
        }
    }

    private void deletePurged() throws IOException {
        while (!undeleted.isEmpty()) {
            Segment segment = undeleted.element();
            Generation generation = segment.generation();
            reader.forget(segment);
            disk.delete(segment.path());
            // Or a power cut could bring this file back, and not the next.
            disk.syncFolder(generation.folder());
            disk.delete(segment.indexPath());
            disk.delete(segment.linkPath());
            boolean last = !view.generations().contains(generation)
                    && undeleted.stream()
                            .skip(1)
                            .noneMatch(each -> each.generation().equals(generation));
            if (last) {
                Recovery.removeGeneration(disk, generation.folder());
            }
            undeleted.remove();
        }
    }
}
