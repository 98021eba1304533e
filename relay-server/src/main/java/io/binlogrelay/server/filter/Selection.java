package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.QueryEvent;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import java.io.IOException;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;

/**
 * Decides on the events of one transaction, or on those inside a compressed one, as they come. An event is dropped
 * unless a rule here keeps it, so a type that is not known never gets through. Not thread-safe.
 */
final class Selection {
    /** Keeps the two bits for each event within 32 MiB. */
    private static final int MAX_EVENTS = 1 << 27;

    /** MySQL joins at most 61 tables, but triggers may add more. */
    private static final int MAX_TABLES_OF_STATEMENT = 65_536;

    /** A rows event without rows or table, whose only job is to end a statement, has one of these ids. */
    private static final long NO_TABLE = 0xffff_ffff_ffffL;

    private static final long NO_TABLE_OLD = 0xff_ffffL;

    private final Visibility visibility;
    private final Fates fates = new Fates();

    /** Whether each table of the open statement is shown, by its id. */
    private final Map<Long, Boolean> tables = new HashMap<>();

    // These are kept only if what they are for is: a statement's rows, a statement, anything in the transaction.
    private final Undecided tableMaps = new Undecided();
    private final Undecided context = new Undecided();
    private final Undecided savepoints = new Undecided();

    /** The open statement's last rows event that is kept; -1 if there is none. */
    private int lastRows = -1;

    private int number = -1;
    private long keptBytes;
    private boolean hasChanges;
    private boolean opened;
    private boolean xa;

    Selection(Visibility visibility) {
        this.visibility = visibility;
    }

    /** @param event the stream's current one */
    void decide(EventStream events, EventView event) throws IOException, UnfilterableException {
        count();
        int type = event.type();
        if (EventType.isRows(type)) {
            rows(event);
            return;
        }
        switch (type) {
            case EventType.TABLE_MAP -> tableMap(event);
            case EventType.QUERY -> query(events, event);
            case EventType.XID, EventType.XA_PREPARE -> keep(event);
            case EventType.INCIDENT -> keepChange(event);
            case EventType.INTVAR, EventType.RAND, EventType.USER_VAR -> context.add(event);
            case EventType.APPEND_BLOCK,
                    EventType.DELETE_FILE,
                    EventType.BEGIN_LOAD_QUERY,
                    EventType.EXECUTE_LOAD_QUERY -> {
                visibility.unfilterable("a statement whose tables cannot be told (LOAD DATA in statement format)");
                context.drop();
            }
            // The last two are Group Replication's, and hold hashes of the keys of any table.
            case EventType.ROWS_QUERY, EventType.TRANSACTION_CONTEXT, EventType.VIEW_CHANGE -> {}
            default -> {
                if (!event.ignorable()) {
                    throw new UnfilterableException("an event of the unknown type " + type, false);
                }
            }
        }
    }

    /** For an event on which the caller has decided. */
    void add(EventView event, boolean kept) throws UnfilterableException {
        count();
        if (kept) {
            keep(event);
        }
    }

    Fates fates() {
        return fates;
    }

    /** Of the event last given, counted from 0. */
    int number() {
        return number;
    }

    long keptBytes() {
        return keptBytes;
    }

    /** Whether there was a BEGIN or an XA START. */
    boolean opened() {
        return opened;
    }

    boolean isXa() {
        return xa;
    }

    boolean hasChanges() {
        return hasChanges;
    }

    private void count() throws UnfilterableException {
        if (++number == MAX_EVENTS) {
            throw new UnfilterableException("more than " + MAX_EVENTS + " events", false);
        }
    }

    private void tableMap(EventView event) throws UnfilterableException {
        TableMapEvent map = TableMapEvent.of(event);
        boolean shown = visibility.shows(map);
        tables.put(map.tableId(), shown);
        if (tables.size() > MAX_TABLES_OF_STATEMENT) {
            throw new UnfilterableException("a statement on over " + MAX_TABLES_OF_STATEMENT + " tables", false);
        }
        if (shown) {
            tableMaps.add(event);
        }
    }

    private void rows(EventView event) throws UnfilterableException {
        long id = event.tableId();
        Boolean shown = tables.get(id);
        if (shown == null && id != NO_TABLE && id != NO_TABLE_OLD) {
            throw new UnfilterableException("rows without a Table_map event", false);
        }
        if (shown != null && shown) {
            tableMaps.keep();
            keepChange(event);
            lastRows = number;
        }
        if (event.endsStatement()) {
            if (lastRows >= 0 && lastRows != number) {
                fates.edit(lastRows);
            }
            lastRows = -1;
            tables.clear();
            tableMaps.drop();
        }
    }

    private void query(EventStream events, EventView event) throws IOException, UnfilterableException {
        Checksum checksum = events.checksum();
        QueryEvent query = QueryEvent.of(event);
        if (visibility.hidesDatabaseOf(query)) {
            fates.edit(number);
        }
        switch (Delimiter.of(event, checksum)) {
            case BEGIN -> {
                opened = true;
                keep(event);
            }
            case XA_START -> {
                opened = true;
                xa = true;
                keep(event);
            }
            case END, XA_OUTCOME -> keep(event);
            case SAVEPOINT -> {
                savepoints.add(event);
                if (hasChanges) {
                    savepoints.keep();
                }
            }
            case NONE -> {
                if (visibility.showsStatement(events, event)) {
                    context.keep();
                    keepChange(event);
                }
                context.drop();
            }
        }
    }

    private void keepChange(EventView event) {
        hasChanges = true;
        savepoints.keep();
        keep(event);
    }

    private void keep(EventView event) {
        fates.keep(number);
        keptBytes += event.length();
    }

    /** Events whose fate depends on a later one. */
    private final class Undecided {
        /** Counted from {@code first}, so that a long transaction does not make each use slower. */
        private final BitSet numbers = new BitSet(0);

        private int first;
        private long bytes;

        void add(EventView event) {
            first = bytes == 0 ? number : first;
            numbers.set(number - first);
            bytes += event.length();
        }

        void keep() {
            for (int at = numbers.nextSetBit(0); at >= 0; at = numbers.nextSetBit(at + 1)) {
                fates.keep(first + at);
            }
            keptBytes += bytes;
            drop();
        }

        void drop() {
            numbers.clear();
            bytes = 0;
        }
    }
}
