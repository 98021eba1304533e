package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Appends to the store. One thread only.
 *
 * <p>The active file has three ends. <em>Written</em> may lie inside a transaction. <em>Visible</em>, the last whole
 * transaction, is what {@link #publish} shows to readers; it never moves back while the process lives. <em>Durable</em>
 * is the visible end at the last {@link #sync}. After any exception, {@link #settle} must succeed before the next append.
 */
public final class StoreWriter {
    /** A file whose head is still arriving, and which does not exist on disk yet. */
    private record Pending(Segment segment, boolean adjacent) {}

    private final BinlogStore store;
    private final Disk disk;
    private final Path dir;

    private @Nullable Segment active;
    private @Nullable OutputFile output;
    private @Nullable FileScanner scanner;
    private @Nullable Pending pending;

    /** A file whose making failed. It must go, or the next start would take it for the active one. */
    private @Nullable Segment unfinished;

    /** Starts at 0: after a crash of the process, nothing shows what had reached the disk. */
    private long durableEnd;

    private boolean syncFailed;

    StoreWriter(BinlogStore store, Disk disk, Path dir) {
        this.store = store;
        this.disk = disk;
        this.dir = dir;
        this.active = store.view().isEmpty() ? null : store.view().active();
    }

    /** Cuts off a partial transaction and syncs, so that the written, visible and durable ends are one. */
    public void settle() throws IOException {
        pending = null;
        scanner = null;
        closeOutput();
        if (unfinished != null) {
            disk.delete(unfinished.path());
            disk.syncFolder(unfinished.generation().folder());
            unfinished = null;
        }
        if (active == null) {
            return;
        }
        FileIndex visible = requireNonNull(active.liveIndex);
        output = new OutputFile(disk, active.path(), visible.end());
        if (syncFailed) {
            rewriteUnsynced(active, visible, output);
        }
        force(active, output);
        // A process that was killed, or a repair that failed, may have left the file's name unsynced.
        disk.syncFolder(active.generation().folder());
        scanner = new FileScanner(active.servedName(), this::writeBlock, visible);
    }

    /** The bytes that follow start a new generation, which exists once that file's head is stored. */
    public void beginGeneration(int number, Manifest manifest, Map<String, String> variables, String file)
            throws IOException {
        begin(new Generation(dir, number, manifest, variables), file, false);
    }

    /**
     * The bytes that follow start the generation's next file.
     *
     * @param adjacent whether the source has just sent the end of the active file. If not, only the new file's
     *     Previous_gtids shows that nothing lies between, and it must match exactly
     */
    public void beginFile(String file, boolean adjacent) throws IOException {
        begin(requireNonNull(active).generation(), file, adjacent);
    }

    /** Uses up the bytes. @throws BinlogFault if they are not a sound continuation */
    public void append(ByteBuffer bytes) throws IOException {
        FileScanner current = requireNonNull(scanner, "the writer has not settled");
        if (pending == null) {
            current.feed(bytes);
            return;
        }
        // Byte by byte, so that the file is made before anything behind its head is taken.
        while (pending != null && bytes.hasRemaining()) {
            current.feed(ByteBuffer.wrap(new byte[] {bytes.get()}));
            FileIndex head = current.index();
            if (head != null) {
                create(pending, head);
                pending = null;
            }
        }
        current.feed(bytes);
    }

    /** The offset of the next byte in the file being appended to. */
    public long writtenEnd() {
        return requireNonNull(scanner).position();
    }

    /** Shows readers every whole transaction appended so far. Also allowed after a {@link BinlogFault}. */
    public void publish() throws IOException {
        if (active != null
                && output != null
                && scanner != null
                && pending == null
                && scanner.wholeEnd() > active.size()) {
            FileIndex index = requireNonNull(scanner.index());
            output.extend(index);
            active.liveIndex = index;
            store.changed();
        }
    }

    public boolean isDurable() {
        return active == null || durableEnd == active.size();
    }

    /** Makes the visible end durable and returns it, under the source's name for the file. */
    public Position sync() throws IOException {
        Segment segment = requireNonNull(active);
        if (!isDurable()) {
            force(segment, requireNonNull(output));
        }
        return new Position(segment.name(), durableEnd);
    }

    /** Notes what the current source reported at a handshake. */
    public void saveSource(Manifest manifest, Map<String, String> variables) throws IOException {
        Generation generation = requireNonNull(active).generation();
        if (!manifest.equals(generation.manifest()) || !variables.equals(generation.variables())) {
            generation.save(disk, manifest, variables);
            store.changed();
        }
    }

    /** Starts to fetch a damaged file again. The writer must be settled, and must settle again afterwards. */
    public Repair repair(Segment segment) throws IOException {
        return new Repair(store, disk, segment);
    }

    /** Notes that the source cannot supply a damaged file, so that its readers stop waiting. */
    public void giveUp(Segment segment) {
        Segment.Damage damage = segment.damage;
        if (damage != null) {
            segment.damage = new Segment.Damage(damage.fault(), true);
            store.changed();
        }
    }

    void close() throws IOException {
        closeOutput();
    }

    private void begin(Generation generation, String file, boolean adjacent) throws IOException {
        if (scanner != null && (pending != null || scanner.position() != scanner.wholeEnd())) {
            throw scanner.fault("the source went on to another file in the middle of a transaction or file head");
        }
        publish();
        if (FileName.parse(file) == null) {
            throw new BinlogFault(file, 0, "a file name must be printable ASCII with no folder, and end in a number");
        }
        Segment segment = new Segment(generation, file);
        if (store.view().find(segment.servedName()) != null) {
            throw new BinlogFault(segment.servedName(), 0, "the source went back to a file that is already stored");
        }
        pending = new Pending(segment, adjacent);
        scanner = new FileScanner(segment.servedName(), this::writeBlock);
    }

    /** In this order, a crash at any point leaves either the old active file or the new one, soundly linked. */
    private void create(Pending file, FileIndex head) throws IOException {
        Segment segment = file.segment();
        Generation generation = segment.generation();
        Segment before = active;
        Instant begun = head.head().description().time();
        SegmentLink link;
        if (before != null) {
            sync();
        }
        if (before != null && before.generation().equals(generation)) {
            checkContinuity(before, file, head.head());
            link = SegmentLink.after(before, before.size(), segment.name(), begun);
        } else {
            disk.createFolder(generation.folder());
            disk.syncFolder(dir);
            generation.save(disk, generation.manifest(), generation.variables());
            link = new SegmentLink(null, 0, begun);
        }
        disk.replace(segment.linkPath(), link.encode());
        closeOutput();
        unfinished = segment;
        disk.replace(
                segment.path(),
                FileScan.withMagic(requireNonNull(head.lastBytes()), head.last().length()));
        output = new OutputFile(disk, segment.path(), head.end());
        unfinished = null;

        segment.link(link);
        segment.liveIndex = head;
        active = segment;
        durableEnd = head.end();
        store.insert(before, segment);
        if (before != null) {
            closeSegment(before, segment);
        }
        store.changed();
    }

    private void closeSegment(Segment segment, Segment next) {
        FileIndex live = requireNonNull(segment.liveIndex);
        FileIndex sealed = live.sealed();
        segment.finalSize = sealed.end();
        store.reader().remember(segment, new BlockData(sealed.last(), requireNonNull(live.lastBytes())));
        store.reader().put(segment, sealed);
        segment.next = next;
        segment.liveIndex = null;
    }

    private void checkContinuity(Segment before, Pending file, FileHead head) throws IOException {
        Generation generation = before.generation();
        GtidSet logged = requireNonNull(before.liveIndex).logged();
        GtidSet unlogged = generation.manifest().unlogged();
        GtidSet forgotten = logged.minus(head.previousGtids()).minus(unlogged);
        GtidSet unseen = head.previousGtids().minus(logged).minus(unlogged);
        String name = file.segment().servedName();
        if (!forgotten.isEmpty()) {
            throw new BinlogFault(
                    name, head.end(), "its Previous_gtids lacks " + forgotten + ", which earlier files hold");
        }
        if (!unseen.isEmpty() && !file.adjacent()) {
            throw new BinlogFault(name, head.end(), "the source has purged " + unseen + ", which the relay lacks");
        }
        if (!unseen.isEmpty()) {
            // No file lies between, so the source was told of them by SET gtid_purged.
            generation.save(disk, generation.manifest().withUnlogged(unseen), generation.variables());
        }
    }

    private void writeBlock(Block block, byte[] bytes) throws IOException {
        requireNonNull(output).extend(block, bytes);
        store.reader().remember(requireNonNull(active), new BlockData(block, bytes));
    }

    private void force(Segment segment, OutputFile file) throws IOException {
        FileIndex visible = requireNonNull(segment.liveIndex);
        try {
            file.sync();
        } catch (IOException e) {
            syncFailed = true;
            // At once, and not only before the next try: a process that follows this one cannot know of the failure.
            try {
                rewriteUnsynced(segment, visible, file);
            } catch (IOException again) {
                e.addSuppressed(again);
            }
            throw e;
        }
        syncFailed = false;
        durableEnd = visible.end();
    }

    /**
     * After a failed fsync the kernel may have dropped the pages, or kept them as if written; a second fsync succeeds
     * either way. So every block since the last good one is checked and written again.
     */
    private void rewriteUnsynced(Segment segment, FileIndex visible, OutputFile file) throws IOException {
        long offset = Math.max(durableEnd, Position.FIRST_OFFSET);
        while (offset < visible.end()) {
            try {
                file.rewrite(store.reader().read(segment, visible, offset));
            } catch (BinlogFault e) {
                // The segment is now marked, and is fetched again before anything more is acknowledged.
            }
            offset = visible.blockAt(offset).end();
        }
    }

    private void closeOutput() throws IOException {
        OutputFile file = output;
        output = null;
        if (file != null) {
            file.close();
        }
    }
}
