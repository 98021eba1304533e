package io.binlogrelay.server.archive.read;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.ledger.FileLedger;
import io.binlogrelay.server.archive.ledger.LedgerEntry;
import io.binlogrelay.server.archive.window.WindowCache;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The archive as the store reads it. What is in memory or in the window cache is read on any thread; the rest only on one that
 * may wait for the bucket.
 *
 * <p>An object that fails a check is read once more, and then each other copy is tried. If none is sound the store gets a
 * fault, and has the file fetched from the source like any damaged one.
 */
public final class ArchiveReader implements Archive {

    /** What the reader needs of the rest of the archive. No method waits. */
    public interface Surroundings {
        /** Throws if the calling thread must not wait for the bucket. */
        void requirePatience() throws IOException;

        boolean mayHaveEarlierFiles();

        boolean takesRefetchedFile();

        boolean mayYetGet(Segment file);

        /** A reader has found a floor that the store does not know yet. */
        void onExpired();
    }

    private interface Read<T> {
        T from(OpenObjects.Opened copy) throws IOException;
    }

    private final ArchiveContext context;
    private final FileLedger ledger;
    private final WindowCache windows;
    private final Surroundings surroundings;
    private final OpenObjects objects;
    private final ReadPauses pauses;

    /** Bounds the prefetches of next files that wait for a thread. */
    private final Semaphore openingAhead = new Semaphore(4);

    public ArchiveReader(ArchiveContext context, WindowCache windows, Surroundings surroundings, LongSupplier random) {
        this.context = context;
        this.ledger = context.ledger().files();
        this.windows = windows;
        this.surroundings = surroundings;
        this.objects = new OpenObjects(context);
        this.pauses = new ReadPauses(context.nanoTime(), random);
    }

    @Override
    public boolean holds(Segment segment) {
        return ledger.hasRecord(segment);
    }

    @Override
    public FileFacts facts(Segment segment) throws IOException {
        return objects.recordOf(segment).facts();
    }

    @Override
    public CommitTimes commitTimes(Segment segment) throws IOException {
        LedgerEntry entry = ledger.find(segment);
        CommitTimes times = entry == null ? null : entry.times();
        if (times == null) {
            throw new BinlogFault(segment.servedName(), 0, "the archive has no record of the file");
        }
        return times;
    }

    @Override
    public FileIndex index(Segment segment) throws IOException {
        FileIndex known = indexInMemory(segment);
        return known != null ? known : fromSoundCopy(segment, 0, OpenObjects.Opened::index);
    }

    @Override
    public @Nullable FileIndex indexInMemory(Segment segment) {
        OpenObjects.Opened open = objects.inMemory(segment);
        return open == null ? null : open.index();
    }

    @Override
    public void read(Segment segment, Block block, ByteBuffer into) throws IOException {
        Runnable nearEnd = () -> openAhead(segment.next());
        OpenObjects.Opened open = objects.inMemory(segment);
        try {
            if (open != null
                    && windows.tryRead(
                            open.object(), block.start(), into.clear().limit(block.length()), nearEnd)
                    && matches(block, into)) {
                return;
            }
        } catch (DamagedObjectException e) {
            // The read below meets it again, and knows what to do.
        }
        fromSoundCopy(segment, block.start(), copy -> {
            Block archived = copy.index().blockAt(block.start());
            if (archived.start() != block.start() || archived.end() != block.end() || archived.crc() != block.crc()) {
                throw new ArchiveUnavailableException(
                        "the index of the damaged " + segment + " does not fit its archived copy", null);
            }
            windows.read(copy.object(), block.start(), into.clear().limit(block.length()), nearEnd);
            if (!matches(block, into)) {
                throw new DamagedObjectException(
                        copy.object().object().key(), "has a changed byte before the file's offset " + block.end());
            }
            return into;
        });
    }

    @Override
    public void prefetchHead(Segment segment) {
        OpenObjects.Opened open = objects.inMemory(segment);
        if (open != null) {
            windows.prefetchHead(open.object());
        }
    }

    @Override
    public boolean mayHaveEarlierFiles() {
        return surroundings.mayHaveEarlierFiles();
    }

    @Override
    public boolean takesRefetchedFile() {
        return surroundings.takesRefetchedFile();
    }

    @Override
    public boolean mayYetGet(Segment segment) {
        return surroundings.mayYetGet(segment);
    }

    private static boolean matches(Block block, ByteBuffer read) {
        boolean sound = Block.crcOf(read.rewind()) == block.crc();
        read.rewind();
        return sound;
    }

    private <T> T fromSoundCopy(Segment file, long offset, Read<T> read) throws IOException {
        surroundings.requirePatience();
        pauses.check(file);
        long begun = context.now();
        try {
            T result = fromAnyCopy(file, offset, read);
            pauses.worked(file);
            return result;
        } catch (BucketException e) {
            pauses.failed(file, begun, e);
            throw e;
        }
    }

    private <T> T fromAnyCopy(Segment file, long offset, Read<T> read) throws IOException {
        try {
            return read.from(objects.open(file));
        } catch (DamagedObjectException first) {
            forget(file);
        }
        FileRecord record = objects.recordOf(file);
        try {
            return read.from(objects.open(file));
        } catch (DamagedObjectException damage) {
            forget(file);
            refuseIfNotToBlame(file, record);
            context.rejections().reject(record.object(), damage);
            for (FileKey key :
                    context.contents().listOf(FileKey.Kind.RECORDS, record.origin(), KeyName.of(file.name()))) {
                T result = key.end() == record.size() ? fromOtherCopy(file, record, key, read) : null;
                if (result != null) {
                    return result;
                }
            }
            if (file.place() == Place.LOCAL) {
                ledger.putGap(file); // So that it is uploaded again.
            }
            throw new BinlogFault(file.servedName(), offset, String.valueOf(damage.getMessage()));
        }
    }

    /** An object may be missing because the whole archive is, or because it has expired. */
    private void refuseIfNotToBlame(Segment file, FileRecord record) throws IOException {
        if (!context.contents().exists()) {
            throw new BucketException(
                    context.config().get().url() + " holds no archive, and " + file
                            + " was archived. Check archive.url",
                    null);
        }
        if (context.contents().floors().hasExpired(record.origin(), KeyName.of(file.name()))) {
            surroundings.onExpired();
            throw new BucketException(file + " has expired from the archive", null);
        }
    }

    /** Null if that record leads to no sound copy either. */
    private <T> @Nullable T fromOtherCopy(Segment file, FileRecord record, FileKey key, Read<T> read)
            throws IOException {
        try {
            FileRecord other = context.contents().record(key);
            if (other.object().equals(record.object()) || !other.sha256().equals(record.sha256())) {
                return null;
            }
            T result = read.from(new OpenObjects.Opened(null, context.contents().open(other)));
            ledger.put(file.generation().number(), record.at(other.stored()));
            if (file.place() == Place.ARCHIVE && file.damage() != null) {
                context.store()
                        .archiveMoves()
                        .nowArchived(Map.of(
                                file,
                                new ArchivedFile(file.generation(), file.name(), null, record.size(), Place.ARCHIVE)));
            }
            return result;
        } catch (DamagedObjectException e) {
            windows.forget(e.key());
            context.rejections().reject(e.key(), e);
            return null;
        }
    }

    private void forget(Segment file) throws IOException {
        objects.forget(file);
        windows.forget(objects.recordOf(file).object());
    }

    private void openAhead(@Nullable Segment next) {
        if (next == null || next.place() != Place.ARCHIVE || !openingAhead.tryAcquire()) {
            return;
        }
        context.fetchers().execute(() -> {
            try {
                pauses.check(next);
                windows.prefetchStart(objects.open(next).object());
            } catch (IOException e) {
                // The reader meets it when it gets there.
            } finally {
                openingAhead.release();
            }
        });
    }
}
