package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import io.binlogrelay.server.upstream.ingest.EventClassifier;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Proves that the source still has the stored bytes: the dump starts at the last stored event, which must come again
 * unchanged, behind the same Format_description. Writer thread only.
 */
final class LastEventProof implements ResumeProof {
    private static final String UNKNOWN_FILE = "Could not find first log file name";
    private static final String CAUSES = ": its binlog was reset or restored, or it lost the end in a crash";

    private final SegmentReader reader;
    private final Segment segment;
    private final FileIndex index;
    private final Origin origin;
    private final long start;
    private long position;
    private boolean described;
    private @Nullable BlockData run;

    LastEventProof(SegmentReader reader, Segment segment, FileIndex index, Origin origin) {
        this.reader = reader;
        this.segment = segment;
        this.index = index;
        this.origin = origin;
        long lastEvent = index.ending().lastEventStart();
        // A dump request holds 32 bits of the offset.
        this.start = lastEvent < Position.WRAP
                ? lastEvent
                : index.blockAt(Position.WRAP - 1).eventStart();
        this.position = start;
    }

    long start() {
        return start;
    }

    @Override
    public void onFirstFile(Position named) {
        if (!named.equals(new Position(segment.name(), start))) {
            throw SyncFailure.diverged("asked for " + segment + ":" + start + ", the source sent " + named);
        }
    }

    @Override
    public void onDescription(FormatDescription description) {
        if (!description.sameFileAs(index.head().description())) {
            throw SyncFailure.diverged(
                    "the source's " + segment.name() + " is another file than the stored one" + CAUSES);
        }
        described = true;
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        if (!described || bytes.remaining() > index.end() - position) {
            throw differs();
        }
        while (bytes.hasRemaining()) {
            if (run == null || position >= run.block().end()) {
                run = reader.read(segment, index, position);
            }
            int count = (int) Math.min(bytes.remaining(), run.block().end() - position);
            ByteBuffer stored =
                    ByteBuffer.wrap(run.bytes(), (int) (position - run.block().start()), count);
            if (!stored.equals(bytes.slice(bytes.position(), count))) {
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
    public SyncFailure cutShort() {
        return SyncFailure.diverged("the source's " + segment.name() + " ends before offset " + index.end() + CAUSES);
    }

    @Override
    public TrySyncOutcome onRefusal(ServerError error) {
        if (error.message().startsWith(UNKNOWN_FILE)) {
            return new TrySyncOutcome.FileGone(origin.uuid());
        }
        throw SyncFailure.diverged(
                "the source cannot serve " + segment.name() + ":" + start + " (" + error.message() + ")" + CAUSES);
    }

    /** A sink that stops after the proof. */
    DumpSink alone() {
        return new DumpSink() {
            private boolean named;
            private @Nullable TrySyncOutcome refusal;

            @Override
            public void onFile(Position file) {
                if (named) {
                    throw cutShort();
                }
                named = true;
                onFirstFile(file);
            }

            @Override
            public void onDescription(FormatDescription description) {
                LastEventProof.this.onDescription(description);
            }

            @Override
            public void onBytes(ByteBuffer bytes) throws IOException {
                LastEventProof.this.onBytes(bytes);
            }

            @Override
            public void onEnd(@Nullable ServerError error) {
                if (error == null) {
                    throw cutShort();
                }
                refusal = EventClassifier.isRefusal(error) ? onRefusal(error) : null;
            }

            @Override
            public @Nullable TrySyncOutcome result() {
                return isComplete() ? new TrySyncOutcome.Proven(origin.uuid()) : refusal;
            }
        };
    }

    private SyncFailure differs() {
        return SyncFailure.diverged("the source has other bytes than the relay in the event at " + segment.name() + ":"
                + Math.min(position, index.ending().lastEventStart()) + CAUSES);
    }
}
