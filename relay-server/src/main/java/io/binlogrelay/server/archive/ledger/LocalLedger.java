package io.binlogrelay.server.archive.ledger;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.SealedJson;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The folder {@code archive} in the data folder: the {@link FileLedger}, this relay's history, and a mark while an empty store
 * is being restored. Thread-safe. Only the methods that throw wait for the disk.
 */
public final class LocalLedger implements Closeable {
    private static final Logger LOG = LoggerFactory.getLogger(LocalLedger.class);
    private static final String FOLDER = "archive";

    /** What {@link #generations} depends on. A run can only begin where the base name changes, or at the oldest file. */
    private record Shape(Segment oldest, List<Object> generations, String activeBase, int activeSeries) {}

    private record Described(Shape shape, List<ArchivedGeneration> generations) {}

    private final BinlogStore store;
    private final Disk disk;
    private final Path folder;
    private final boolean writable;
    private final FileLedger files;
    private final Map<Integer, Lineage> lineages = new ConcurrentHashMap<>();
    private volatile boolean joined;
    private volatile boolean restoring;
    private volatile boolean restored;
    private volatile long followed;
    private volatile @Nullable Described described;

    /** Guarded by this object. */
    private @Nullable ArchivedHistory saved;

    /** @param writable false for a command, which changes nothing */
    public LocalLedger(BinlogStore store, Disk disk, Path dataDir, boolean writable) {
        this.store = store;
        this.disk = disk;
        this.folder = dataDir.resolve(FOLDER);
        this.writable = writable;
        this.files = new FileLedger(disk, folder.resolve("ledger"), writable);
    }

    /** Where fetched windows are kept. */
    public static Path cacheFolder(Path dataDir) {
        return dataDir.resolve(FOLDER).resolve("cache");
    }

    /** Lists the archived files in the store, as far as the data folder knows them. The archive must be attached first. */
    public void load() throws IOException {
        ArchivedHistory history = store.view().isEmpty() ? null : savedHistory();
        if (history != null) {
            files.load();
            history = leadingToStore(history);
        }
        if (history != null && listEarlier(history)) {
            adopt(history);
        } else {
            files.clear();
        }
        restoring = store.view().isEmpty() || (joined && hasRestoringMark());
        restored = joined && disk.size(restoredMark()) >= 0;
        store.archiveMoves().removeLeftovers();
    }

    /** Whether the saved history begins before the store's oldest file. It lists nothing, and needs no {@link #load}. */
    public boolean namesEarlierFiles() {
        ArchivedHistory history = store.view().isEmpty() ? null : savedHistory();
        return history != null && countEarlier(history) > 0;
    }

    /** How many files the history has before the store's oldest; 0 also if it does not lead there. */
    public int countEarlier(ArchivedHistory history) {
        List<ArchivedFile> earlier = earlierFiles(history, store.view());
        return earlier == null ? 0 : earlier.size();
    }

    public FileLedger files() {
        return files;
    }

    /** Whether the store has been found to belong to the archive, and lists all of its own files there. */
    public boolean isJoined() {
        return joined;
    }

    /** Whether the store is empty, or has yet to get the rest of what the bucket had for it. */
    public boolean isRestoring() {
        return restoring;
    }

    /** Whether a relay has begun to fill the folder from the bucket, and has not finished. */
    public boolean hasRestoringMark() throws IOException {
        return disk.size(restoringMark()) >= 0;
    }

    /** Whether the store was filled from the bucket, and its history has yet to replace the one there. */
    public boolean wasRestored() {
        return restored;
    }

    /** The server_id of the history that the store last took a generation from; 0 if none. */
    public long followed() {
        return followed;
    }

    /** Null until the bucket has been asked. */
    public @Nullable Lineage lineageOf(Generation generation) {
        return lineages.get(generation.number());
    }

    public void assign(int generation, Lineage lineage) {
        lineages.put(generation, lineage);
        joined = true;
    }

    public void follow(long serverId) {
        followed = serverId;
    }

    /**
     * Lists the files of the history that are older than the store's.
     *
     * @return false if the history is of another store
     */
    public boolean listEarlier(ArchivedHistory history) throws IOException {
        StoreView view = store.view();
        Segment oldest = view.segments().get(0);
        List<ArchivedFile> earlier = earlierFiles(history, view);
        earlier = earlier == null ? null : FileChain.linkedTo(earlier, oldest.generation(), oldest.link());
        if (earlier == null) {
            return false;
        }
        store.archiveMoves().listEarlier(earlier);
        return true;
    }

    /** Takes over where the history has the store's generations. */
    public void adopt(ArchivedHistory history) {
        followed = history.serverId();
        for (ArchivedGeneration each : history.generations()) {
            Generation stored = store.view().generation(each.number());
            if (!each.origin().isEmpty() && stored != null && each.describes(stored)) {
                assign(each.number(), Lineage.of(each));
            }
        }
    }

    /** For an empty store, before it gets its first file. */
    public synchronized void beginRestore() throws IOException {
        lineages.clear();
        saved = null;
        files.clear();
        if (writable) {
            disk.createFolder(folder);
            disk.syncFolder(folder.resolveSibling(""));
            disk.delete(historyFile());
            disk.replace(restoringMark(), new byte[0]);
        }
    }

    public void endRestore() throws IOException {
        if (writable && hasRestoringMark()) {
            if (joined) {
                disk.replace(restoredMark(), new byte[0]);
            }
            disk.delete(restoringMark());
            disk.syncFolder(folder);
        }
        restored = joined;
        restoring = false;
    }

    /** The bucket has this store's history. */
    public void published() {
        try {
            if (restored) {
                disk.delete(restoredMark());
                restored = false;
            }
        } catch (IOException e) {
            LOG.debug("Could not delete {}: {}", restoredMark(), Reason.of(e));
        }
    }

    /** The bucket no longer has what the records name. */
    public void forgetRecords() throws IOException {
        files.clear();
    }

    /** Saves the store's history, if that has changed, and makes the ledger durable. */
    public synchronized void save() throws IOException {
        save(ArchivedHistory.listing(followed, generations(store.view())));
    }

    public synchronized void save(ArchivedHistory history) throws IOException {
        files.sync();
        if (writable && !history.equals(saved)) {
            disk.createFolder(folder);
            disk.syncFolder(folder.resolveSibling(""));
            disk.replace(historyFile(), SealedJson.encode(history));
            saved = history;
        }
    }

    /** As {@link #save()}, for a caller that goes on even if the disk is full. A restart then asks the bucket. */
    public void trySave() {
        try {
            save();
        } catch (IOException e) {
            LOG.warn("Could not save {}: {}", historyFile(), Reason.of(e));
        }
    }

    /** The view as a history has it. The view must not be empty. */
    public List<ArchivedGeneration> generations(StoreView view) {
        List<Object> state = new ArrayList<>();
        for (Generation each : view.generations()) {
            state.addAll(List.of(each, view.manifest(each), each.variables(), lineageOrNone(each)));
        }
        SegmentLink link = view.active().link();
        Shape shape = new Shape(
                view.segments().get(0),
                state,
                KeyName.of(view.active().name()).base(),
                link == null ? 0 : link.series());
        Described known = described;
        if (known == null || !known.shape().equals(shape)) {
            known = new Described(
                    shape,
                    view.generations().stream()
                            .map(each -> describe(view, each))
                            .toList());
            described = known;
        }
        return known.generations();
    }

    @Override
    public void close() throws IOException {
        files.close();
    }

    /** Null if the history does not lead to the store. */
    private @Nullable List<ArchivedFile> earlierFiles(ArchivedHistory history, StoreView view) {
        Segment oldest = view.segments().get(0);
        Generation own = oldest.generation();
        ArchivedGeneration first = history.generations().get(0);
        // The disk may still have files that have expired from the history. After a change of log_bin, only the store
        // shows that they came before the history's first file.
        boolean beginsInStore = first.describes(own)
                && view.find(own.servedName(first.runs().get(0).firstFile())) != null;
        return beginsInStore ? List.of() : FileChain.before(history, own, oldest.name(), files);
    }

    /**
     * On a full disk a generation's last files may go before the history has been saved with the next one. That one's
     * handover says where they ended.
     */
    private ArchivedHistory leadingToStore(ArchivedHistory history) {
        StoreView view = store.view();
        Segment oldest = view.segments().get(0);
        Manifest.Handover handover = oldest.generation().manifest().handover();
        SegmentLink link = oldest.link();
        ArchivedGeneration newest = history.newest();
        if (handover == null
                || link == null
                || link.previousEnd() != null
                || !oldest.generation().follows(newest.number())
                || !newest.lastRun().includes(KeyName.of(handover.previousEnd().file()))) {
            return history;
        }
        List<FileRun> runs = new ArrayList<>(newest.runs());
        runs.set(
                runs.size() - 1,
                new FileRun(
                        newest.lastRun().firstFile(),
                        handover.previousEnd().file(),
                        handover.previousEnd().offset()));
        List<ArchivedGeneration> generations = new ArrayList<>(history.generations());
        generations.set(generations.size() - 1, newest.withRuns(runs));
        generations.add(describe(view, oldest.generation()));
        return history.withGenerations(generations);
    }

    private ArchivedGeneration describe(StoreView view, Generation generation) {
        List<FileRun> runs = new ArrayList<>();
        List<Segment> segments = view.segments(generation);
        Segment first = segments.get(0);
        for (int i = 0; i < segments.size(); i++) {
            Segment file = segments.get(i);
            Segment next = i + 1 < segments.size() ? segments.get(i + 1) : null;
            if (next == null || !parse(next).isAfter(parse(file))) {
                boolean open = file.equals(view.active());
                runs.add(new FileRun(first.name(), open ? null : file.name(), open ? 0 : view.size(file)));
                first = next != null ? next : first;
            }
        }
        Lineage lineage = lineageOrNone(generation);
        return new ArchivedGeneration(
                generation.number(),
                lineage.origin(),
                lineage.breaks(),
                view.manifest(generation).encode(),
                new TreeMap<>(generation.variables()),
                runs);
    }

    private Lineage lineageOrNone(Generation generation) {
        return lineages.getOrDefault(generation.number(), new Lineage("", 0));
    }

    private @Nullable ArchivedHistory savedHistory() {
        try {
            byte[] bytes = disk.readAll(historyFile());
            return bytes == null ? null : SealedJson.decode(bytes, ArchivedHistory.class);
        } catch (IOException e) {
            LOG.warn("Could not read {}, so the bucket will be asked: {}", historyFile(), Reason.of(e));
            return null;
        }
    }

    private Path historyFile() {
        return folder.resolve("history.json");
    }

    private Path restoredMark() {
        return folder.resolve("restored");
    }

    private Path restoringMark() {
        return folder.resolve("restoring");
    }

    private static FileName parse(Segment file) {
        return requireNonNull(FileName.parse(file.name()));
    }
}
