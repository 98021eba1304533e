package io.binlogrelay.server.changes;

import io.binlogrelay.protocol.binlog.row.RowOperation;
import java.util.Locale;
import java.util.stream.Stream;

/** What a transaction did to a table. */
public enum Operation {
    INSERT,
    UPDATE,
    DELETE,
    DDL,
    /** Statement-format DML, a statement or event that the relay cannot read, or an Incident. It may reach any table. */
    UNKNOWN;

    /** @throws IllegalArgumentException with advice for the operator */
    public static Operation parse(String text) {
        return Stream.of(values())
                .filter(each -> each.label().equalsIgnoreCase(text))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("must be insert, update, delete, ddl or unknown"));
    }

    static Operation of(RowOperation rows) {
        return switch (rows) {
            case INSERT -> INSERT;
            case UPDATE -> UPDATE;
            case DELETE -> DELETE;
        };
    }

    public boolean hasRows() {
        return this != DDL && this != UNKNOWN;
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
