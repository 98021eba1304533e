package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import io.binlogrelay.protocol.binlog.PayloadHeader;
import io.binlogrelay.protocol.binlog.TransactionTracker;
import io.binlogrelay.protocol.binlog.TransactionTracker.Role;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.storage.lookup.LongReadException;
import io.binlogrelay.storage.segment.EventCursor;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Reads one transaction and makes its {@link Plan}. That must come before any of it is sent: its first event states its
 * length, and a client must not be stopped halfway through it.
 */
final class Planner {
    /** The XA transactions before this one. */
    interface Prepared {
        /** Whether the last one with this id is sent as a plain empty transaction. False if it is not found. */
        boolean isEmptied(String xid) throws IOException;
    }

    private static final String ODD_END = "a last event that no known MySQL writes";

    private final Visibility visibility;
    private final EventCursor events;
    private final Selection selection;
    private final Prepared prepared;
    private final boolean replica;
    private final boolean mayTakeLong;
    private long gtidBytes;
    private long standInStart;
    private @Nullable Repacking repacking;

    /** For one call of {@link #plan}. */
    Planner(Visibility visibility, EventCursor events, Prepared prepared, boolean replica, boolean mayTakeLong) {
        this.replica = replica;
        this.mayTakeLong = mayTakeLong;
        this.prepared = prepared;
        this.visibility = visibility;
        this.events = events;
        this.selection = new Selection(visibility);
    }

    /**
     * @param start of a transaction, or of an event outside any
     * @throws LongReadException unless it may take long, for a compressed transaction that would
     */
    Plan plan(long start) throws IOException {
        events.seek(start);
        TransactionTracker tracker = new TransactionTracker();
        BlockMarks marks = new BlockMarks(start);
        long blockEnd = events.blockAt(start).block().end();
        Gtid gtid = null;
        UnfilterableException refused = null;
        do {
            EventView event = requireNonNull(events.next());
            if (events.start() >= blockEnd) {
                marks.add(events.start(), selection.number() + 1);
                blockEnd = events.blockAt(events.start()).block().end();
            }
            Role role = tracker.accept(event, events.checksum());
            gtid = role == Role.BEGINS ? event.transactionHead().gtid() : gtid;
            try {
                if (refused == null) {
                    decide(event, role, start);
                }
            } catch (UnfilterableException e) {
                refused = e;
            } catch (MalformedBinlogException e) {
                refused = new UnfilterableException("an unreadable event (" + e.getMessage() + ")", false);
            }
        } while (tracker.inTransaction());
        long end = events.end();
        if (refused != null) {
            return new Plan(
                    start,
                    end,
                    gtid,
                    new Stop(start, end, gtid, String.valueOf(refused.getMessage()), refused.isStatement));
        }
        Fates fates = selection.fates();
        long length = selection.keptBytes();
        if (standInStart > 0) {
            fates = new Fates();
            fates.keep(0);
            length = gtidBytes + StandIn.bytes(replica, events.checksum());
        }
        if (length != end - start) {
            fates.edit(0);
        }
        return new Plan(start, end, gtid, new Plan.Send(fates, length, marks, standInStart, repacking));
    }

    private void decide(EventView event, Role role, long start) throws IOException, UnfilterableException {
        boolean alone = role == Role.ENDS && !selection.opened();
        if (role == Role.BEGINS || EventType.framesFile(event.type())) {
            gtidBytes = event.length();
            selection.add(event, true);
        } else if (alone && event.type() == EventType.TRANSACTION_PAYLOAD) {
            selection.add(event, keepsPayload(event));
        } else if (alone && endsEmptiedXa(event)) {
            selection.add(event, false);
        } else {
            selection.decide(events, event);
        }
        if (role != Role.ENDS) {
            return;
        }
        boolean lastIsKept = selection.fates().isKept(selection.number());
        if (selection.opened() && !lastIsKept) {
            throw new UnfilterableException(ODD_END, false);
        }
        if (!lastIsKept) {
            standInStart = events.start();
        } else if (selection.opened() && !selection.hasChanges() && (replica || selection.isXa())) {
            standInStart = start + gtidBytes;
        }
        if (standInStart > 0 && events.end() - standInStart < StandIn.bytes(false, events.checksum())) {
            throw new UnfilterableException(ODD_END, false);
        }
    }

    private boolean endsEmptiedXa(EventView event) throws IOException {
        return event.type() == EventType.QUERY
                && Delimiter.of(event, events.checksum()) == Delimiter.XA_OUTCOME
                && prepared.isEmptied(Delimiter.xid(event, events.checksum()));
    }

    private boolean keepsPayload(EventView payload) throws IOException, UnfilterableException {
        if (!mayTakeLong && PayloadHeader.of(payload, events.checksum()).uncompressedBytes() > BlockFilter.LONG_BYTES) {
            throw new LongReadException("offset " + events.start());
        }
        Selection inside = new Selection(visibility);
        try (PayloadEvents inner = new PayloadEvents(events, payload)) {
            for (EventView event = inner.next(); event != null; event = inner.next()) {
                inside.decide(inner, event);
            }
        }
        boolean untouched = inside.fates().leavesUntouched(inside.number() + 1);
        if (untouched || !inside.hasChanges()) {
            return inside.hasChanges();
        }
        repacking = Repacking.find(events, inside, visibility, mayTakeLong);
        selection.fates().edit(selection.number() + 1);
        return true;
    }
}
