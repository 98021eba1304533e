package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.peer.Refusal;
import io.binlogrelay.server.downstream.dump.start.DumpStart;
import io.binlogrelay.server.downstream.dump.start.FileNaming;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A session's place in the store. Catching up and following the tail are the same steps. Event loop only. */
final class DumpCursor {
    private final Shared shared;
    private final DumpPeer peer;
    private final FileNaming naming;
    private final DumpWriter output;
    private final boolean hidesRestarts;
    private final Generation startedIn;

    /** What not to send: the client's set, and after a failover what the earlier generations held. */
    private @Nullable GtidSet has;

    // These three are also read for the status.
    private volatile Segment segment;
    private volatile long offset;
    private volatile long nextEventSeconds;

    private boolean skipping;
    private boolean heartbeatOwed;

    /** Set once the file's closing Rotate is sent: the client then stands at the start of that file. */
    private @Nullable String rotatedTo;

    /** Results of disk reads, held only until used: the caches may have dropped them already. */
    private @Nullable FileIndex loadedIndex;

    private @Nullable Chunk loadedChunk;

    /** The store's end when the way into the next generation was last looked for in vain. */
    private @Nullable Position crossingTriedAt;

    DumpCursor(Shared shared, DumpPeer peer, DumpWriter output, DumpStart entry) {
        this.shared = shared;
        this.peer = peer;
        this.naming = FileNaming.of(peer);
        this.output = output;
        this.has = peer.request().gtids();
        this.hidesRestarts = entry.hidesRestarts();
        this.startedIn = entry.segment().generation();
        this.segment = entry.segment();
        enter(entry);
    }

    Segment segment() {
        return segment;
    }

    long offset() {
        return offset;
    }

    /** The time of the oldest event not sent; 0 if it is not known. */
    long nextEventSeconds() {
        return nextEventSeconds;
    }

    /** Where the client believes it is. */
    Position clientPosition() {
        return rotatedTo != null
                ? new Position(rotatedTo, Position.FIRST_OFFSET)
                : new Position(naming.of(segment), offset);
    }

    /** A stalled session must not pin what the caches would drop. */
    void release() {
        loadedIndex = null;
        loadedChunk = null;
    }

    /** @throws Refusal if the dump cannot go on */
    CursorStep step(int maxBytes) {
        Segment file = segment;
        // Read before the index: once there is a next file, the index is final.
        Segment next = file.next();
        if (next != null && file.endsAt(offset)) {
            // An owed heartbeat lapses, as with MySQL: the next file's Rotate moves the client.
            return next.generation().equals(file.generation()) ? nextFile(next) : nextGeneration(next);
        }
        if (file.isPurged()) {
            throw has != null ? Refusal.temporary(file + " was purged") : Refusal.purgedWhileReading(file);
        }
        FileIndex index =
                loadedIndex != null ? loadedIndex : shared.store().reader().indexInMemory(file);
        if (index == null || (next != null && offset >= index.end())) {
            return onDisk(() -> checkedIndex(file), loaded -> loadedIndex = loaded);
        }
        if (offset >= index.end()) {
            return atEnd();
        }
        Chunk chunk = loadedChunk != null && loadedChunk.holds(file, offset)
                ? loadedChunk
                : shared.chunks().find(file, index, offset);
        if (chunk == null) {
            return new CursorStep.NeedsDisk(
                    () -> shared.chunks().load(file, index, offset).thenApply(loaded -> () -> loadedChunk = loaded));
        }
        advance(index, chunk, maxBytes);
        if (offset >= chunk.end) {
            release();
        }
        return offset == file.size() && file.next() == null ? atEnd() : CursorStep.MORE;
    }

    private CursorStep atEnd() {
        payHeartbeat();
        release();
        nextEventSeconds = 0;
        return CursorStep.AT_END;
    }

    /** Fails, with the segment marked, if the file stops at the cursor although it should go on. */
    private FileIndex checkedIndex(Segment file) throws IOException {
        FileIndex index = shared.store().reader().index(file);
        if (offset >= index.end()) {
            shared.store().reader().read(file, index, offset);
        }
        return index;
    }

    private void advance(FileIndex index, Chunk chunk, int maxBytes) {
        String rotatesTo = index.ending().rotatesTo();
        long rotateAt = rotatesTo == null ? Long.MAX_VALUE : index.ending().lastEventStart();
        if (rotatesTo != null && offset == rotateAt) {
            sendRotate(chunk, rotatesTo, index.head().checksum());
            return;
        }
        // The shared chunk may be newer than this index, and hold a Rotate that it knows nothing of.
        long limit = Math.min(Math.min(chunk.end, index.end()), rotateAt);
        if (has != null) {
            long runEnd = chunk.runEnd(offset, has, skipping);
            if (runEnd == offset) {
                if (chunk.gtidAt(offset) == null) {
                    throw Refusal.anonymous(naming.of(segment), offset);
                }
                skipping = !skipping;
                runEnd = chunk.runEnd(offset, has, skipping);
            }
            limit = Math.min(limit, runEnd);
        }
        if (skipping) {
            heartbeatOwed = true;
        } else {
            payHeartbeat();
            limit = Math.min(limit, offset + maxBytes);
            output.stored(chunk, offset, limit);
        }
        offset = limit;
        if (limit < index.end()) {
            long seconds = chunk.timestampAt(limit);
            nextEventSeconds = seconds != 0 ? seconds : nextEventSeconds;
        }
    }

    private void sendRotate(Chunk chunk, String rotatesTo, Checksum checksum) {
        payHeartbeat();
        String name = naming.of(segment.generation(), rotatesTo);
        if (name.equals(rotatesTo)) {
            output.stored(chunk, offset, chunk.end);
        } else {
            output.event(ArtificialEvents.redirected(
                    chunk.eventAt(offset), new Position(name, Position.FIRST_OFFSET), checksum));
        }
        rotatedTo = name;
        offset = chunk.end;
    }

    /** After a skipped run a heartbeat moves the client's position, whether or not it asked for heartbeats. */
    private void payHeartbeat() {
        if (heartbeatOwed) {
            heartbeatOwed = false;
            output.heartbeat(clientPosition());
        }
    }

    private CursorStep nextFile(Segment next) {
        FileIndex index = shared.store().reader().indexInMemory(next);
        if (index == null) {
            return onDisk(() -> shared.store().reader().index(next), loaded -> enterAtStart(next, loaded));
        }
        enterAtStart(next, index);
        return CursorStep.MORE;
    }

    private void enterAtStart(Segment next, FileIndex index) {
        enter(DumpStart.at(next, index.head(), naming.of(next), Position.FIRST_OFFSET, hidesRestarts));
    }

    private CursorStep nextGeneration(Segment next) {
        if (peer.mirror()) {
            return CursorStep.FINISHED;
        }
        Segment last = segment;
        Manifest manifest = next.generation().manifest();
        GtidSet asked = has;
        if (asked == null && !manifest.continuous()) {
            throw Refusal.historyBreak(last, next);
        }
        if (asked != null) {
            return onDisk(() -> shared.byGtid().cross(last, next, asked), entry -> {
                has = asked.union(manifest.inherited());
                enter(entry);
            });
        }
        Position end = shared.store().view().end();
        if (Objects.equals(end, crossingTriedAt)) {
            return CursorStep.AT_END;
        }
        boolean startedHere = last.generation().equals(startedIn);
        DiskJob<Optional<DumpStart>> crossing = () -> {
            if (startedHere) {
                shared.byPosition().requireRepeatsWhole(last);
            }
            return Optional.ofNullable(shared.byPosition().cross(next));
        };
        return onDisk(crossing, entry -> {
            crossingTriedAt = entry.isPresent() ? null : end;
            entry.ifPresent(this::enter);
        });
    }

    private void enter(DumpStart entry) {
        refuseOriginsServerId(entry.segment().generation().manifest());
        entry.preamble().accept(output);
        release();
        segment = entry.segment();
        offset = entry.offset();
        skipping = entry.skipped();
        heartbeatOwed = entry.skipped();
        rotatedTo = null;
    }

    /** A former or promoted source has its own events already, so only another server with its id is in danger. */
    private void refuseOriginsServerId(Manifest origin) {
        if (peer.isReplica()
                && peer.request().serverId() == origin.serverId()
                && !origin.uuid().toString().equals(peer.uuid())) {
            throw Refusal.originsServerId(origin);
        }
    }

    private <T> CursorStep onDisk(DiskJob<T> job, Consumer<T> use) {
        return new CursorStep.NeedsDisk(
                () -> DiskJob.submit(shared.disk(), job).thenApply(result -> () -> use.accept(result)));
    }
}
