package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.Divergence;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpError;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Proves that the source still has the stored bytes: the dump starts at the last stored event, which must come again
 * unchanged, behind the same Format_description.
 */
final class LastEventProof implements ResumeProof {
    private final SegmentReader reader;
    private final Segment segment;
    private final FileIndex index;
    private final Origin origin;
    private final Position start;
    private final boolean mayBeWhole;
    private long position;
    private boolean described;
    private @Nullable BlockData stored;

    /** @param listed the source's files and their sizes; empty if they are not known */
    LastEventProof(SegmentReader reader, Segment segment, Origin origin, List<Position> listed) throws IOException {
        this.reader = reader;
        this.segment = segment;
        this.index = reader.index(segment);
        this.origin = origin;
        long end = index.end();
        this.mayBeWhole = listed.isEmpty()
                || listed.stream().anyMatch(file -> file.file().equals(segment.name()) && file.offset() >= end);
        long lastEvent = index.ending().lastEventStart();
        // A Format_description is sent at any start. So in a file that has nothing else, the proof starts behind it.
        if (lastEvent == Position.FIRST_OFFSET) {
            lastEvent = index.end();
        }
        // A dump request holds 32 bits of the offset. In a larger file the proof starts at an event just below 4 GiB.
        this.position = lastEvent < Position.WRAP
                ? lastEvent
                : index.blockAt(Position.WRAP - 1).eventStart();
        this.start = new Position(segment.name(), position);
    }

    @Override
    public Position start() {
        return start;
    }

    @Override
    public void onFirstFile(Position named) {
        if (!named.equals(start)) {
            throw SyncFailure.diverged(
                    Divergence.OTHER_START,
                    named,
                    "asked for " + segment + ":" + start.offset() + ", the source sent " + named);
        }
    }

    @Override
    public void onDescription(FormatDescription description) {
        if (!description.sameFileAs(index.head().description())) {
            throw SyncFailure.diverged(
                    Divergence.OTHER_FILE,
                    start,
                    "the source's " + segment.name() + " is another file than the stored one" + causes());
        }
        described = true;
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        if (!described || bytes.remaining() > index.end() - position) {
            throw differs();
        }
        while (bytes.hasRemaining()) {
            if (stored == null || position >= stored.block().end()) {
                stored = readStored();
            }
            int count = (int) Math.min(bytes.remaining(), stored.block().end() - position);
            ByteBuffer expected = ByteBuffer.wrap(
                    stored.bytes(), (int) (position - stored.block().start()), count);
            if (!expected.equals(bytes.slice(bytes.position(), count))) {
                throw differs();
            }
            bytes.position(bytes.position() + count);
            position += count;
        }
    }

    @Override
    public boolean isComplete() {
        return position == index.end();
    }

    @Override
    public SyncFailure endedEarly() {
        return SyncFailure.diverged(
                Divergence.ENDS_EARLY,
                start,
                "the source's " + segment.name() + " ends before offset " + index.end() + causes());
    }

    /** KILL QUERY also ends a dump with EOF. A file that is really shorter shows that once the source logs more. */
    @Override
    public SyncFailure gotEof() {
        return mayBeWhole ? SyncFailure.linkLost("the source ended the dump early") : endedEarly();
    }

    @Override
    public TrySyncOutcome onRefusal(ServerError error) {
        if (DumpError.of(error) == DumpError.UNKNOWN_FILE) {
            return new TrySyncOutcome.FileGone(origin.uuid());
        }
        throw SyncFailure.diverged(
                Divergence.REFUSED,
                start,
                "the source cannot serve " + start + " (" + error.message() + ")" + causes());
    }

    /** Damage that a repair can mend is a passing fault: the next session fetches the file first. */
    private BlockData readStored() throws IOException {
        try {
            return reader.read(segment, index, position);
        } catch (BinlogFault e) {
            Segment.Damage damage = segment.damage();
            if (damage != null && damage.lost()) {
                throw SyncFailure.unusable(
                        "the end of the relay's newest file is damaged, and the source cannot supply the file again ("
                                + e.getMessage()
                                + "). Restart the relay: it then cuts the file at the damage, and fetches the rest");
            }
            throw e;
        }
    }

    private String causes() {
        UUID known = segment.generation().manifest().uuid();
        return origin.viaRelay() || origin.uuid().equals(known)
                ? SyncFailure.REPLACED
                : ": it " + SyncFailure.anotherServer(origin.uuid(), known);
    }

    private SyncFailure differs() {
        Position event =
                new Position(segment.name(), Math.min(position, index.ending().lastEventStart()));
        return SyncFailure.diverged(
                Divergence.OTHER_BYTES,
                event,
                "the source has other bytes than the relay in the event at " + event + causes());
    }
}
