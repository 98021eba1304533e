package io.binlogrelay.server.undo;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import io.binlogrelay.protocol.binlog.TransactionTracker;
import io.binlogrelay.protocol.binlog.UnpackedEvents;
import io.binlogrelay.protocol.binlog.row.RowOperation;
import io.binlogrelay.protocol.binlog.row.RowsReader;
import io.binlogrelay.protocol.binlog.row.TableLayout;
import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.filter.Delimiter;
import io.binlogrelay.server.statement.LoggedStatement;
import io.binlogrelay.server.statement.LoggedText;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads the transaction that is to be undone, spools its rows, and refuses what swapping images would not reverse. */
final class UndoneTransaction {
    /** With full metadata a map has every column's name and every ENUM's members. */
    private static final int MAX_MAP_BYTES = 16 << 20;

    private static final int MAX_LISTED = 10;

    private record Mapped(TableLayout layout, ByteBuffer body) {}

    private final Lookup.Found found;
    private final UndoScope scope;
    private final NameCase names;
    private final RowSpool spool;
    private final FingerprintFile fingerprints;
    private final Map<TableName, UndoneTable> tables = new LinkedHashMap<>();

    /** The wanted tables of the open statement, by their ids. */
    private final Map<Long, Mapped> mapped = new HashMap<>();

    private final TreeSet<String> otherTables = new TreeSet<>();
    private @Nullable String xid;
    private long end;

    UndoneTransaction(Lookup.Found found, UndoScope scope, RowSpool spool, FingerprintFile fingerprints) {
        this.found = found;
        this.scope = scope;
        this.names = NameCase.of(found.segment().generation().variables());
        this.spool = spool;
        this.fingerprints = fingerprints;
    }

    List<UndoneTable> tables() {
        return List.copyOf(tables.values());
    }

    /** Null unless it is an XA transaction that a later one commits or rolls back. */
    @Nullable
    String awaitedXid() {
        return xid;
    }

    List<String> otherTables() {
        return List.copyOf(otherTables);
    }

    long end() {
        return end;
    }

    void read(SegmentReader reader, Verifier.Progress progress) throws IOException {
        FileIndex index = reader.index(found.segment());
        EventCursor file = reader.events(found.segment(), index, found.start());
        long sizeBytes = Math.max(1, endOfLastBlock(index) - found.start());
        TransactionTracker tracker = new TransactionTracker();
        try (UnpackedEvents events = new UnpackedEvents(file)) {
            do {
                EventView event = events.next();
                if (event == null) {
                    throw new MalformedBinlogException("it has no end");
                }
                tracker.accept(event, events.checksum());
                take(events, event, index);
                progress.advance(
                        found.segment().servedName(), Math.min(sizeBytes, file.start() - found.start()), sizeBytes);
            } while (tracker.inTransaction());
        }
        end = file.end();
        if (tables.isEmpty() && otherTables.isEmpty()) {
            throw new UndoRefused("The transaction changes no rows, so there is nothing to undo");
        }
        // A typing mistake would leave a part of the transaction in place, or a key unknown.
        for (TablePattern pattern : Stream.concat(scope.tables().stream(), scope.keys().keySet().stream())
                .toList()) {
            if (tables.keySet().stream().noneMatch(name -> pattern.matches(name, names))) {
                throw new UndoRefused("No rows of %s are to be undone. The transaction has %s"
                        .formatted(
                                pattern,
                                Stream.concat(tables.keySet().stream().map(String::valueOf), otherTables.stream())
                                        .limit(MAX_LISTED)
                                        .collect(Collectors.joining(", "))));
            }
        }
    }

    /** About where the transaction ends, for the progress line. */
    private long endOfLastBlock(FileIndex index) {
        long offset = index.blockAt(found.start()).end();
        while (offset < index.end() && index.blockAt(offset).transactionStart() == found.start()) {
            offset = index.blockAt(offset).end();
        }
        return offset;
    }

    private void take(EventStream events, EventView event, FileIndex index) throws IOException {
        int type = event.type();
        if (EventType.isRows(type)) {
            rows(events, event);
            return;
        }
        switch (type) {
            case EventType.TABLE_MAP -> tableMap(events, event);
            case EventType.QUERY -> query(events, event, index);
            // The first byte of its body says that it commits at once.
            case EventType.XA_PREPARE -> xid = event.u8(EventView.HEADER_BYTES) == 0 ? xid : null;
            case EventType.BEGIN_LOAD_QUERY, EventType.EXECUTE_LOAD_QUERY -> throw inStatementFormat();
            case EventType.INCIDENT ->
                throw new UndoRefused(
                        "The source logged an incident in the transaction's place, so its changes are not in the binlog. "
                                + UndoRefused.RESTORE);
            case EventType.GTID,
                    EventType.ANONYMOUS_GTID,
                    EventType.TAGGED_GTID,
                    EventType.XID,
                    EventType.VIEW_CHANGE,
                    EventType.INTVAR,
                    EventType.RAND,
                    EventType.USER_VAR -> {}
            default -> {
                if (!event.ignorable()) {
                    throw new MalformedBinlogException("it has an event of the unknown type " + type);
                }
            }
        }
    }

    private void query(EventStream events, EventView event, FileIndex index) throws IOException {
        Checksum checksum = events.checksum();
        if (event.queryStartsWith("ROLLBACK", checksum)) {
            throw new UndoRefused(
                    "The transaction was rolled back, wholly or to a savepoint, after it had changed a table that"
                            + " cannot roll back. The binlog does not show which of its rows remained. "
                            + UndoRefused.RESTORE);
        }
        switch (Delimiter.of(event, checksum)) {
            case XA_START -> xid = Delimiter.xid(event, checksum);
            case XA_OUTCOME ->
                throw new UndoRefused("The transaction only ends the XA transaction " + Delimiter.xid(event, checksum)
                        + ". The rows are in the one that prepared it, which has a GTID of its own; find lists that");
            case NONE -> {
                LoggedText text = LoggedText.of(events, event, index.head().description());
                if (text == null || LoggedStatement.of(text) instanceof LoggedStatement.Unknown) {
                    throw inStatementFormat();
                }
                throw new UndoRefused(
                        "The transaction is DDL or another statement that logs no rows, so there are none to put back. "
                                + UndoRefused.RESTORE);
            }
            default -> {}
        }
    }

    private void tableMap(EventStream events, EventView event) throws IOException {
        TableMapEvent map = TableMapEvent.of(event);
        TableName name = new TableName(map.database(), map.table());
        if (!scope.tables().isEmpty() && scope.tables().stream().noneMatch(pattern -> pattern.matches(name, names))) {
            if (otherTables.size() < MAX_LISTED) {
                otherTables.add(name.toString());
            }
            return;
        }
        if (event.length() > MAX_MAP_BYTES) {
            throw new MalformedBinlogException("the description of " + name + " has over 16 MiB");
        }
        byte[] whole = Arrays.copyOf(EventBytes.of(events, event, 0).readAllBytes(), (int) event.length());
        int bodyBytes = event.bodyEnd(events.checksum()) - EventView.HEADER_BYTES;
        ByteBuffer body =
                ByteBuffer.wrap(whole, EventView.HEADER_BYTES, bodyBytes).slice();
        mapped.put(map.tableId(), new Mapped(TableLayout.of(events, EventView.of(whole)), body));
    }

    private void rows(EventStream events, EventView event) throws IOException {
        Mapped map = mapped.get(event.tableId());
        if (event.endsStatement()) {
            mapped.clear();
        }
        if (map == null) {
            return;
        }
        UndoneTable table = tableOf(map.layout());
        RowsReader rows = new RowsReader(events, event, map.layout());
        if (rows.hasPartialJson()) {
            throw new UndoRefused("The transaction has a partial JSON update of " + table.name()
                    + " (binlog_row_value_options=PARTIAL_JSON), which holds only what changed. " + orWithout());
        }
        if (!rows.hasFullImages()) {
            throw new UndoRefused("The row images of " + table.name()
                    + " are not full (binlog_row_image was not FULL), so some values are not in the binlog. "
                    + orWithout());
        }
        RowOperation operation = rows.operation();
        int flags = event.u16(EventView.HEADER_BYTES + 6);
        int shape = spool.numberOf(
                new RowSpool.Shape(map.body(), map.layout().columns().size(), operation, flags));
        Fingerprint image = new Fingerprint(table, spool.images());
        long count = 0;
        for (; rows.hasNext(); count++) {
            int firstBytes = spool(rows, image);
            spool.endRow(firstBytes, operation == RowOperation.UPDATE ? spool(rows, image) : 0, shape, count == 0);
        }
        table.count(operation, count);
    }

    private UndoneTable tableOf(TableLayout layout) throws UndoRefused {
        TableName name = new TableName(layout.table().database(), layout.table().table());
        UndoneTable table = tables.get(name);
        if (table == null) {
            List<Integer> key = scope.keys().entrySet().stream()
                    .filter(given ->
                            layout.primaryKey().isEmpty() && given.getKey().matches(name, names))
                    .map(Map.Entry::getValue)
                    .findFirst()
                    .orElse(layout.primaryKey());
            if (key.stream().anyMatch(column -> column >= layout.columns().size())) {
                throw new UndoRefused("--key names a column that " + name + " lacks: it has "
                        + layout.columns().size());
            }
            table = new UndoneTable(layout, key, tables.size());
            tables.put(name, table);
        }
        return table;
    }

    private int spool(RowsReader rows, Fingerprint image) throws IOException {
        rows.next(image);
        fingerprints.add(image.hash());
        return spool.endImage();
    }

    private static String orWithout() {
        return UndoRefused.RESTORE + ", or undo only other tables with --table";
    }

    private static UndoRefused inStatementFormat() {
        return new UndoRefused("The transaction was logged in statement format, so its rows are not in the binlog. "
                + UndoRefused.RESTORE);
    }
}
