package io.binlogrelay.server.downstream.dump;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.downstream.dump.chunk.Chunk;
import io.binlogrelay.server.downstream.dump.chunk.ChunkReader;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.DumpStart;
import io.binlogrelay.server.downstream.dump.start.FileNaming;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.server.downstream.dump.start.StartDecision;
import io.binlogrelay.server.filter.FilteredBlock;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockEvents;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A session's place in the store, and what to send from there. Catching up and following the tail take the same steps.
 * Event loop only.
 */
final class DumpCursor {
    private final DumpReads reads;
    private final ChunkReader chunks;
    private final DumpPeer peer;
    private final FileNaming naming;
    private final DumpWriter writer;
    private final @Nullable DumpFilter filter;
    private final boolean hidesRestarts;
    private final Generation startedIn;

    /** Null in a dump by position. */
    private @Nullable ClientGtids clientGtids;

    // Volatile, because the status reads these four on other threads.
    private volatile Segment segment;
    private volatile long offset;
    private volatile long nextEventSeconds;
    private volatile RecentSkips skips = RecentSkips.NONE;

    /** The cursor is in a run of transactions that the client has. */
    private boolean skipping;

    /** See {@link DumpStart#skipTo}; 0 once the cursor is there. */
    private long skipTo;

    private boolean heartbeatOwed;

    /** Where the cursor last had to wait for a block in the middle of a transaction; 0 if it has not in this file. */
    private long insideTransactionAt;

    /** Set once the file's closing Rotate is sent: the client then stands at the start of that file. */
    private @Nullable String rotatedTo;

    /** The result of a disk read, held only until used: the cache may have dropped it already. */
    private @Nullable FileIndex loadedIndex;

    /** In a damaged file: how far the large event at the cursor has been read, to see that all of it can be sent. */
    private long soundUpTo;

    /** The store's end when crossing into the next generation last had to wait; it is retried once that moves. */
    private @Nullable Position crossingTriedAt;

    DumpCursor(DumpReads reads, DumpPeer peer, DumpWriter writer, @Nullable DumpFilter filter, DumpStart start) {
        this.reads = reads;
        this.chunks = reads.chunks().newReader();
        this.peer = peer;
        this.naming = FileNaming.of(peer);
        this.writer = writer;
        this.filter = filter;
        GtidSet asked = peer.request().gtids();
        this.clientGtids = asked == null ? null : new ClientGtids(asked, GtidSet.EMPTY);
        this.hidesRestarts = start.hidesRestarts();
        this.startedIn = start.segment().generation();
        this.segment = start.segment();
        enter(start);
    }

    Segment segment() {
        return segment;
    }

    /** A damaged file is read from the archive, if that has it. */
    Place placeOfRead() {
        return segment.damage() != null ? Place.ARCHIVE : segment.place();
    }

    long offset() {
        return offset;
    }

    /** The time of the oldest event not sent; 0 if it is not known. */
    long nextEventSeconds() {
        return nextEventSeconds;
    }

    /** See {@link DumpStatus#skippedBytes}. */
    long skippedBytes() {
        return skips.bytes(writer.sentBytes());
    }

    /** Call between events. */
    void heartbeat() {
        if (filter != null) {
            if (filter.insideTransaction()) {
                return;
            }
            filter.beforeHeartbeat(clientPosition());
        } else if (offset == insideTransactionAt && !peer.isReplica()) {
            // Debezium would count it among the transaction's events, and skip one too many after a restart.
            return;
        }
        writer.heartbeat(clientPosition());
    }

    /** The position that the client has worked out from the events sent so far. */
    private Position clientPosition() {
        return rotatedTo != null
                ? new Position(rotatedTo, Position.FIRST_OFFSET)
                : new Position(naming.of(segment), offset);
    }

    /** Lets go of the loaded index and chunk, so that a waiting session does not keep them in memory. */
    void release() {
        loadedIndex = null;
        chunks.stopWaiting();
        if (filter != null) {
            filter.reader().release();
        }
    }

    /** Call about once a second. */
    void closeUnusedFile() {
        chunks.closeUnusedFile();
    }

    void close() {
        loadedIndex = null;
        chunks.close();
        if (filter != null) {
            filter.reader().release();
        }
    }

    /** @throws RefusedException if the dump cannot go on */
    CursorStep step(int maxBytes) {
        Segment file = segment;
        // Read before the index: once there is a next file, the index is final.
        Segment next = file.next();
        if (next != null && file.endsAt(offset)) {
            // As with MySQL, an owed heartbeat is not sent: the next file's Rotate moves the client's position.
            return next.generation().equals(file.generation()) ? nextFile(next) : nextGeneration(next);
        }
        if (file.isPurged()) {
            throw new RefusedException(
                    clientGtids != null ? Refusal.temporary(file + " was purged") : Refusal.purgedWhileReading(file));
        }
        FileIndex index = loadedIndex != null ? loadedIndex : reads.indexInMemory(file);
        if (index == null || (next != null && offset >= index.end())) {
            return onDisk(() -> reads.loadIndexBeyond(file, offset), loaded -> loadedIndex = loaded);
        }
        if (offset >= index.end()) {
            return atEnd();
        }
        CursorStep step = filter != null && filter.isOn()
                ? filteredStep(filter, file, index, maxBytes)
                : storedStep(file, index, maxBytes);
        return offset == file.size() && file.next() == null ? atEnd() : step;
    }

    private CursorStep storedStep(Segment file, FileIndex index, int maxBytes) {
        Chunk chunk = chunks.take(file, index, offset, writer.nextSequence());
        if (chunk == null) {
            Block block = index.blockAt(offset);
            insideTransactionAt =
                    !skipping && offset == block.start() && block.transactionStart() < offset ? offset : 0;
            return new CursorStep.NeedsDisk(() ->
                    chunks.load(file, index, offset, writer.nextSequence()).thenApply(done -> () -> {}));
        }
        CursorStep step;
        try {
            step = advanceIfSound(file, index, chunk, maxBytes);
        } finally {
            chunks.giveBack(offset >= chunk.end);
        }
        if (offset >= chunk.end) {
            release();
            chunks.readAhead(file, index, offset, writer.nextSequence());
        }
        return step;
    }

    private CursorStep filteredStep(DumpFilter on, Segment file, FileIndex index, int maxBytes) {
        FilteredBlock block = on.reader().take(file, offset);
        if (block == null) {
            return new CursorStep.NeedsFilter(() -> on.reader().load(file, index, offset));
        }
        if (on.widensAt(block, offset)) {
            return CursorStep.MORE;
        }
        CursorStep step = advanceIfSound(file, index, block, maxBytes);
        if (offset >= block.end()) {
            release();
        }
        return step;
    }

    private CursorStep advanceIfSound(Segment file, FileIndex index, BlockEvents block, int maxBytes) {
        long unchecked = Math.max(soundUpTo, block.end());
        if (offset == block.start() && unchecked < block.firstEventEnd() && !skipping && file.damage() != null) {
            // Nothing can be sent inside an event, neither a heartbeat nor an error. A client that met the damage
            // there would only see its connection close, and ask again for ever.
            return onDisk(() -> reads.checkBlock(file, index, unchecked), end -> soundUpTo = end);
        }
        advance(index, block, maxBytes);
        return offset < block.end() ? CursorStep.MID_CHUNK : CursorStep.MORE;
    }

    private CursorStep atEnd() {
        sendOwedHeartbeat();
        release();
        nextEventSeconds = 0;
        return CursorStep.AT_END;
    }

    private void advance(FileIndex index, BlockEvents chunk, int maxBytes) {
        String rotatesTo = index.ending().rotatesTo();
        long rotateAt = rotatesTo == null ? Long.MAX_VALUE : index.ending().lastEventStart();
        if (rotatesTo != null && offset == rotateAt) {
            sendRotate(chunk, rotatesTo, index.head().checksum());
            return;
        }
        // The shared chunk may be newer than this index, and end with a Rotate that must go through sendRotate.
        long limit = Math.min(
                Math.min(chunk.end(), index.end()), skipTo > 0 ? index.head().end() : rotateAt);
        if (clientGtids != null) {
            long runEnd = clientGtids.runEnd(chunk, offset, skipping);
            if (runEnd == offset) {
                if (chunk.gtidAt(offset) == null) {
                    throw new RefusedException(Refusal.anonymous(new Position(naming.of(segment), offset)));
                }
                skipping = !skipping;
                runEnd = clientGtids.runEnd(chunk, offset, skipping);
            }
            limit = Math.min(limit, runEnd);
        }
        if (skipping) {
            heartbeatOwed = true;
            skip(limit - offset);
        } else {
            sendOwedHeartbeat();
            limit = send(chunk, offset, limit, maxBytes);
        }
        offset = limit;
        if (skipTo > 0 && offset == index.head().end()) {
            skip(skipTo - offset);
            offset = skipTo;
            skipTo = 0;
            skipping = true;
            heartbeatOwed = true;
        } else if (limit < index.end()) {
            long seconds = chunk.timestampAt(limit);
            nextEventSeconds = seconds != 0 ? seconds : nextEventSeconds;
        }
    }

    /** Returns where it stopped. */
    private long send(BlockEvents block, long from, long limit, int maxBytes) {
        if (block instanceof Chunk chunk) {
            return writer.stored(chunk, from, limit, maxBytes);
        }
        long sentBefore = writer.sentBytes();
        long to = requireNonNull(filter).send((FilteredBlock) block, naming.of(segment), from, limit, maxBytes);
        skip(Math.max(0, to - from - (writer.sentBytes() - sentBefore)));
        return to;
    }

    private void sendRotate(BlockEvents chunk, String rotatesTo, Checksum checksum) {
        sendOwedHeartbeat();
        String name = naming.of(segment.generation(), rotatesTo);
        if (name.equals(rotatesTo)) {
            for (long at = offset; at < chunk.end(); ) {
                at = send(chunk, at, chunk.end(), Block.MAX_BYTES);
            }
        } else {
            writer.event(ArtificialEvents.redirected(
                    chunk.eventAt(offset), new Position(name, Position.FIRST_OFFSET), checksum));
            skip(chunk.end() - offset);
        }
        rotatedTo = name;
        offset = chunk.end();
    }

    /** After a skipped run a heartbeat moves the client's position, whether or not it asked for heartbeats. */
    private void sendOwedHeartbeat() {
        if (heartbeatOwed) {
            heartbeatOwed = false;
            heartbeat();
        }
    }

    private CursorStep nextFile(Segment next) {
        FileIndex index = reads.indexInMemory(next);
        if (index == null) {
            return onDisk(() -> reads.loadIndex(next), loaded -> enterAtStart(next, loaded));
        }
        enterAtStart(next, index);
        return CursorStep.MORE;
    }

    private void enterAtStart(Segment next, FileIndex index) {
        enter(DumpStart.at(next, index.head(), new Position(naming.of(next), Position.FIRST_OFFSET), hidesRestarts));
    }

    private CursorStep nextGeneration(Segment next) {
        if (peer.childRelay()) {
            return CursorStep.FINISHED;
        }
        Segment last = segment;
        ClientGtids has = clientGtids;
        if (has != null) {
            return onDisk(() -> reads.crossByGtid(last, next, has), decision -> {
                // Each generation inherits all that the one before had inherited.
                clientGtids = new ClientGtids(
                        has.asked(), next.generation().manifest().inherited());
                cross(decision);
            });
        }
        Position end = reads.view().end();
        if (Objects.equals(end, crossingTriedAt)) {
            return CursorStep.AT_END;
        }
        return onDisk(() -> reads.crossByPosition(last, next, last.generation().equals(startedIn)), decision -> {
            crossingTriedAt = decision instanceof StartDecision.Wait ? end : null;
            cross(decision);
        });
    }

    private void cross(StartDecision decision) {
        if (decision instanceof Refusal refusal) {
            throw new RefusedException(refusal);
        }
        if (decision instanceof DumpStart start) {
            enter(start);
        }
    }

    private void enter(DumpStart start) {
        refuseOriginsServerId(start.segment().generation().manifest());
        writer.preamble(start.preamble());
        if (filter != null && filter.isOn()) {
            filter.enter(start);
        } else {
            start.preamble().events().forEach(writer::event);
        }
        release();
        long passedBytes = start.offset() - offset;
        for (Segment file = segment; !file.equals(start.segment()); file = requireNonNull(file.next())) {
            passedBytes += file.size();
        }
        skip(passedBytes);
        // The file last: DumpReport reads it first.
        offset = start.offset();
        segment = start.segment();
        soundUpTo = 0;
        insideTransactionAt = 0;
        skipTo = start.skipTo();
        skipping = false;
        heartbeatOwed = false;
        rotatedTo = null;
    }

    private void skip(long bytes) {
        skips = skips.plus(bytes, writer.sentBytes());
    }

    /**
     * A replica drops events that carry its own server id. That is right if it is the server that wrote them, such as a
     * former source. Any other replica with that id would silently lose them all.
     */
    private void refuseOriginsServerId(Manifest origin) {
        if (peer.isReplica()
                && peer.request().serverId() == origin.serverId()
                && !origin.uuid().toString().equals(peer.uuid())) {
            throw new RefusedException(Refusal.originsServerId(origin));
        }
    }

    private static <T> CursorStep onDisk(Supplier<CompletableFuture<T>> read, Consumer<T> use) {
        return new CursorStep.NeedsDisk(() -> read.get().thenApply(result -> () -> use.accept(result)));
    }
}
