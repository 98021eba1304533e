package io.binlogrelay.storage;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.local.LocalSegmentReader;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Appends to the store. One thread only.
 *
 * <p>The active file has three ends. <em>Written</em> may lie inside a transaction. <em>Visible</em>, the last whole
 * transaction, is what {@link #publish} shows to readers; it never moves back while the process lives. <em>Durable</em>
 * is the visible end at the last {@link #sync}; {@link Durability} keeps it. After any exception, {@link #settle} must
 * succeed before appending.
 */
public final class StoreWriter {
    /** Sees a file's Previous_gtids before the file is stored, and throws to keep it out. */
    public interface HeadCheck {
        HeadCheck NONE = head -> {};

        void check(FileHead head) throws IOException;
    }

    /**
     * The legal moves. To append or begin a file while Unsettled throws {@link IllegalStateException}. A source that
     * begins a file inside a transaction or a head causes a {@link BinlogFault}, unless a crash explains that.
     *
     * <pre>
     * any                           --settle-->         Appending; Unsettled if that fails or the store is empty
     * Appending, or an empty store  --begin-->          AwaitingHead
     * AwaitingHead                  --head appended-->  Appending
     * AwaitingHead                  --begin-->          AwaitingHead, if the file has ended with no Previous_gtids
     * </pre>
     */
    private sealed interface State {}

    private record Unsettled() implements State {}

    private record Appending(FileScanner scanner) implements State {}

    /** @param half what the file before ended in, and the writer has cut off */
    private record AwaitingHead(NewFile file, @Nullable HalfTransaction half) implements State {}

    /** @param unlessUnrecovered null if the source's crash recovery leaves such a half in its file */
    private record HalfTransaction(
            TransactionHead head, @Nullable BinlogFault unlessUnrecovered) {}

    private static final String LEFT_UNFINISHED =
            "the source went on to another file in the middle of a transaction or file head";

    private final DataFolder folder;
    private final Disk disk;
    private final Catalog catalog;
    private final LocalSegmentReader reader;
    private final Durability durability;
    private final GtidSuccession succession = new GtidSuccession();

    private State state = new Unsettled();
    private HeadCheck headCheck = HeadCheck.NONE;
    private @Nullable OutputFile output;

    /** Set by {@link #beginHistoryAt}, until that file is stored. */
    private @Nullable SegmentLink firstLink;

    /** A file whose creation failed. It must be deleted, or the next start would take it for the active one. */
    private @Nullable Path unfinished;

    /** The first thread that wrote. Set only where assertions are on. */
    private @Nullable Thread owner;

    StoreWriter(DataFolder folder, Catalog catalog, LocalSegmentReader reader, Durability durability) {
        this.folder = folder;
        this.disk = folder.disk();
        this.catalog = catalog;
        this.reader = reader;
        this.durability = durability;
    }

    /**
     * Cuts off a partial transaction and syncs, so that the written, visible and durable ends are one.
     *
     * @throws UnreadableException if the disk cannot open the active file, which is then marked as damaged
     */
    public void settle() throws IOException {
        assert onOwnThread();
        state = new Unsettled();
        headCheck = HeadCheck.NONE;
        firstLink = null;
        closeOutput();
        if (unfinished != null) {
            disk.delete(unfinished);
            disk.syncFolder(unfinished.resolveSibling(""));
            unfinished = null;
        }
        if (catalog.view().isEmpty()) {
            return;
        }
        Segment active = active();
        FileIndex visible = visible();
        try {
            output = new OutputFile(disk, folder.binlog(active), visible.end());
        } catch (UnreadableException e) {
            catalog.damaged(active, active.repairs(), ReadFaults.of(active.servedName(), 0, e));
            throw e;
        }
        durability.settle(output);
        // A process that was killed, or a repair that failed, may have left the file's name unsynced.
        disk.syncFolder(folder.folder(active.generation()));
        state = new Appending(new FileScanner(active.servedName(), this::writeBlock, visible));
    }

    /** The bytes that follow start a new generation, which exists once that file's head is stored. */
    public void beginGeneration(int number, Manifest manifest, Map<String, String> variables, String file)
            throws IOException {
        begin(new Generation(number, manifest, variables), file, false, null);
    }

    /** As {@link #beginGeneration}, for an empty store that takes over a history at a file which had this link in it. */
    public void beginHistoryAt(Generation generation, String file, SegmentLink link) throws IOException {
        if (!catalog.view().isEmpty()) {
            throw new IllegalStateException("the store has a history already");
        }
        begin(generation, file, false, null);
        firstLink = link;
    }

    /**
     * The bytes that follow start the generation's next file.
     *
     * <p>A file without Previous_gtids holds nothing, and does not say what came before it. So it is stored only behind
     * the file that it follows. Otherwise it is left out, and this file is begun in its place.
     *
     * @param adjacent whether the source has just sent the end of the file before. If not, the new file's
     *     Previous_gtids must have nothing that the store lacks, and the caller must have shown that it omits no such
     *     GTID
     */
    public void beginFile(String file, boolean adjacent) throws IOException {
        assert onOwnThread();
        endFile();
        if (state instanceof AwaitingHead awaiting) {
            NewFile leftOut = awaiting.file();
            state = new AwaitingHead(new NewFile(catalog.view(), leftOut.generation(), file, leftOut.adjacent()), null);
            return;
        }
        FileScanner scanner = scanner();
        TransactionHead torn = scanner.tornByCrash();
        HalfTransaction half = null;
        if (torn != null) {
            // A replica rolls such a transaction back and goes on.
            half = new HalfTransaction(torn, scanner.mayOutlastRecovery() ? null : scanner.fault(LEFT_UNFINISHED));
            publish();
            HeadCheck ofThisSession = headCheck;
            settle();
            headCheck = ofThisSession;
        }
        begin(active().generation(), file, adjacent, half);
    }

    /** The source has no more of the file. One that has ended with no Previous_gtids is stored now, if it can be. */
    public void endFile() throws IOException {
        assert onOwnThread();
        if (state instanceof AwaitingHead awaiting) {
            NewFile ended = awaiting.file();
            FileIndex index = ended.scanner().index();
            if (index == null) {
                throw ended.scanner().fault("the source went on to another file in the middle of a file head");
            }
            noteHalf(awaiting, index.head());
            if (ended.adjacent() && !ended.numberedAnew()) {
                create(ended, index);
            }
        }
    }

    /**
     * Uses up the bytes.
     *
     * @throws BinlogFault if they are not a sound continuation of the file
     */
    public void append(ByteBuffer bytes) throws IOException {
        assert onOwnThread();
        // The file must exist before anything that follows its head is taken.
        if (state instanceof AwaitingHead awaiting) {
            FileScanner scanner = awaiting.file().scanner();
            scanner.feedHead(bytes);
            FileIndex head = scanner.hasHead() ? scanner.index() : null;
            if (head != null && head.head().hasPreviousGtids()) {
                noteHalf(awaiting, head.head());
                headCheck.check(head.head());
                create(awaiting.file(), head);
            }
        }
        scanner().feed(bytes);
    }

    /** Holds until the next {@link #settle}. */
    public void checkHeadsWith(HeadCheck check) {
        assert onOwnThread();
        headCheck = check;
    }

    /** The offset of the next byte in the file being appended to. */
    public long writtenEnd() {
        assert onOwnThread();
        return scanner().position();
    }

    /** Shows readers every whole transaction appended so far. Also allowed after a {@link BinlogFault}. */
    public void publish() throws IOException {
        assert onOwnThread();
        if (output == null) {
            return;
        }
        durability.checkSyncAhead(output);
        if (state instanceof Appending appending && appending.scanner().wholeEnd() > active().size()) {
            FileIndex index = requireNonNull(appending.scanner().index());
            output.extend(index);
            durability.publish(output, index);
        }
    }

    /** From now on readers see only what a power cut would leave. Any thread. */
    public void syncBeforePublishing() {
        durability.syncBeforePublishing();
    }

    /** From now on the executor's threads sync a fast-growing file while it is being appended to. Any thread. */
    public void syncAheadOn(Executor executor) {
        durability.syncAheadOn(executor);
    }

    public boolean isDurable() {
        assert onOwnThread();
        return catalog.view().isEmpty() || durability.durableEnd() == active().size();
    }

    /** Makes the visible end durable and returns it, under the source's name for the file. */
    public Position sync() throws IOException {
        if (!isDurable()) {
            durability.force(requireNonNull(output));
        }
        return new Position(active().name(), durability.durableEnd());
    }

    /** Saves what the current source says of itself, if that has changed. */
    public void saveSource(Manifest manifest, Map<String, String> variables) throws IOException {
        assert onOwnThread();
        Generation generation = active().generation();
        if (!manifest.equals(generation.manifest()) || !variables.equals(generation.variables())) {
            folder.saveSource(generation, manifest, variables);
            catalog.sourceChanged(manifest, variables);
        }
    }

    private boolean onOwnThread() {
        if (owner == null) {
            owner = Thread.currentThread();
        }
        return owner.equals(Thread.currentThread());
    }

    private Segment active() {
        return catalog.view().active();
    }

    private FileIndex visible() {
        return requireNonNull(active().activeIndex());
    }

    private FileScanner scanner() {
        if (state instanceof Appending appending) {
            return appending.scanner();
        }
        if (state instanceof AwaitingHead awaiting) {
            return awaiting.file().scanner();
        }
        throw new IllegalStateException("the writer has not settled");
    }

    private void begin(Generation generation, String file, boolean adjacent, @Nullable HalfTransaction half)
            throws IOException {
        assert onOwnThread();
        if (!(state instanceof Unsettled && catalog.view().isEmpty())) {
            FileScanner scanner = scanner();
            if (state instanceof AwaitingHead || scanner.position() != scanner.wholeEnd()) {
                throw scanner.fault(LEFT_UNFINISHED);
            }
        }
        publish();
        state = new AwaitingHead(new NewFile(catalog.view(), generation, file, adjacent), half);
    }

    /**
     * With --tc-heuristic-recover a server skips its binlog's recovery, begins a file, and ends before it has written a
     * Previous_gtids there. Behind any other file, a half that recovery would have cut off is damage.
     */
    private void noteHalf(AwaitingHead awaiting, FileHead next) throws BinlogFault {
        HalfTransaction half = awaiting.half();
        if (half == null) {
            return;
        }
        if (half.unlessUnrecovered() != null && next.hasPreviousGtids()) {
            throw half.unlessUnrecovered();
        }
        succession.dropped(active(), half.head());
    }

    /** In this order, a crash at any point leaves either the old active file or the new one, soundly linked. */
    private void create(NewFile file, FileIndex head) throws IOException {
        Segment before = catalog.view().isEmpty() ? null : active();
        if (before != null) {
            sync();
        }
        Generation generation = generationFor(file, head.head());
        Instant begun = head.head().description().time();
        SegmentLink link;
        if (before != null && before.generation().equals(generation)) {
            link = SegmentLink.after(before, before.size(), file.name(), begun)
                    .omitting(GtidSuccession.omittedBy(head.head(), before));
        } else {
            disk.createFolder(folder.folder(generation));
            disk.syncFolder(folder.dir());
            folder.saveSource(generation, generation.manifest(), generation.variables());
            link = firstLink != null ? firstLink : new SegmentLink(null, 0, begun);
            firstLink = null;
        }
        folder.saveBase(generation, file.name());
        Path path = folder.binlog(generation, file.name());
        disk.replace(DataFolder.linkOf(path), link.encode());
        closeOutput();
        unfinished = path;
        disk.replace(path, file.bytes(head));
        output = new OutputFile(disk, path, head.end());
        unfinished = null;

        if (before != null) {
            // Before the file is shown as closed, or a reader would find no index and rebuild it from the disk.
            FileIndex last = visible();
            GtidSuccession.warnOfGtidsUsedAgain(before, last);
            FileIndex sealed = last.sealed();
            reader.remember(before, new BlockData(sealed.last(), requireNonNull(last.lastBytes())));
            reader.put(before, sealed);
        }
        durability.beginFile(before, head.end());
        state = new Appending(new FileScanner(generation.servedName(file.name()), this::writeBlock, head));
        catalog.began(generation, file.name(), link, head);
    }

    /** If that is the current one, its manifest is first saved as it must be with that file. */
    private Generation generationFor(NewFile file, FileHead head) throws IOException {
        Generation named = file.generation();
        if (!named.equals(catalog.view().current())) {
            return named;
        }
        Manifest manifest = succession.manifestAt(active(), file.name(), head, file.adjacent());
        if (file.numberedAnew()) {
            int number = named.number() + 1;
            return new Generation(number, manifest.after(catalog.view().handoverTo(number, true)), named.variables());
        }
        saveSource(file.changesBase() ? manifest.leaving(active().name()) : manifest, named.variables());
        return named;
    }

    private void writeBlock(Block block, byte[] bytes) throws IOException {
        requireNonNull(output).extend(block, bytes);
        durability.wrote(output, block);
        reader.remember(active(), new BlockData(block, bytes));
    }

    /** Any thread may call this once the writer's thread has stopped. */
    void closeOutput() throws IOException {
        OutputFile file = output;
        output = null;
        if (file != null) {
            durability.close(file);
        }
    }
}
