package io.binlogrelay.protocol.packet;

import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A server's answer to one statement, small enough to hold in memory. */
public sealed interface Reply {
    Ok OK = new Ok("", 0);

    /** Empty if there is none, as after an error. */
    static List<@Nullable String> firstRow(Reply reply) {
        return reply instanceof Rows answer && !answer.rows().isEmpty()
                ? answer.rows().get(0)
                : List.of();
    }

    /** @param info shown by the mysql client under "Query OK" */
    record Ok(String info, int warnings) implements Reply {}

    record Failed(ServerError error) implements Reply {}

    /** A text result set; a null cell is SQL NULL. */
    record Rows(List<Column> columns, List<List<@Nullable String>> rows, int warnings) implements Reply {
        public Rows(List<Column> columns, List<List<@Nullable String>> rows) {
            this(columns, rows, 0);
        }

        /** The second column by the first in lower case, as for SHOW VARIABLES. NULL becomes empty. */
        public Map<String, String> byName() {
            Map<String, String> values = new HashMap<>();
            for (List<@Nullable String> row : rows) {
                if (row.size() >= 2) {
                    values.put(
                            Objects.toString(row.get(0), "").toLowerCase(Locale.ROOT),
                            Objects.toString(row.get(1), ""));
                }
            }
            return values;
        }
    }

    record Column(String name, ColumnType type) {}

    enum ColumnType {
        TEXT,
        INTEGER,
        UNSIGNED_INTEGER,
        DECIMAL
    }
}
