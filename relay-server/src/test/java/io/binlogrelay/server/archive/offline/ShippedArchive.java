package io.binlogrelay.server.archive.offline;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.format.WholeCheck;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.object.ObjectWriter;
import io.binlogrelay.server.archive.object.StoredObject;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/** A data folder and its archive in a fake bucket, filled step by step with no thread and no timer. */
public final class ShippedArchive implements Closeable {
    public static final String URL = "s3://bucket/cluster/";

    public final FakeBucket bucket = new FakeBucket(InstantSource.system());
    public final ModelMirror mirror;

    private final Random random = new Random(1);
    private final BucketContents contents = new BucketContents(bucket, AgeKeys.NONE, 7, random::nextLong);
    private final BinlogStore store;
    private final LocalLedger ledger;
    private long revision;
    private int sessions;

    public ShippedArchive(Path dataDir) throws IOException {
        mirror = new ModelMirror(new LocalDisk(), dataDir);
        store = mirror.store();
        ledger = new LocalLedger(store, new LocalDisk(), dataDir, true);
        store.archiveMoves().attach(new ArchiveOnDemand(store, new LocalDisk(), ledger, () -> {
            throw new WouldWait();
        }));
        contents.create();
    }

    /** What the relay's own store throws for a file that is only in the archive. */
    private static final class WouldWait extends ArchiveUnavailableException {
        WouldWait() {
            super("the bytes are only in the archive", null);
        }
    }

    /** A {@link BucketSession.Opener}, with no pause between tries. */
    public BucketSession open(ArchiveConfig config, @Nullable Long serverId) {
        sessions++;
        bucket.reopen();
        return new BucketSession(config, AgeKeys.NONE, 0, threads -> bucket, failures -> 0);
    }

    public int sessions() {
        return sessions;
    }

    /** Stores what is new in the log, and ships it: each closed file whole, and the open one as a part. */
    public ShippedArchive ship(ModelLog log) throws IOException {
        bucket.reopen();
        StoreView view = mirror.follow(log).view();
        view.generations()
                .forEach(each ->
                        ledger.assign(each.number(), new Lineage(each.manifest().uuid() + "-0", 0)));
        contents.write(new ArchivedHistory(7, ++revision, revision, null, null, ledger.generations(view)));
        for (Segment file : view.localSegments()) {
            if (file.equals(view.active())) {
                part(file, 0);
            } else if (!ledger.files().hasRecord(file)) {
                ledger.files().put(file.generation().number(), whole(file));
            }
        }
        ledger.save();
        bucket.clearRequests();
        return this;
    }

    /** Frees the disk of all but so many files. */
    public ShippedArchive keepOnDisk(int files) throws IOException {
        List<Segment> local = store.view().localSegments();
        store.archiveMoves()
                .moveOutBefore(
                        local.get(local.size() - files),
                        file -> ledger.files().hasRecord(file) ? Place.ARCHIVE : Place.MISSING);
        return this;
    }

    /** Uploads a local file, with its record. */
    public FileRecord whole(Segment file) throws IOException {
        bucket.reopen();
        FileIndex index = store.reader().wholeIndex(file);
        StoredObject stored = send(contents.newFile(origin(file), file.name(), index.end(), true), file, 0, index);
        ObjectReader object = ObjectReader.open(bucket, AgeKeys.NONE, stored);
        FileRecord record = FileRecord.of(
                origin(file), file, index, object.trailer().endHash(), stored, WholeCheck.of(object, count -> {}), 7);
        contents.write(record);
        return record;
    }

    /** Uploads a local file from the offset on, and returns the key. */
    public String part(Segment file, long start) throws IOException {
        bucket.reopen();
        return send(contents.newPart(origin(file), file.name(), start, file.size()), file, start, null)
                .key();
    }

    /** For the tests that write objects which no sound relay would. */
    public BucketContents contents() {
        bucket.reopen();
        return contents;
    }

    /** The first key in that folder which names the file. */
    public String key(String folder, String file) {
        return bucket.keys().stream()
                .filter(key -> key.startsWith(folder + "/") && key.contains("/" + file))
                .findFirst()
                .orElseThrow();
    }

    /** Changes a byte of an object's first frame. */
    public String flip(String key) {
        byte[] bytes = bucket.bytes(key);
        bytes[40] ^= 1;
        bucket.replace(key, bytes);
        return key;
    }

    /** The names of the closed files of which anything was read since the last call, in order. */
    public List<String> filesRead() {
        List<String> names = bucket.requests(FakeBucket.Verb.GET).stream()
                .map(FakeBucket.Request::key)
                .filter(key -> key.startsWith("files/"))
                .map(key -> key.replaceFirst(".*/(\\w+\\.\\d{6})\\..*", "$1"))
                .distinct()
                .sorted()
                .toList();
        bucket.clearRequests();
        return names;
    }

    @Override
    public void close() throws IOException {
        try (mirror) {
            ledger.close();
        }
    }

    private StoredObject send(ObjectWriter writer, Segment file, long start, @Nullable FileIndex kept)
            throws IOException {
        try (writer) {
            FileIndex index = store.reader().index(file);
            RunningHash hash = new RunningHash();
            String startHash = hash.upTo(store.reader(), file, index, start);
            String endHash = hash.upTo(store.reader(), file, index, index.end(), writer::add);
            return writer.finish(FileRecord.trailerOf(origin(file), file, index, start, startHash, endHash, kept));
        }
    }

    private String origin(Segment file) {
        return requireNonNull(ledger.lineageOf(file.generation())).origin();
    }
}
