package io.binlogrelay.storage;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A second copy of a damaged file, filled from its start. It replaces the stored file only when it is whole and agrees
 * with all that is still known of that file. Writer thread only.
 */
public final class Repair implements Closeable {
    private final Thread owner = Thread.currentThread();
    private final DataFolder folder;
    private final Catalog catalog;
    private final LocalSegmentReader reader;
    private final Object removalLock;
    private final Segment segment;
    private final Path part;
    private final OutputFile output;
    private final FileScanner scanner;

    Repair(DataFolder folder, Catalog catalog, LocalSegmentReader reader, Object removalLock, Segment segment)
            throws IOException {
        this.folder = folder;
        this.catalog = catalog;
        this.reader = reader;
        this.removalLock = removalLock;
        this.segment = segment;
        this.part = DataFolder.beside(folder.binlog(segment), ".part");
        this.output = new OutputFile(folder.disk(), part, 0);
        this.scanner = new FileScanner(segment.servedName(), output::extend);
    }

    /** Uses up the bytes. */
    public void append(ByteBuffer bytes) throws IOException {
        assert onOwnThread();
        scanner.feed(bytes);
    }

    /** Never true if the file's size is unknown. Such a copy is complete when the source goes on to the next file. */
    public boolean hasAllBytes() {
        assert onOwnThread();
        return segment.size() > 0 && scanner.position() >= segment.size();
    }

    /**
     * @param nextFile the file that the source went on to, if it did
     * @throws BinlogFault if the source's file is not the one that was stored
     */
    public void install(@Nullable String nextFile) throws IOException {
        assert onOwnThread();
        FileIndex index = scanner.index();
        if (index != null) {
            output.extend(index);
        }
        if (index == null || index.end() != scanner.position() || !agrees(index.sealed())) {
            throw new BinlogFault(segment.servedName(), scanner.position(), "the source's file is not the one stored");
        }
        output.sync();
        synchronized (removalLock) {
            if (segment.isPurged()) {
                return;
            }
            Segment next = segment.next();
            if (next != null && segment.size() == 0) {
                relink(next, nextFile, index);
            }
            folder.disk().rename(part, folder.binlog(segment));
            folder.disk().syncFolder(folder.folder(segment.generation()));
            if (next != null) {
                reader.put(segment, index.sealed());
            }
            catalog.repaired(segment, index);
        }
    }

    @Override
    public void close() throws IOException {
        output.close();
        folder.disk().delete(part);
    }

    private boolean onOwnThread() {
        return owner.equals(Thread.currentThread());
    }

    private boolean agrees(FileIndex fetched) throws IOException {
        if (segment.size() > 0 && segment.size() != fetched.end()) {
            return false;
        }
        FileIndex known;
        try {
            known = reader.index(segment).sealed();
        } catch (BinlogFault | PurgedException e) {
            return true;
        }
        // Without event checksums the known index may have been rebuilt from the damaged bytes, so its CRCs prove
        // nothing.
        return known.head().description().sameFileAs(fetched.head().description())
                && (known.head().checksum() == Checksum.NONE
                        || (known.blockCount() <= fetched.blockCount()
                                && known.earlier()
                                        .equals(fetched.earlier()
                                                .subList(0, known.earlier().size()))
                                && output.holds(known.last())));
    }

    /** No link gave this file's size or successor. The source has now shown both, so write the successor's link. */
    private void relink(Segment next, @Nullable String nextFile, FileIndex index) throws IOException {
        boolean linked = next.name().equals(nextFile);
        if (nextFile == null
                || FileName.parse(nextFile) == null
                || !next.generation().equals(segment.generation())
                || (!linked && catalog.view().find(segment.generation().servedName(nextFile)) != null)) {
            throw new BinlogFault(segment.servedName(), index.end(), "the source's files do not lead on to " + next);
        }
        SegmentLink link = SegmentLink.after(
                segment,
                index.end(),
                nextFile,
                Instant.ofEpochSecond(index.ending().lastMicros() / 1_000_000));
        folder.disk().replace(DataFolder.linkOf(folder.binlog(segment.generation(), nextFile)), link.encode());
        catalog.relinked(segment, nextFile, link);
    }
}
