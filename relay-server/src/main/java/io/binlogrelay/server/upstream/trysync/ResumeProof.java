package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The start of a lasting dump, up to where it is shown to continue the store. Writer thread only. */
public sealed interface ResumeProof permits LastEventProof, ResumeProof.NewGeneration, ResumeProof.AfterPurge {
    void onFirstFile(Position start) throws IOException;

    void onDescription(FormatDescription description) throws IOException;

    /** Uses up the bytes. */
    void onBytes(ByteBuffer bytes) throws IOException;

    boolean isComplete();

    /** The source had nothing more, or went on to another file, before the opening was complete. */
    SyncFailure cutShort();

    /** What to try next, or else throws. */
    TrySyncOutcome onRefusal(ServerError error);

    /** Opens with a file of its own, and is complete once the store has accepted that file's head. */
    abstract class WithFile {
        final BinlogStore store;
        private final @Nullable Segment before;

        WithFile(BinlogStore store) {
            this.store = store;
            this.before = store.view().isEmpty() ? null : store.view().active();
        }

        public void onDescription(FormatDescription description) throws IOException {
            onBytes(ByteBuffer.wrap(description.asStored()));
        }

        public void onBytes(ByteBuffer bytes) throws IOException {
            store.writer().append(bytes);
        }

        public boolean isComplete() {
            return !store.view().isEmpty() && !store.view().active().equals(before);
        }

        public SyncFailure cutShort() {
            return SyncFailure.diverged("the source's first file has no Previous_gtids event");
        }
    }

    final class NewGeneration extends WithFile implements ResumeProof {
        private final int number;
        private final Manifest manifest;
        private final Map<String, String> variables;

        NewGeneration(BinlogStore store, int number, Manifest manifest, Map<String, String> variables) {
            super(store);
            this.number = number;
            this.manifest = manifest;
            this.variables = variables;
        }

        @Override
        public void onFirstFile(Position start) throws IOException {
            store.writer().beginGeneration(number, manifest, variables, start.file());
        }

        @Override
        public TrySyncOutcome onRefusal(ServerError error) {
            throw SyncFailure.waiting("the source cannot serve the file to start at: " + error
                    + (store.view().isEmpty() ? ". Check source.start_at" : ""));
        }
    }

    /** The source has purged the active file. Its oldest one will do if nothing can lie between the two. */
    final class AfterPurge extends WithFile implements ResumeProof {
        private final FileIndex last;
        private final Origin origin;
        private final boolean byGtids;

        AfterPurge(BinlogStore store, FileIndex last, Origin origin, boolean byGtids) {
            super(store);
            this.last = last;
            this.origin = origin;
            this.byGtids = byGtids;
        }

        @Override
        public void onFirstFile(Position start) throws IOException {
            Segment active = store.view().active();
            FileName ours = requireNonNull(FileName.parse(active.name()));
            FileName theirs = FileName.parse(start.file());
            String situation = "the source no longer has " + active + ", and its oldest file is " + start.file();
            if (theirs == null || ours.isAfter(theirs)) {
                throw SyncFailure.diverged(situation + ": its binlog was reset, or restored from a backup");
            }
            boolean named = start.file().equals(last.ending().rotatesTo())
                    || (theirs.isAfter(ours) && theirs.number() == ours.number() + 1 && endsWithStop(active));
            if (!named && !byGtids) {
                throw SyncFailure.diverged(situation + "; without GTIDs nothing shows what lay between");
            }
            // Never as adjacent: a name alone could come from a server that was reset and has rotated since.
            store.writer().beginFile(start.file(), false);
        }

        @Override
        public TrySyncOutcome onRefusal(ServerError error) {
            throw SyncFailure.diverged("server " + origin.uuid() + " cannot serve its oldest file: " + error);
        }

        private boolean endsWithStop(Segment active) throws IOException {
            EventView event = store.reader()
                    .events(active, last.ending().lastEventStart())
                    .next();
            return event != null && event.type() == EventType.STOP;
        }
    }
}
