package io.binlogrelay.server.changes;

import io.binlogrelay.protocol.binlog.row.RowOperation;
import java.util.Locale;
import java.util.stream.Stream;

/** What a transaction did to a table. */
public enum Operation {
    INSERT(1),
    UPDATE(2),
    DELETE(4),
    DDL(8),
    /** Statement-format DML, a statement or event that the relay cannot read, or an Incident. It may reach any table. */
    UNKNOWN(16);

    private final int bit;

    Operation(int bit) {
        this.bit = bit;
    }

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

    /** Stands for it in a set of operations, also on disk. */
    public int bit() {
        return bit;
    }

    public boolean hasRows() {
        return this != DDL && this != UNKNOWN;
    }

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
