package io.binlogrelay.protocol.binlog.row;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the row images of one rows event in order, holding none of them. A row of an update has two images, before and
 * after; any other has one. Not thread-safe.
 *
 * <pre>
 * event: table id 6 | flags 2 | from version 2, extra size 2 and extra | column count | present bits, twice in an update | images
 * image: a NULL bit for each column that is present | the values of the others
 * </pre>
 */
public final class RowsReader {
    private static final int PARTIAL_JSON = 1;

    /** Takes the values of one image. */
    public interface Values {
        /** The image's first bytes. The array is used again. */
        void nullBits(byte[] bits, int count) throws IOException;

        /** For each column that is present, in order. Returns where its bytes go, size and all; null to pass over them. */
        @Nullable
        OutputStream value(int column, boolean isNull) throws IOException;
    }

    private final BodyReader in;
    private final List<Column> columns;
    private final RowOperation operation;
    private final boolean partial;
    private final BitSet first;
    private final BitSet second;
    private final byte[] nullBits;
    private boolean atSecond;

    /** @param rows the stream's current event, which has the table's id */
    public RowsReader(EventStream events, EventView rows, TableLayout table) throws IOException {
        in = new BodyReader(events, rows, EventView.HEADER_BYTES + 8);
        operation = RowOperation.of(rows.type());
        partial = rows.type() == EventType.PARTIAL_UPDATE_ROWS;
        if (rows.type() >= EventType.WRITE_ROWS) {
            in.copy(Math.max(0, in.unsigned(2) - 2), null);
        }
        columns = table.columns();
        if (in.count(TableLayout.MAX_COLUMNS) != columns.size()) {
            throw new MalformedBinlogException("a rows event has other columns than its Table_map event");
        }
        nullBits = new byte[(columns.size() + 7) / 8];
        first = presentColumns();
        second = operation == RowOperation.UPDATE ? presentColumns() : first;
    }

    public RowOperation operation() {
        return operation;
    }

    /** Whether every image has every column, as with binlog_row_image=FULL. */
    public boolean hasFullImages() {
        return first.cardinality() == columns.size() && second.cardinality() == columns.size();
    }

    /** Whether the images after an update may hold only the changes to a JSON value. */
    public boolean hasPartialJson() {
        return partial;
    }

    public boolean hasNext() {
        return in.left() > 0 || atSecond;
    }

    /** Passes over all that is left, and returns how many rows that was. */
    public long countRows() throws IOException {
        long images = 0;
        for (; hasNext(); images++) {
            next(null);
        }
        return operation == RowOperation.UPDATE ? images / 2 : images;
    }

    /** Reads one image. */
    public void next(@Nullable Values values) throws IOException {
        long before = in.left();
        BitSet present = atSecond ? second : first;
        if (atSecond && partial && (in.count(Integer.MAX_VALUE) & PARTIAL_JSON) != 0) {
            in.copy((columns.stream().filter(Column::isJson).count() + 7) / 8, null);
        }
        int bitBytes = (present.cardinality() + 7) / 8;
        in.read(nullBits, bitBytes);
        if (values != null) {
            values.nullBits(nullBits, bitBytes);
        }
        for (int column = present.nextSetBit(0), bit = 0; column >= 0; column = present.nextSetBit(column + 1), bit++) {
            boolean isNull = (nullBits[bit >> 3] & (1 << (bit & 7))) != 0;
            OutputStream out = values == null ? null : values.value(column, isNull);
            if (!isNull) {
                value(columns.get(column), out);
            }
        }
        if (in.left() == before && first.isEmpty() && second.isEmpty()) {
            throw new MalformedBinlogException("a rows event has bytes, but no columns");
        }
        atSecond = operation == RowOperation.UPDATE && !atSecond;
    }

    private void value(Column column, @Nullable OutputStream out) throws IOException {
        long bytes = column.fixedBytes();
        for (int i = 0; i < column.prefixBytes(); i++) {
            int part = in.u8();
            bytes |= (long) part << (8 * i);
            if (out != null) {
                out.write(part);
            }
        }
        in.copy(bytes, out);
    }

    private BitSet presentColumns() throws IOException {
        in.read(nullBits, nullBits.length);
        // MySQL 5.7 also sets the unused bits of the last byte.
        return BitSet.valueOf(nullBits).get(0, columns.size());
    }
}
