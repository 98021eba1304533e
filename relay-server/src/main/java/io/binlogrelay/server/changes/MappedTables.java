package io.binlogrelay.server.changes;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import io.binlogrelay.protocol.binlog.row.TableLayout;
import io.binlogrelay.server.access.TableName;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The tables that Table_map events have given numbers. Not thread-safe. */
final class MappedTables {
    /** Of Table_map events. MySQL joins at most 61 tables, but triggers may add more. */
    private static final int MAX_BYTES_OF_STATEMENT = 2 << 20;

    /** So much is kept between statements, since the same Table_map event comes again and again. */
    private static final int MAX_BYTES_KEPT = 128 << 10;

    /** A table of the open statement. */
    static final class Mapped {
        final TableName name;

        /** Null if the relay cannot read its columns. */
        final @Nullable TableLayout layout;

        private final byte[] body;
        private long statement;
        private long uncountedBytes;

        private Mapped(TableName name, @Nullable TableLayout layout, byte[] body) {
            this.name = name;
            this.layout = layout;
            this.body = body;
        }

        /** The size of its Table_map event, for the first rows event that asks. */
        long takeMapBytes() {
            long bytes = uncountedBytes;
            uncountedBytes = 0;
            return bytes;
        }
    }

    private Map<Long, Mapped> byId = new HashMap<>();
    private long statement;
    private long keptBytes;

    /** @param map the stream's current event */
    void add(EventStream events, EventView map) throws IOException {
        int from = map.start() + EventView.HEADER_BYTES;
        int to = map.start() + Math.min(map.available(), map.bodyEnd(events.checksum()));
        Mapped table = byId.get(map.tableId());
        if (table == null
                || map.available() < map.length()
                || !Arrays.equals(table.body, 0, table.body.length, map.bytes(), from, Math.max(from, to))) {
            byId.remove(map.tableId());
            table = read(events, map, Arrays.copyOfRange(map.bytes(), from, Math.max(from, to)));
            byId.put(map.tableId(), table);
        }
        table.statement = statement;
        table.uncountedBytes = map.length();
    }

    /** Null unless the open statement has mapped that id. */
    @Nullable
    Mapped get(long tableId) {
        Mapped table = byId.get(tableId);
        return table != null && table.statement == statement ? table : null;
    }

    void endStatement() {
        statement++;
        if (keptBytes > MAX_BYTES_KEPT) {
            byId = new HashMap<>();
            keptBytes = 0;
        }
    }

    private Mapped read(EventStream events, EventView map, byte[] body) throws IOException {
        TableMapEvent named = TableMapEvent.of(map);
        if (named.database().isEmpty() || named.table().isEmpty()) {
            throw new MalformedBinlogException("a Table_map event names no table");
        }
        keptBytes += body.length;
        if (keptBytes > MAX_BYTES_OF_STATEMENT) {
            throw new MalformedBinlogException("a statement maps more tables than the relay keeps");
        }
        TableName name = new TableName(named.database(), named.table());
        try {
            return new Mapped(name, TableLayout.of(events, map), body);
        } catch (MalformedBinlogException e) {
            return new Mapped(name, null, body);
        }
    }
}
