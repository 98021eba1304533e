package io.binlogrelay.protocol.binlog.row;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * All of a Table_map event that it takes to find the values in a row.
 *
 * <pre>{@link TableMapEvent} | column count | a type for each | metadata size, metadata | NULL bits | optional fields</pre>
 *
 * @param primaryKey the numbers of its columns. Empty if there is none, and also without binlog_row_metadata=FULL
 */
public record TableLayout(TableMapEvent table, List<Column> columns, List<Integer> primaryKey) {
    /** MySQL's limit is 4,096. */
    static final int MAX_COLUMNS = 8192;

    private static final int SIMPLE_PRIMARY_KEY = 8;
    private static final int PRIMARY_KEY_WITH_PREFIX = 9;

    /** @param map the stream's current event */
    public static TableLayout of(EventStream events, EventView map) throws IOException {
        BodyReader in = new BodyReader(events, map, EventView.HEADER_BYTES + 8);
        in.copy(in.u8() + 1L, null);
        in.copy(in.u8() + 1L, null);
        byte[] types = new byte[in.count(MAX_COLUMNS)];
        in.read(types, types.length);
        int metadataBytes = in.count(in.left());
        long afterMetadata = in.left() - metadataBytes;
        List<Column> columns = new ArrayList<>(types.length);
        for (byte type : types) {
            columns.add(Column.read(Byte.toUnsignedInt(type), in));
        }
        if (in.left() != afterMetadata) {
            throw new MalformedBinlogException("a table's metadata does not fit its columns");
        }
        in.copy((types.length + 7) / 8, null);
        return new TableLayout(TableMapEvent.of(map), columns, primaryKey(in, types.length));
    }

    /** Each optional field is its type, its size and its value. */
    private static List<Integer> primaryKey(BodyReader in, int columns) throws IOException {
        List<Integer> key = new ArrayList<>();
        while (in.left() > 0 && key.isEmpty()) {
            int type = in.u8();
            int bytes = in.count(in.left());
            if (type != SIMPLE_PRIMARY_KEY && type != PRIMARY_KEY_WITH_PREFIX) {
                in.copy(bytes, null);
                continue;
            }
            for (long after = in.left() - bytes; in.left() > after && key.size() < columns; ) {
                key.add(in.count(columns - 1L));
                if (type == PRIMARY_KEY_WITH_PREFIX) {
                    in.count(Integer.MAX_VALUE);
                }
            }
        }
        return key;
    }
}
