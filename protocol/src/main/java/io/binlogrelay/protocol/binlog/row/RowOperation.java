package io.binlogrelay.protocol.binlog.row;

import io.binlogrelay.protocol.binlog.EventType;

/** What a rows event does to each of its rows. */
public enum RowOperation {
    INSERT,
    UPDATE,
    DELETE;

    /** @param type one for which {@link EventType#isRows} holds */
    public static RowOperation of(int type) {
        return switch (type) {
            case EventType.WRITE_ROWS, EventType.WRITE_ROWS_V1 -> INSERT;
            case EventType.DELETE_ROWS, EventType.DELETE_ROWS_V1 -> DELETE;
            default -> UPDATE;
        };
    }
}
