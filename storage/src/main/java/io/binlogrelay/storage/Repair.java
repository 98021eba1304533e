package io.binlogrelay.storage;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScanner;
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
 * A second copy of a damaged file, filled from its start. It replaces the first only when it is whole and agrees with
 * all that is still known of it. Writer thread only.
 */
public final class Repair implements Closeable {
    private final BinlogStore store;
    private final Disk disk;
    private final Segment segment;
    private final Path part;
    private final OutputFile output;
    private final FileScanner scanner;

    Repair(BinlogStore store, Disk disk, Segment segment) throws IOException {
        this.store = store;
        this.disk = disk;
        this.segment = segment;
        this.part = segment.sideFile(".part");
        this.output = new OutputFile(disk, part, 0);
        this.scanner = new FileScanner(segment.servedName(), output::extend);
    }

    /** Uses up the bytes. */
    public void append(ByteBuffer bytes) throws IOException {
        scanner.feed(bytes);
    }

    /** Never true if the size is unknown: then only the source's move to the next file ends the copy. */
    public boolean hasAllBytes() {
        return segment.size() > 0 && scanner.position() >= segment.size();
    }

    /**
     * @param nextFile the file that the source went on to, if it did
     * @throws BinlogFault if the source's file is not the one that was stored
     */
    public void install(@Nullable String nextFile) throws IOException {
        FileIndex index = scanner.index();
        if (index != null) {
            output.extend(index);
        }
        if (index == null || index.end() != scanner.position() || !agrees(index.sealed())) {
            throw new BinlogFault(segment.servedName(), scanner.position(), "the source's file is not the one stored");
        }
        output.sync();
        synchronized (store.removalLock) {
            if (segment.purged) {
                return;
            }
            Segment next = segment.next;
            if (next != null && segment.size() == 0) {
                relink(next, nextFile, index);
            }
            disk.rename(part, segment.path());
            disk.syncFolder(segment.generation().folder());
            if (next != null) {
                store.reader().put(segment, index.sealed());
                segment.finalSize = index.end();
            }
            segment.damage = null;
            store.readHistoryStart();
        }
        store.changed();
    }

    @Override
    public void close() throws IOException {
        output.close();
        disk.delete(part);
    }

    private boolean agrees(FileIndex fetched) throws IOException {
        if (segment.size() > 0 && segment.size() != fetched.end()) {
            return false;
        }
        FileIndex known;
        try {
            known = store.reader().index(segment).sealed();
        } catch (BinlogFault | PurgedException e) {
            return true;
        }
        // Without event checksums an index rebuilt from the damaged file describes the damage.
        return known.head().description().sameFileAs(fetched.head().description())
                && (known.head().checksum() == Checksum.NONE
                        || (known.blockCount() <= fetched.blockCount()
                                && known.earlier()
                                        .equals(fetched.earlier()
                                                .subList(0, known.earlier().size()))
                                && output.holds(known.last())));
    }

    /** Nothing said what follows this file. If it is not the next stored one, it is a hole to fill in its turn. */
    private void relink(Segment next, @Nullable String nextFile, FileIndex index) throws IOException {
        boolean linked = next.name().equals(nextFile);
        if (nextFile == null
                || FileName.parse(nextFile) == null
                || !next.generation().equals(segment.generation())
                || (!linked && store.view().find(segment.generation().servedName(nextFile)) != null)) {
            throw new BinlogFault(segment.servedName(), index.end(), "the source's files do not lead on to " + next);
        }
        Segment after = linked ? next : new Segment(segment.generation(), nextFile);
        SegmentLink link = SegmentLink.after(
                segment,
                index.end(),
                nextFile,
                Instant.ofEpochSecond(index.ending().lastMicros() / 1_000_000));
        disk.replace(after.linkPath(), link.encode());
        after.link(link);
        if (!linked) {
            SegmentLink onward = next.link;
            if (onward != null
                    && onward.previousEnd() != null
                    && onward.previousEnd().file().equals(nextFile)) {
                after.finalSize = onward.previousEnd().offset();
            }
            after.damage = new Segment.Damage(new BinlogFault(after.servedName(), 0, "the file is missing"), false);
            after.next = next;
            store.insert(segment, after);
            segment.next = after;
        }
    }
}
