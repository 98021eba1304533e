package io.binlogrelay.server.changes;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.binlog.TransactionTracker;
import io.binlogrelay.protocol.binlog.row.RowOperation;
import io.binlogrelay.protocol.binlog.row.RowsReader;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.filter.Delimiter;
import io.binlogrelay.storage.segment.EventCursor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads the transactions of one file in turn, and counts what each changed. It holds no row, so a transaction's size does
 * not matter. An event that it cannot read is no failure, but a change of {@link Operation#UNKNOWN}. Not thread-safe.
 */
public final class ChangeReader {
    private static final int MAX_CHANGES = 65_536;

    /** A rows event without rows or table, whose only job is to end a statement, has one of these ids. */
    private static final long NO_TABLE_ID = 0xffff_ffff_ffffL;

    private static final long NO_TABLE_ID_OLD = 0xff_ffffL;

    private record Key(TableName table, Operation operation) {}

    private final EventCursor cursor;
    private final String file;
    private final FormatDescription description;
    private final TransactionTracker tracker = new TransactionTracker();
    private final MappedTables tables = new MappedTables();
    private List<Change> changes = new ArrayList<>();

    /** Where each of {@link #changes} is. Most transactions have only one, and do without this. */
    private @Nullable Map<Key, Integer> places;

    /** @param cursor stands between two transactions */
    public ChangeReader(EventCursor cursor, String file, FormatDescription description) {
        this.cursor = cursor;
        this.file = file;
        this.description = description;
    }

    /** Null if no further transaction starts before the offset. An Incident between two counts as an anonymous one. */
    public @Nullable TransactionChanges next(long before) throws IOException {
        EventView first;
        while (cursor.end() < before && (first = cursor.next()) != null) {
            long start = cursor.start();
            boolean begins = tracker.accept(first, cursor.checksum()) == TransactionTracker.Role.BEGINS;
            if (begins || first.type() == EventType.INCIDENT) {
                long micros = first.timestamp() * 1_000_000;
                TransactionHead head =
                        begins ? first.transactionHead() : new TransactionHead(null, micros, micros, true);
                changes = new ArrayList<>(2);
                places = null;
                if (!begins) {
                    read(cursor, first);
                }
                readBody();
                return new TransactionChanges(file, start, cursor.end() - start, head, changes);
            }
        }
        return null;
    }

    /** An index ends with a whole transaction, and its file has passed the same tracker. */
    private void readBody() throws IOException {
        while (tracker.inTransaction()) {
            EventView event = requireNonNull(cursor.next());
            tracker.accept(event, cursor.checksum());
            if (event.type() == EventType.TRANSACTION_PAYLOAD) {
                readPayload(event);
            } else {
                read(cursor, event);
            }
        }
        tables.endStatement();
    }

    private void readPayload(EventView payload) throws IOException {
        try (PayloadEvents inner = new PayloadEvents(cursor, payload)) {
            for (EventView event = inner.next(); event != null; event = inner.next()) {
                read(inner, event);
            }
        } catch (MalformedBinlogException e) {
            unreadable(payload.length(), e);
        }
    }

    private void read(EventStream events, EventView event) throws IOException {
        long length = event.length();
        try {
            if (EventType.isRows(event.type())) {
                rows(events, event);
            } else {
                other(events, event);
            }
        } catch (MalformedBinlogException e) {
            unreadable(length, e);
        }
    }

    private void other(EventStream events, EventView event) throws IOException {
        switch (event.type()) {
            case EventType.TABLE_MAP -> tables.add(events, event);
            case EventType.QUERY -> {
                if (Delimiter.of(event, events.checksum()) == Delimiter.NONE) {
                    StatementChanges.of(events, event, description).forEach(this::add);
                }
            }
            case EventType.INCIDENT -> add(Change.unknown(event.length(), "(an Incident: the source lost changes)"));
            case EventType.EXECUTE_LOAD_QUERY -> add(Change.unknown(event.length(), "(LOAD DATA in statement format)"));
            case EventType.XID,
                    EventType.XA_PREPARE,
                    EventType.INTVAR,
                    EventType.RAND,
                    EventType.USER_VAR,
                    EventType.BEGIN_LOAD_QUERY,
                    EventType.APPEND_BLOCK,
                    EventType.DELETE_FILE,
                    EventType.ROWS_QUERY,
                    EventType.TRANSACTION_CONTEXT,
                    EventType.VIEW_CHANGE -> {}
            default -> {
                if (!event.ignorable()) {
                    throw new MalformedBinlogException("an event has the unknown type " + event.type());
                }
            }
        }
    }

    /** Rows that cannot be counted still show that their table was changed. */
    private void rows(EventStream events, EventView event) throws IOException {
        long id = event.tableId();
        MappedTables.Mapped table = tables.get(id);
        if (event.endsStatement()) {
            tables.endStatement();
        }
        if (table == null) {
            if (id != NO_TABLE_ID && id != NO_TABLE_ID_OLD) {
                throw new MalformedBinlogException("rows have no Table_map event");
            }
            return;
        }
        Operation operation = Operation.of(RowOperation.of(event.type()));
        long bytes = event.length() + table.takeMapBytes();
        long rows = 0;
        try {
            if (table.layout == null) {
                throw new MalformedBinlogException("a table's columns cannot be read");
            }
            rows = new RowsReader(events, event, table.layout).countRows();
        } catch (MalformedBinlogException e) {
            unreadable(0, e);
        }
        add(new Change(table.name, operation, rows, bytes, null));
    }

    private void unreadable(long bytes, MalformedBinlogException cause) {
        add(Change.unknown(bytes, "(" + cause.getMessage() + ")"));
    }

    private void add(Change change) {
        int place = placeOf(change);
        if (place < changes.size()) {
            changes.set(place, changes.get(place).plus(change));
        } else if (place < MAX_CHANGES || change.operation() == Operation.UNKNOWN) {
            changes.add(change);
            if (places != null) {
                places.put(keyOf(change), place);
            }
        } else {
            add(Change.unknown(change.eventBytes(), "(more than " + MAX_CHANGES + " tables and operations)"));
        }
    }

    /** That of an earlier change with the same table and operation, or else the next free one. */
    private int placeOf(Change change) {
        if (changes.isEmpty() || keyOf(changes.get(0)).equals(keyOf(change))) {
            return 0;
        }
        places = places != null ? places : new HashMap<>();
        return places.getOrDefault(keyOf(change), changes.size());
    }

    private static Key keyOf(Change change) {
        return new Key(change.table(), change.operation());
    }
}
