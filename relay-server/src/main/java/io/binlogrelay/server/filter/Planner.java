package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import io.binlogrelay.protocol.binlog.TransactionTracker;
import io.binlogrelay.protocol.binlog.TransactionTracker.Role;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.storage.segment.EventCursor;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads one transaction and makes its {@link Plan}. That must come before any of it is sent: its first event states its
 * length, and a client must not be stopped halfway through it.
 */
final class Planner {
    private final Visibility visibility;
    private final EventCursor events;
    private final Selection selection;
    private boolean standIn;
    private @Nullable Repacking repacking;

    private Planner(Visibility visibility, EventCursor events) {
        this.visibility = visibility;
        this.events = events;
        this.selection = new Selection(visibility);
    }

    /** @param start of a transaction, or of an event outside any */
    static Plan plan(Visibility visibility, EventCursor events, long start) throws IOException {
        events.seek(start);
        return new Planner(visibility, events).read(start);
    }

    private Plan read(long start) throws IOException {
        TransactionTracker tracker = new TransactionTracker();
        Map<Long, Integer> numbers = new HashMap<>();
        long blockEnd = events.blockAt(start).block().end();
        Gtid gtid = null;
        UnfilterableException refused = null;
        do {
            EventView event = requireNonNull(events.next());
            if (events.start() >= blockEnd) {
                numbers.put(events.start(), selection.number() + 1);
                blockEnd = events.blockAt(events.start()).block().end();
            }
            Role role = tracker.accept(event, events.checksum());
            gtid = role == Role.BEGINS ? event.transactionHead().gtid() : gtid;
            try {
                if (refused == null) {
                    decide(event, role);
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
        long length = selection.keptBytes() + (standIn ? StandIn.bytes(events.checksum()) : 0);
        if (length != end - start) {
            selection.fates().edit(0);
        }
        return new Plan(start, end, gtid, new Plan.Send(selection.fates(), length, numbers, standIn, repacking));
    }

    private void decide(EventView event, Role role) throws IOException, UnfilterableException {
        long length = event.length();
        if (role == Role.BEGINS || EventType.framesFile(event.type())) {
            selection.add(event, true);
        } else if (role == Role.ENDS && event.type() == EventType.TRANSACTION_PAYLOAD) {
            selection.add(event, keepsPayload(event));
        } else {
            selection.decide(events, event);
        }
        if (role == Role.ENDS && !selection.fates().isKept(selection.number())) {
            if (selection.opened() || length < StandIn.bytes(events.checksum())) {
                throw new UnfilterableException("a last event that no known MySQL writes", false);
            }
            standIn = true;
        }
    }

    private boolean keepsPayload(EventView payload) throws IOException, UnfilterableException {
        Selection inside = new Selection(visibility);
        try (PayloadEvents inner = new PayloadEvents(events, payload)) {
            for (EventView event = inner.next(); event != null; event = inner.next()) {
                inside.decide(inner, event);
            }
        }
        if (inside.fates().leavesUntouched(inside.number() + 1)) {
            return true;
        }
        if (inside.isEmpty()) {
            return false;
        }
        repacking = Repacking.find(events, inside, visibility);
        selection.fates().edit(selection.number() + 1);
        return true;
    }
}
