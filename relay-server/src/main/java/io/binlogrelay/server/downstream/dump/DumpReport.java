package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.audit.DumpAudit;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.DumpStart;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Describes one session to the operator and to retention: its status, its counts, its log lines and its audit lines.
 * {@link #status} may be called on any thread, and the rest on the event loop.
 */
final class DumpReport {
    private final SessionId id;
    private final DumpPeer peer;
    private final DumpStatus.Client client;
    private final DumpWriter writer;
    private final Arrivals arrivals;
    private final InstantSource clock;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final DumpAudit audit;

    private volatile @Nullable Segment startFile;
    private volatile String note = "";

    DumpReport(
            SessionId id,
            DumpPeer peer,
            DumpWriter writer,
            Arrivals arrivals,
            InstantSource clock,
            Counters counters,
            OperatorLog operatorLog) {
        this.id = id;
        this.peer = peer;
        this.client = new DumpStatus.Client(
                peer.caller().name(),
                peer.caller().user(),
                peer.caller().program(),
                peer.request().blocking());
        this.writer = writer;
        this.arrivals = arrivals;
        this.clock = clock;
        this.counters = counters;
        this.operatorLog = operatorLog;
        this.audit = new DumpAudit(peer.caller().audit(), peer.request(), peer.uuid());
    }

    /** Null until the search for the start has chosen a file. */
    @Nullable
    Segment startFile() {
        return startFile;
    }

    void startsIn(Segment file) {
        startFile = file;
    }

    void started(DumpStart start) {
        audit.started(start.firstPlace());
        String alignment = start.alignment();
        note = Objects.requireNonNullElse(alignment, "");
        if (alignment != null) {
            counters.increment(Counter.REALIGNED_DUMPS);
            operatorLog.warn(ClientEvent.REALIGNED_DUMP, subject(alignment), peer + " " + alignment);
        }
    }

    /** @param first only a session's first wait is counted and logged */
    void waits(String reason, boolean first) {
        note = reason;
        if (first) {
            counters.increment(Counter.PARKED_DUMPS);
            operatorLog.info(ClientEvent.PARKED_DUMP, subject(reason), peer + " waits: " + reason);
        }
    }

    void goesOn() {
        note = "";
    }

    void repeated() {
        counters.increment(Counter.DUPLICATE_DUMPS);
    }

    /** For an end that is no refusal, or that has a name of its own in the audit trail. */
    void ends(DumpAudit.Ending cause) {
        audit.ends(cause, null);
    }

    void closed(DumpStatus last) {
        audit.closed(new Position(last.file(), last.position()), last.sentBytes());
    }

    void refused(Refusal refusal) {
        String reason = refusal.message();
        audit.ends(refusal.fatal() ? DumpAudit.Ending.ERROR : DumpAudit.Ending.CLOSED, reason);
        if (refusal.fatal()) {
            counters.increment(Counter.REFUSED_DUMPS);
            operatorLog.warn(ClientEvent.REFUSED_DUMP, subject(reason), "Refused " + peer + ": " + reason);
        } else {
            operatorLog.warn(ClientEvent.CLOSED_DUMP, subject(reason), "Closing " + peer + ": " + reason);
        }
    }

    /**
     * @param cursor null until the start is known
     * @param waited how long the session has been in this phase, if it is blocked
     */
    DumpStatus status(DumpPhase phase, @Nullable DumpCursor cursor, Duration waited) {
        // The cursor may be entering a file. Read in this order, the values never make the client seem further than
        // it is, so retention removes nothing too soon.
        Segment file = cursor != null ? cursor.segment() : startFile;
        long offset = cursor != null ? cursor.offset() : Position.FIRST_OFFSET;
        long skippedBytes = cursor != null ? cursor.skippedBytes() : 0;
        Long lagBytes = cursor == null || file == null ? null : file.bytesToStoreEnd() - Math.min(offset, file.size());
        DumpStatus.State state = switch (phase) {
            case PARKED -> DumpStatus.State.PARKED;
            case BLOCKED -> DumpStatus.State.BLOCKED;
            case WORKING, AT_TAIL, ENDED ->
                lagBytes == null
                        ? DumpStatus.State.STARTING
                        : lagBytes == 0 ? DumpStatus.State.CAUGHT_UP : DumpStatus.State.CATCHING_UP;
        };
        Duration lag = cursor == null || file == null || lagBytes == null
                ? null
                : lagBytes == 0 ? Duration.ZERO : waitOfNextEvent(cursor, file, offset);
        return new DumpStatus(
                id.number(),
                client,
                state,
                peer.request().gtids() != null,
                peer.request().serverId(),
                peer.uuid(),
                peer.identity(),
                file == null ? "" : file.servedName(),
                offset,
                writer.sentBytes(),
                skippedBytes,
                lagBytes,
                // A client may block before the cursor has read the next event's time.
                lag == null && phase == DumpPhase.BLOCKED ? waited : lag,
                phase == DumpPhase.BLOCKED ? waited : Duration.ZERO,
                note);
    }

    /** What the log folds repeats by. It leaves out all that changes when a client connects again, such as the port. */
    private String subject(String reason) {
        String address = peer.caller().address();
        return peer.caller().user() + "@" + address.substring(0, address.lastIndexOf(':') + 1) + reason;
    }

    /** The event's age, unless the relay got it later, as it does while it catches up. Null if neither time is known. */
    private @Nullable Duration waitOfNextEvent(DumpCursor cursor, Segment file, long offset) {
        Duration stored = arrivals.waiting(file, offset);
        long seconds = cursor.nextEventSeconds();
        if (seconds == 0) {
            return stored;
        }
        Duration age = Duration.ofSeconds(Math.max(0, clock.instant().getEpochSecond() - seconds));
        return stored != null && stored.compareTo(age) < 0 ? stored : age;
    }
}
