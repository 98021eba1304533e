package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.LazyRows;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.Reply.Column;
import io.binlogrelay.protocol.packet.Reply.ColumnType;
import io.binlogrelay.server.sql.syntax.Statement.Limit;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds a result set. */
final class Table {
    private final List<Column> columns = new ArrayList<>();
    private final List<List<@Nullable String>> rows = new ArrayList<>();

    Table text(String... names) {
        return add(ColumnType.TEXT, names);
    }

    Table number(String... names) {
        return add(ColumnType.UNSIGNED_INTEGER, names);
    }

    Table add(ColumnType type, String... names) {
        for (String name : names) {
            columns.add(new Column(name, type));
        }
        return this;
    }

    Table row(@Nullable Object... cells) {
        if (cells.length != columns.size()) {
            throw new IllegalArgumentException(cells.length + " cells for " + columns.size() + " columns");
        }
        List<@Nullable String> row = new ArrayList<>(cells.length);
        for (Object cell : cells) {
            row.add(cell == null ? null : cell.toString());
        }
        rows.add(row);
        return this;
    }

    int rowCount() {
        return rows.size();
    }

    Reply reply() {
        return new Reply.Rows(columns, rows);
    }

    /** With a row for each item, in place of any that were added. The items must not change. */
    <T> Reply reply(List<T> items, Function<T, List<@Nullable String>> row) {
        return new Reply.Rows(columns, new LazyRows(items.size(), index -> row.apply(items.get(index))));
    }

    Reply reply(int warnings) {
        return new Reply.Rows(columns, rows, warnings);
    }

    Reply reply(Limit limit) {
        int from = (int) Math.min(limit.offset(), rows.size());
        return new Reply.Rows(columns, rows.subList(from, from + (int) Math.min(limit.count(), rows.size() - from)));
    }

    /** A column name as the statement's old wording has it. */
    static String oldName(String name) {
        return name.replace("Get_Source", "Get_master")
                .replace("Source", "Master")
                .replace("Replica_", "Slave_");
    }
}
