package io.binlogrelay.server.check;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import io.binlogrelay.protocol.binlog.UnpackedEvents;
import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.statement.LoggedStatement;
import io.binlogrelay.server.statement.LoggedText;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Looks in a store's local files, newest file first, for a table that each pattern matches. Waits for the disk. */
final class TableSearch {

    private static final int MAX_REMEMBERED = 65_536;

    /**
     * @param inOtherCase for an unmatched pattern, a table that it misses only by upper and lower case
     * @param searchedBytes of the stored files
     * @param cutShort the limit ended the search
     * @param unreadableFiles those that are damaged, or were purged meanwhile
     */
    record Result(
            Set<TablePattern> unmatched,
            Map<TablePattern, TableName> inOtherCase,
            boolean sawTable,
            long searchedBytes,
            boolean cutShort,
            int unreadableFiles) {}

    private final Set<TablePattern> unmatched;
    private final Map<TablePattern, TableName> inOtherCase = new HashMap<>();

    /** The tables of the current file that the patterns have been tried on. */
    private final Set<TableName> tried = new HashSet<>();

    private long bytesLeft;
    private long searchedBytes;
    private boolean sawTable;
    private boolean cutShort;

    private TableSearch(Set<TablePattern> patterns, long maxBytes) {
        unmatched = new HashSet<>(patterns);
        bytesLeft = maxBytes;
    }

    /** @param maxBytes of events, counting those of a compressed transaction unpacked */
    static Result run(BinlogStore store, Set<TablePattern> patterns, long maxBytes) {
        TableSearch search = new TableSearch(patterns, maxBytes);
        List<Segment> files = store.view().localSegments();
        int unreadable = 0;
        for (int i = files.size() - 1; i >= 0 && search.goesOn(); i--) {
            try {
                search.file(store, files.get(i));
            } catch (IOException | MalformedBinlogException e) {
                unreadable++;
            }
        }
        return new Result(
                search.unmatched,
                search.inOtherCase,
                search.sawTable,
                search.searchedBytes,
                search.cutShort,
                unreadable);
    }

    private boolean goesOn() {
        return !unmatched.isEmpty() && !cutShort;
    }

    private void file(BinlogStore store, Segment file) throws IOException {
        FileIndex index = store.reader().index(file);
        EventCursor events = store.reader().events(file, index, index.head().end());
        tried.clear();
        try (UnpackedEvents unpacked = new UnpackedEvents(events)) {
            walk(
                    unpacked,
                    NameCase.of(file.generation().variables()),
                    index.head().description());
        } finally {
            searchedBytes += events.start();
        }
    }

    private void walk(EventStream events, NameCase names, FormatDescription description) throws IOException {
        for (EventView event = events.next(); event != null; event = events.next()) {
            cutShort = bytesLeft <= 0;
            if (cutShort) {
                return;
            }
            bytesLeft -= event.length();
            if (event.type() == EventType.TABLE_MAP) {
                TableMapEvent map = TableMapEvent.of(event);
                tryOn(new TableName(map.database(), map.table()), names);
            } else if (event.type() == EventType.QUERY) {
                namedBy(events, event, description).forEach(table -> tryOn(table, names));
            }
            if (!goesOn()) {
                return;
            }
        }
    }

    private static Set<TableName> namedBy(EventStream events, EventView event, FormatDescription description)
            throws IOException {
        LoggedText text = event.queryIs("BEGIN", events.checksum()) ? null : LoggedText.of(events, event, description);
        return text != null && LoggedStatement.of(text) instanceof LoggedStatement.OnTables named
                ? named.tables()
                : Set.of();
    }

    private void tryOn(TableName table, NameCase names) {
        sawTable = true;
        if (tried.size() == MAX_REMEMBERED) {
            tried.clear();
        }
        if (tried.add(table)) {
            unmatched.removeIf(pattern -> pattern.matches(table, names));
            unmatched.stream()
                    .filter(pattern -> pattern.matches(table, NameCase.INSENSITIVE))
                    .forEach(pattern -> inOtherCase.putIfAbsent(pattern, table));
        }
    }
}
