package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventEdits;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.QueryEvent;
import java.io.IOException;
import java.io.InputStream;

/** Makes the changes that a plan calls for in an event that is kept. None of them changes its size. */
final class EventEditor {
    private EventEditor() {}

    /** @param event the stream's current one, and whole in its view */
    static byte[] whole(EventStream events, EventView event, Plan.Send plan, Visibility visibility) throws IOException {
        if (event.type() == EventType.TRANSACTION_PAYLOAD) {
            try (InputStream repacked = streamed(events, event, plan, visibility)) {
                return repacked.readNBytes(event.available());
            }
        }
        byte[] copy = event.copy();
        if (EventType.beginsTransaction(event.type())) {
            EventEdits.setTransactionLength(copy, plan.lengthBytes());
        } else {
            edit(copy, visibility);
        }
        return events.checksum().seal(copy);
    }

    /** For the stream's current event, of any size. The caller closes the result. */
    static InputStream streamed(EventStream events, EventView event, Plan.Send plan, Visibility visibility)
            throws IOException {
        Repacking repacking = plan.repacking();
        return repacking != null && event.type() == EventType.TRANSACTION_PAYLOAD
                ? repacking.event(events, event, visibility)
                : streamed(events, event, visibility);
    }

    /** For a rows or Query event. */
    static InputStream streamed(EventStream events, EventView event, Visibility visibility) {
        byte[] head = event.copy(Math.min(event.available(), event.bodyEnd(events.checksum())));
        edit(head, visibility);
        return EventBytes.sealed(head, EventBytes.of(events, event, head.length), events.checksum());
    }

    private static void edit(byte[] head, Visibility visibility) {
        EventView event = EventView.of(head);
        if (EventType.isRows(event.type())) {
            EventEdits.endStatement(head);
        } else if (event.type() == EventType.QUERY) {
            QueryEvent query = QueryEvent.of(event);
            query.changedDatabases().stream().filter(visibility::hides).forEach(name -> EventEdits.hide(head, name));
            if (visibility.hides(query.database())) {
                EventEdits.hide(head, query.database());
                EventEdits.suppressUse(head);
            }
        } else {
            throw new IllegalStateException("no edit is known for an event of type " + event.type());
        }
    }
}
