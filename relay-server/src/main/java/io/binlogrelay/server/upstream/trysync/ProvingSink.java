package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.statemachine.MachineState;
import io.binlogrelay.server.upstream.ingest.DumpError;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import io.binlogrelay.server.upstream.ingest.StoreAppender;
import io.binlogrelay.server.upstream.source.Origin;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Gives the start of a dump to a {@link ResumeProof}. Once the proof is complete, the {@link StoreAppender} takes its
 * place; a one-shot dump has none, and ends there.
 */
final class ProvingSink implements DumpSink {
    enum Phase implements MachineState<Phase> {
        AWAITING_FILE,
        PROVING,
        APPENDING,
        /** The dump has shown its outcome without anything being appended. */
        DONE;

        @Override
        public boolean mayBecome(Phase next) {
            return switch (this) {
                case AWAITING_FILE -> next == PROVING || next == DONE;
                case PROVING -> next == APPENDING || next == DONE;
                case APPENDING, DONE -> false;
            };
        }
    }

    private final Origin origin;
    private final ResumeProof proof;
    private final @Nullable StoreAppender appender;
    private Phase phase = Phase.AWAITING_FILE;
    private boolean ackWanted;
    private TrySyncOutcome outcome = TrySyncOutcome.NONE;

    ProvingSink(Origin origin, ResumeProof proof, @Nullable StoreAppender appender) {
        this.origin = origin;
        this.proof = proof;
        this.appender = appender;
    }

    TrySyncOutcome outcome() {
        return outcome;
    }

    @Override
    public void onFile(Position start) throws IOException {
        if (phase == Phase.PROVING) {
            proof.onNextFile(start);
        } else {
            proof.onFirstFile(start);
            phase = phase.moveTo(Phase.PROVING);
        }
    }

    @Override
    public void onDescription(FormatDescription description) throws IOException {
        proof.onDescription(description);
        goOnIfProven();
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        proof.onBytes(bytes);
    }

    @Override
    public void onEventEnd(boolean wanted) throws IOException {
        // The source may be waiting for an acknowledgement of an event that it sends again. It gets one after the
        // proof.
        ackWanted |= wanted;
        goOnIfProven();
    }

    private void goOnIfProven() throws IOException {
        if (proof.isComplete() && appender != null) {
            appender.begin(ackWanted);
            phase = phase.moveTo(Phase.APPENDING);
        } else if (proof.isComplete()) {
            outcome = new TrySyncOutcome.Proven(origin.uuid());
            phase = phase.moveTo(Phase.DONE);
        }
    }

    @Override
    public DumpSink successor() {
        return phase == Phase.APPENDING ? requireNonNull(appender) : this;
    }

    @Override
    public void onHeartbeat(long arrivedNanos) {
        if (phase == Phase.PROVING && !origin.viaRelay()) {
            // MySQL sends heartbeats only at the end of its binlog. A relay also sends them while it waits for its
            // disk.
            throw proof.endedEarly();
        }
    }

    @Override
    public void onEnd(@Nullable ServerError error) {
        if (error != null && DumpError.of(error) != DumpError.TEMPORARY) {
            outcome = proof.onRefusal(error);
            phase = phase.moveTo(Phase.DONE);
        } else if (error == null && appender == null) {
            // A one-shot dump gets EOF at the end of the binlog. For a streaming one, EOF is only a lost link.
            throw proof.gotEof();
        }
    }

    @Override
    public boolean isDone() {
        return phase == Phase.DONE;
    }
}
