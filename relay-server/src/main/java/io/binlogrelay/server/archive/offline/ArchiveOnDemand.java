package io.binlogrelay.server.archive.offline;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.ledger.LedgerEntry;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.archive.read.ArchiveReader;
import io.binlogrelay.server.archive.window.WindowCache;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The archive of a command's store. The ledger answers what it can, and only the first read of an object opens the bucket.
 * For one thread, on which every method may wait.
 *
 * <p>A running relay may archive and remove a file after the ledger was read. The bucket is asked for such a file's record.
 */
final class ArchiveOnDemand implements Archive, ArchiveReader.Surroundings {
    private record Opened(BucketSession session, ArchiveReader reader) {}

    private final BinlogStore store;
    private final Disk disk;
    private final LocalLedger ledger;
    private final OfflineStore.Sessions sessions;
    private @Nullable Opened opened;

    ArchiveOnDemand(BinlogStore store, Disk disk, LocalLedger ledger, OfflineStore.Sessions sessions) {
        this.store = store;
        this.disk = disk;
        this.ledger = ledger;
        this.sessions = sessions;
    }

    @Override
    public boolean holds(Segment segment) {
        return ledger.files().hasRecord(segment)
                || (hasLeftDisk(segment) && ledger.lineageOf(segment.generation()) != null);
    }

    @Override
    public FileFacts facts(Segment segment) throws IOException {
        return recordOf(segment).facts();
    }

    @Override
    public CommitTimes commitTimes(Segment segment) throws IOException {
        return requireNonNull(entryOf(segment).times());
    }

    @Override
    public FileIndex index(Segment segment) throws IOException {
        entryOf(segment);
        return opened().reader().index(segment);
    }

    @Override
    public @Nullable FileIndex indexInMemory(Segment segment) {
        return opened == null ? null : opened.reader().indexInMemory(segment);
    }

    @Override
    public void read(Segment segment, Block block, ByteBuffer into) throws IOException {
        entryOf(segment);
        opened().reader().read(segment, block, into);
    }

    @Override
    public boolean mayHaveEarlierFiles() {
        return false;
    }

    @Override
    public boolean mayYetGet(Segment segment) {
        return false;
    }

    @Override
    public boolean takesRefetchedFile() {
        return false;
    }

    @Override
    public void requirePatience() {}

    @Override
    public void onExpired() {}

    /** Whether the file is read from its object. */
    boolean standsInFor(Segment segment) {
        return holds(segment) && (!segment.place().isOnDisk() || hasLeftDisk(segment));
    }

    /** Of the file's object or, if it has no record, of the folder with its parts. */
    String urlOf(Segment segment) throws IOException {
        String key = holds(segment) || askBucket(segment)
                ? recordOf(segment).object()
                : FileKey.Kind.PARTS.folder() + originOf(segment) + "/" + KeyName.of(segment.name()) + "/";
        return opened().session().url() + key;
    }

    void close() {
        if (opened != null) {
            opened.session().close();
        }
    }

    private String originOf(Segment segment) {
        return requireNonNull(ledger.lineageOf(segment.generation())).origin();
    }

    private boolean hasLeftDisk(Segment segment) {
        try {
            return segment.place().isOnDisk() && disk.size(store.pathOf(segment)) < 0;
        } catch (IOException e) {
            // The read that follows meets it too.
            return false;
        }
    }

    private FileRecord recordOf(Segment segment) throws IOException {
        entryOf(segment);
        FileRecord record = ledger.files().record(segment);
        if (record == null) {
            throw new BinlogFault(segment.servedName(), 0, "the data folder has lost the archive's record of the file");
        }
        return record;
    }

    private LedgerEntry entryOf(Segment segment) throws IOException {
        LedgerEntry entry = ledger.files().find(segment);
        if (entry != null && entry.isRecorded() && fits(entry.size(), segment)) {
            return entry;
        }
        if (!askBucket(segment)) {
            throw new BinlogFault(segment.servedName(), 0, "the file is neither on the disk nor in the archive");
        }
        return requireNonNull(ledger.files().find(segment));
    }

    /** Returns whether the ledger now has the file's record. */
    private boolean askBucket(Segment segment) throws IOException {
        BucketContents contents = opened().session().contents();
        for (FileKey key : contents.listOf(FileKey.Kind.RECORDS, originOf(segment), KeyName.of(segment.name()))) {
            try {
                if (fits(key.end(), segment)) {
                    ledger.files().put(segment.generation().number(), contents.record(key));
                    return true;
                }
            } catch (DamagedObjectException e) {
                // Another relay's record may be sound.
            }
        }
        return false;
    }

    /** The file that was the newest when the store was opened may have grown since. */
    private static boolean fits(long recordedBytes, Segment segment) {
        return (segment.next() == null || segment.size() == 0)
                ? recordedBytes >= segment.size()
                : recordedBytes == segment.size();
    }

    private Opened opened() throws IOException {
        if (opened == null) {
            BucketSession session = sessions.open();
            ArchiveContext context = session.contextOf(store, ledger);
            opened = new Opened(
                    session,
                    new ArchiveReader(context, WindowCache.inMemory(context.fetchers()), this, BucketSession::random));
        }
        return opened;
    }
}
