package io.binlogrelay.protocol.packet;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the definitions of a result's columns say of its cells. They are sent first, so every row is seen twice. */
public final class ColumnWidths {
    private final List<Reply.Column> columns;
    private final int[] chars;
    private final int[] decimals;

    public ColumnWidths(List<Reply.Column> columns) {
        this.columns = columns;
        this.chars = new int[columns.size()];
        this.decimals = new int[columns.size()];
    }

    public void measure(List<@Nullable String> row) {
        for (int i = 0; i < chars.length; i++) {
            String cell = row.get(i);
            if (cell != null) {
                chars[i] = Math.max(chars[i], cell.length());
                if (columns.get(i).type() == Reply.ColumnType.DECIMAL && cell.contains(".")) {
                    decimals[i] = Math.max(decimals[i], cell.length() - cell.indexOf('.') - 1);
                }
            }
        }
    }

    List<Reply.Column> columns() {
        return columns;
    }

    int chars(int column) {
        return Math.max(1, chars[column]);
    }

    int decimals(int column) {
        return decimals[column];
    }
}
