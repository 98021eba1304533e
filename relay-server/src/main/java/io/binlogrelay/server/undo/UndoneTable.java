package io.binlogrelay.server.undo;

import io.binlogrelay.protocol.binlog.row.RowOperation;
import io.binlogrelay.protocol.binlog.row.TableLayout;
import io.binlogrelay.server.access.TableName;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** A table as the transaction saw it, and how many of its rows that changed. */
public final class UndoneTable {
    final TableLayout layout;

    /** Empty if neither the binlog nor the operator names a primary key. */
    final BitSet key = new BitSet();

    /** Keeps equal rows of two tables apart. */
    final int number;

    private final Map<RowOperation, Long> rows = new EnumMap<>(RowOperation.class);

    UndoneTable(TableLayout layout, List<Integer> keyColumns, int number) {
        this.layout = layout;
        this.number = number;
        keyColumns.forEach(key::set);
    }

    public TableName name() {
        return new TableName(layout.table().database(), layout.table().table());
    }

    /** What the transaction did, not what reverses it. */
    public long rows(RowOperation operation) {
        return rows.getOrDefault(operation, 0L);
    }

    /** If not, a later change is known to be to the same row only if it starts from or leads to the very same values. */
    public boolean hasKnownKey() {
        return !key.isEmpty();
    }

    /** Whether the undo changes or deletes rows, which MySQL finds by their key whatever their other values are. */
    boolean isOverwritten() {
        return rows(RowOperation.INSERT) + rows(RowOperation.UPDATE) > 0;
    }

    void count(RowOperation operation, long more) {
        rows.merge(operation, more, Long::sum);
    }
}
