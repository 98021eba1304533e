package io.binlogrelay.storage;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A second copy of a damaged file, filled from its start. It replaces the stored file only when it is whole and agrees
 * with all that is still known of that file. One thread at a time.
 */
public final class Repair implements Closeable {
    /** The file has grown past the copy, and the bytes between them cannot be read. The source is not to blame. */
    static final class CannotCatchUp extends IOException {
        CannotCatchUp(BinlogFault fault) {
            super(fault.getMessage(), fault);
        }
    }

    /** On some file systems the writer's fsync waits for other files' unsynced bytes too, so those are kept few. */
    private static final long MAX_UNSYNCED_BYTES = 16 << 20;

    private final DataFolder folder;
    private final Catalog catalog;
    private final LocalSegmentReader reader;
    private final Object removalLock;
    private final Segment segment;

    /** For a file that is not local. Its link may be lost, or be from a relay that never had the file before. */
    private final GtidSet loggedBefore;

    private final int repairsBefore;
    private final boolean wasActive;
    private final long firstSize;

    /**
     * The file began no later, unless its link says so. An earlier generation has no such limit, since its server had
     * another clock.
     */
    private final Instant newestStoredTime;

    private final Path part;
    private final AtomicLong partBytes;
    private final Runnable onClose;
    private final OutputFile output;
    private final FileScanner scanner;
    private long syncedEnd;

    /** Whether checksums have shown that the link changed no byte. */
    private boolean proven;

    /** Of the copy's blocks that the known index lacks or has otherwise. The others may grow in number between two copies. */
    private long digest;

    Repair(
            DataFolder folder,
            Catalog catalog,
            LocalSegmentReader reader,
            Object removalLock,
            Segment segment,
            GtidSet loggedBefore,
            Path part,
            AtomicLong partBytes,
            Runnable onClose)
            throws IOException {
        this.folder = folder;
        this.catalog = catalog;
        this.reader = reader;
        this.removalLock = removalLock;
        this.segment = segment;
        this.loggedBefore = loggedBefore;
        this.repairsBefore = segment.repairs();
        this.wasActive = segment.next() == null;
        this.firstSize = segment.size();
        StoreView view = catalog.view();
        this.newestStoredTime = segment.generation().equals(view.current()) ? view.newestTime() : Instant.MAX;
        this.part = part;
        this.partBytes = partBytes;
        this.onClose = onClose;
        this.output = new OutputFile(folder.disk(), part, 0);
        this.scanner = new FileScanner(segment.servedName(), output::extend);
    }

    /** Uses up the bytes. */
    public void append(ByteBuffer bytes) throws IOException {
        partBytes.set(scanner.position() + bytes.remaining());
        scanner.feed(bytes);
        // Near the end the source may have hung up already, and the last sync is not far.
        boolean nearEnd = firstSize > 0 && firstSize - scanner.position() < MAX_UNSYNCED_BYTES;
        if (!nearEnd && scanner.position() - syncedEnd > MAX_UNSYNCED_BYTES) {
            output.sync();
            syncedEnd = scanner.position();
        }
    }

    /** Never true if the file's size is unknown. Such a copy is complete when the source goes on to the next file. */
    public boolean hasAllBytes() {
        return segment.size() > 0 && scanner.position() >= segment.size();
    }

    /** Whether it has all that the file had when the copy began. What was added since can be taken from the store. */
    public boolean hasFirstSize() {
        return firstSize > 0 && scanner.position() >= firstSize;
    }

    /**
     * Checks the copy and makes it durable.
     *
     * @param nextFile the file that the source went on to, if it did
     * @return a digest if no checksum vouches for the copy. The link may then have changed a byte, so compare two copies
     * @throws BinlogFault if the source's file is not the one that was stored
     */
    public OptionalLong check(@Nullable String nextFile) throws IOException {
        complete(nextFile);
        return proven ? OptionalLong.empty() : OptionalLong.of(31 * digest + Objects.hashCode(nextFile));
    }

    /**
     * Returns false if the file has been purged or replaced meanwhile. For the active file, only the writer may call
     * this, and it must settle afterwards.
     *
     * @param nextFile the file that the source went on to, if it did
     * @throws BinlogFault if the source's file is not the one that was stored
     */
    public boolean install(@Nullable String nextFile) throws IOException {
        // Asked first: once the file is closed its size stands, and the copy is completed to that.
        boolean active = segment.next() == null;
        FileIndex index = complete(nextFile);
        if (active) {
            // No purge takes the active file, so the writer need not wait for one.
            return replace(index, nextFile);
        }
        synchronized (removalLock) {
            return replace(index, nextFile);
        }
    }

    @Override
    public void close() throws IOException {
        try {
            output.close();
            folder.disk().delete(part);
        } finally {
            onClose.run();
        }
    }

    Segment segment() {
        return segment;
    }

    private boolean replace(FileIndex index, @Nullable String nextFile) throws IOException {
        if (segment.isPurged() || segment.repairs() != repairsBefore) {
            return false;
        }
        if (!segment.withHistory(index).head().previousGtids().containsAll(loggedBefore)) {
            SegmentLink link = requireNonNullElse(
                    segment.link(),
                    new SegmentLink(null, 0, index.head().description().time()));
            catalog.linkFound(segment, link.omitting(link.omitted().union(loggedBefore)));
        }
        SegmentLink known = segment.link();
        if (known != null && segment.place() != Place.LOCAL) {
            // No record has the omitted GTIDs of a file that lies aside, so they must be durable before it is.
            folder.disk().replace(DataFolder.linkOf(folder.binlog(segment)), known.encode());
        }
        Segment next = segment.next();
        if (next != null && segment.size() == 0) {
            relink(next, nextFile, index);
        }
        folder.disk().rename(part, folder.binlog(segment));
        partBytes.set(0);
        folder.disk().syncFolder(folder.binlog(segment).resolveSibling(""));
        if (next != null) {
            reader.put(segment, index.sealed());
        }
        catalog.repaired(segment, index);
        return true;
    }

    /** Brings the copy up to the file's end, compares the two, and syncs. */
    private FileIndex complete(@Nullable String nextFile) throws IOException {
        long size = segment.size();
        FileIndex known = knownIndex();
        if (known != null && wasActive && hasFirstSize()) {
            // The active file may have grown between the two questions.
            size = Math.max(size, known.end());
            catchUp(known);
        }
        FileIndex index = scanner.index();
        if (index != null) {
            output.extend(index);
        }
        // The store leaves out a transaction that a crash left unfinished, and so does the copy.
        boolean torn = nextFile != null && scanner.tornByCrash() != null && (size > 0 || scanner.mayOutlastRecovery());
        if (index == null
                || (index.end() != scanner.position() && !torn)
                || (size > 0 && size != index.end())
                || !agrees(known, index.sealed())) {
            throw new BinlogFault(segment.servedName(), scanner.position(), "the source's file is not the one stored");
        }
        if (torn) {
            output.cutAt(index.end());
        }
        output.sync();
        return index;
    }

    private @Nullable FileIndex knownIndex() throws IOException {
        try {
            return reader.index(segment);
        } catch (BinlogFault | PurgedException e) {
            return null;
        }
    }

    /** Adds what the writer has appended to the file since the source's dump ended. */
    private void catchUp(FileIndex known) throws IOException {
        while (scanner.position() < known.end()) {
            BlockData data;
            try {
                data = reader.read(segment, known, scanner.position());
            } catch (BinlogFault e) {
                throw new CannotCatchUp(e);
            }
            int from = (int) (scanner.position() - data.block().start());
            append(ByteBuffer.wrap(data.bytes(), from, data.block().length() - from));
        }
    }

    private boolean agrees(@Nullable FileIndex stored, FileIndex fetched) throws IOException {
        boolean checksums = fetched.head().checksum() != Checksum.NONE;
        proven = checksums;
        FileIndex known = stored == null ? null : stored.sealed();
        digest = checksums ? 0 : digestOfOtherBlocks(fetched, known);
        if (known == null) {
            // The source may have purged the file and used its name again, and the stream may not have got there yet.
            Instant begun = fetched.head().description().time();
            SegmentLink link = segment.link();
            return !begun.isAfter(newestStoredTime)
                    || (link != null && link.begun().equals(begun));
        }
        boolean sameBlocks = known.blockCount() <= fetched.blockCount()
                && known.earlier()
                        .equals(fetched.earlier().subList(0, known.earlier().size()))
                && output.holds(known.last());
        proven = checksums || (sameBlocks && firstSize > 0 && known.end() == fetched.end());
        // Without event checksums the known index may have been rebuilt from the damaged bytes, so other CRCs prove
        // nothing.
        return known.head().description().sameFileAs(fetched.head().description())
                && (sameBlocks || known.head().checksum() == Checksum.NONE);
    }

    private static long digestOfOtherBlocks(FileIndex fetched, @Nullable FileIndex known) {
        long digest = 0;
        for (int i = 0; i < fetched.blockCount(); i++) {
            if (known == null || i >= known.blockCount() || !known.block(i).equals(fetched.block(i))) {
                digest = 31 * (31 * digest + i + 1) + fetched.block(i).crc();
            }
        }
        return digest;
    }

    /** No link gave this file's size or successor. The source has now shown both, so write the successor's link. */
    private void relink(Segment next, @Nullable String nextFile, FileIndex index) throws IOException {
        boolean linked = next.name().equals(nextFile);
        if (nextFile == null
                || FileName.parse(nextFile) == null
                || !next.generation().equals(segment.generation())
                || (!linked && segment.place() != Place.LOCAL)
                || (!linked && catalog.view().find(segment.generation().servedName(nextFile)) != null)) {
            throw new BinlogFault(segment.servedName(), index.end(), "the source's files do not lead on to " + next);
        }
        SegmentLink link = SegmentLink.after(
                        segment,
                        index.end(),
                        nextFile,
                        Instant.ofEpochSecond(index.ending().lastMicros() / 1_000_000))
                .omitting(segment.withHistory(index).logged());
        if (segment.place() != Place.LOCAL && next.link() != null) {
            return;
        }
        if (next.place() == Place.LOCAL) {
            folder.disk().replace(DataFolder.linkOf(folder.binlog(segment.generation(), nextFile)), link.encode());
        }
        catalog.relinked(segment, nextFile, link);
        reader.forget(next);
    }
}
