package io.binlogrelay.storage.lookup;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.TransactionTracker;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.EventCursor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one pass over a transaction shows. With it, any offset in the transaction is placed by reading only the block
 * that holds it and the table maps of its statement. An event outside any transaction has an outline of its own.
 *
 * @param gtid null if the transaction is anonymous
 * @param undoable it holds only row changes and ends in Xid
 * @param firstChange the start of the first event that changes data; {@code end} if none does
 * @param marks one for each block in which one of its events starts
 */
record Outline(long start, long end, @Nullable Gtid gtid, boolean undoable, long firstChange, List<Mark> marks) {
    /**
     * An event at which reading can begin. The Table_map events of the statement that is open there lie from {@code
     * mapsStart} to {@code mapsEnd}, which are equal if there are none.
     */
    record Mark(long event, long mapsStart, long mapsEnd) {}

    /** @param events stands between transactions, and will stand after the next one */
    static Outline read(EventCursor events, FileIndex index) throws IOException {
        TransactionTracker tracker = new TransactionTracker();
        List<Mark> marks = new ArrayList<>();
        long start = events.end();
        Gtid gtid = null;
        boolean onlyRows = true;
        long firstChange = Long.MAX_VALUE;
        long mapsStart = 0;
        long mapsEnd = 0;
        long blockEnd = 0;
        int type;
        do {
            EventView event = requireNonNull(events.next());
            type = event.type();
            if (events.start() >= blockEnd) {
                marks.add(new Mark(events.start(), mapsStart, mapsEnd));
                blockEnd = index.blockAt(events.start()).end();
            }
            if (tracker.accept(event, events.checksum()) == TransactionTracker.Role.BEGINS) {
                gtid = event.transactionHead().gtid();
            }
            if (isChange(event, events.checksum())) {
                firstChange = Math.min(firstChange, events.start());
                onlyRows &= EventType.isRows(type);
            }
            if (type == EventType.TABLE_MAP) {
                mapsStart = mapsStart == mapsEnd ? events.start() : mapsStart;
                mapsEnd = events.end();
            } else if (endsStatement(event)) {
                mapsStart = mapsEnd;
            }
        } while (tracker.inTransaction());
        long end = events.end();
        return new Outline(
                start, end, gtid, onlyRows && type == EventType.XID, Math.min(firstChange, end), List.copyOf(marks));
    }

    /** After such an event, no earlier table map counts. */
    static boolean endsStatement(EventView event) {
        return EventType.isRows(event.type()) && event.endsStatement();
    }

    /** The last one at or before an offset in the transaction. */
    Mark markBefore(long offset) {
        int at = marks.size() - 1;
        while (marks.get(at).event() > offset) {
            at--;
        }
        return marks.get(at);
    }

    private static boolean isChange(EventView event, Checksum checksum) {
        return switch (event.type()) {
            case EventType.GTID, EventType.ANONYMOUS_GTID, EventType.TAGGED_GTID -> false;
            case EventType.TABLE_MAP, EventType.ROWS_QUERY, EventType.XID -> false;
            case EventType.INTVAR, EventType.RAND, EventType.USER_VAR -> false;
            case EventType.QUERY ->
                !event.queryIs("BEGIN", checksum)
                        && !event.queryStartsWith("SAVEPOINT ", checksum)
                        && !event.queryIs("COMMIT", checksum);
            default -> true;
        };
    }
}
