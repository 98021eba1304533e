package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.upstream.failure.Divergence;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The proof for a dump that starts with a file that is not stored yet. The store checks that file's head, which ends with
 * its Previous_gtids, and the proof is complete once the store has made it the active file.
 */
abstract sealed class FileHeadProof implements ResumeProof permits NewGenerationProof, AfterPurgeProof {
    final BinlogStore store;
    private final Position start;
    private final @Nullable Segment activeBefore;

    FileHeadProof(BinlogStore store, String file) {
        this.store = store;
        this.start = new Position(file, Position.FIRST_OFFSET);
        this.activeBefore = store.view().isEmpty() ? null : store.view().active();
    }

    @Override
    public Position start() {
        return start;
    }

    /** The store refuses this unless the file before has no Previous_gtids, and then begins with this one instead. */
    @Override
    public void onNextFile(Position named) throws IOException {
        store.writer().beginFile(named.file(), true);
    }

    @Override
    public void onDescription(FormatDescription description) throws IOException {
        onBytes(ByteBuffer.wrap(description.asStored()));
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        store.writer().append(bytes);
    }

    @Override
    public boolean isComplete() {
        return !store.view().isEmpty() && !store.view().active().equals(activeBefore);
    }

    @Override
    public SyncFailure endedEarly() {
        return SyncFailure.diverged(
                Divergence.ENDS_EARLY, start, "the source's first file has no Previous_gtids event");
    }
}
