package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Checks the start of a dump until it has shown that the dump continues the store. A method throws a {@link SyncFailure}
 * when the dump does not. Writer thread only.
 */
sealed interface ResumeProof permits LastEventProof, FileHeadProof {
    /** Where the dump must start, under the origin's name for the file. An empty name means the source's oldest. */
    Position start();

    /** The source has named the place where the dump does start. */
    void onFirstFile(Position named) throws IOException;

    /** The source has gone on to another file before the proof was complete. */
    default void onNextFile(Position named) throws IOException {
        throw endedEarly();
    }

    void onDescription(FormatDescription description) throws IOException;

    /** Uses up the bytes. */
    void onBytes(ByteBuffer bytes) throws IOException;

    boolean isComplete();

    /** The failure for a source that had nothing more before the proof was complete. */
    SyncFailure endedEarly();

    /** The failure for a one-shot dump that got EOF before the proof was complete. */
    default SyncFailure gotEof() {
        return endedEarly();
    }

    /** The source has refused the dump for good. Returns what the next session can build on, or else throws. */
    TrySyncOutcome onRefusal(ServerError error);
}
