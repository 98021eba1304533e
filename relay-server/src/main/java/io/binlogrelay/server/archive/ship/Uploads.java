package io.binlogrelay.server.archive.ship;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.object.ObjectWriter;
import io.binlogrelay.server.archive.object.StoredObject;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.concurrent.Executor;

/** Sends ranges of stored files to the bucket. Thread-safe; it waits for the disk and the bucket. */
final class Uploads {
    /** Working while a request is under way takes up to 48 MiB more, which a small heap does not have. */
    private static final boolean OVERLAPS = Runtime.getRuntime().maxMemory() >= 512 << 20;

    private final ArchiveContext context;

    Uploads(ArchiveContext context) {
        this.context = context;
    }

    /**
     * The part ends where the index does.
     *
     * @param hash of that file, at the part's start or before it; it is left at the end
     */
    FileKey part(Segment file, FileIndex index, long start, RunningHash hash) throws IOException {
        String origin = context.originOf(file);
        String startHash = hash.upTo(context.store().reader(), file, index, start);
        try (ObjectWriter object = context.contents().newPart(origin, file.name(), start, index.end())) {
            object.sendOn(beside());
            String endHash = hash.upTo(context.store().reader(), file, index, index.end(), object::add);
            return BucketContents.keyOf(
                    object.finish(FileRecord.trailerOf(origin, file, index, start, startHash, endHash, null)),
                    context.clock().instant());
        }
    }

    /** Reads the part back, which checks each frame. A part that replaces others must be sound before they go. */
    void check(FileKey part) throws IOException {
        try {
            context.contents().open(part).stream(part.start(), (bytes, from, length) -> {});
        } catch (DamagedObjectException e) {
            context.contents().bucket().delete(part.key());
            throw notAsWritten(e);
        }
    }

    /** Uploads a closed file, reads it back, and writes its record. */
    FileRecord whole(Segment file) throws IOException {
        String origin = context.originOf(file);
        FileIndex index = context.store().reader().wholeIndex(file);
        // The file before may have come after this one was fetched, and shows more of its omitted GTIDs.
        index = file.place() == Place.ASIDE
                ? index.after(context.store().repairs().loggedBefore(file))
                : index;
        RunningHash hash = new RunningHash();
        String startHash = hash.value();
        boolean compress = context.config().get().compression() == ArchiveConfig.Compression.ZSTD;
        EarliestCommit earliest = new EarliestCommit();
        StoredObject stored;
        try (ObjectWriter object = context.contents().newFile(origin, file.name(), index.end(), compress)) {
            object.sendOn(beside());
            String endHash = hash.upTo(context.store().reader(), file, index, index.end(), (bytes, from, length) -> {
                earliest.take(bytes, from, length);
                object.add(bytes, from, length);
            });
            stored = object.finish(FileRecord.trailerOf(origin, file, index, 0, startHash, endHash, index));
        }
        FileRecord record = FileRecord.of(
                origin,
                file,
                index,
                hash.value(),
                stored,
                earliest.micros(),
                context.contents().serverId());
        try {
            readBack(record);
        } catch (DamagedObjectException e) {
            context.contents().bucket().delete(stored.key());
            throw notAsWritten(e);
        }
        context.contents().write(record);
        return record;
    }

    /** The same SHA-256 shows the same bytes, which the store has checked already. */
    private void readBack(FileRecord record) throws IOException {
        GivingWay givingWay = new GivingWay(System::nanoTime);
        ObjectReader object = context.contents().open(record);
        if (!new RunningHash().feed(object, Long.MAX_VALUE, beside(), events -> givingWay.giveWay())) {
            throw new DamagedObjectException(record.object(), "does not match its SHA-256");
        }
    }

    private Executor beside() {
        return OVERLAPS ? context.fetchers() : ObjectReader.NO_THREADS;
    }

    private static BucketException notAsWritten(DamagedObjectException damage) {
        return new BucketException(
                "an object did not come back as it was written: " + damage.getMessage() + ". Check the storage server",
                damage);
    }
}
