package io.binlogrelay.it.wire;

import java.util.Arrays;

/** The event types that tests tell apart. */
public enum EventType {
    QUERY(2),
    STOP(3),
    ROTATE(4),
    INTVAR(5),
    RAND(13),
    USER_VAR(14),
    FORMAT_DESCRIPTION(15),
    XID(16),
    TABLE_MAP(19),
    INCIDENT(26),
    HEARTBEAT(27),
    ROWS_QUERY(29),
    WRITE_ROWS(30),
    UPDATE_ROWS(31),
    DELETE_ROWS(32),
    GTID(33),
    ANONYMOUS_GTID(34),
    PREVIOUS_GTIDS(35),
    XA_PREPARE(38),
    PARTIAL_UPDATE_ROWS(39),
    TRANSACTION_PAYLOAD(40),
    HEARTBEAT_V2(41),
    TAGGED_GTID(42),
    OTHER(-1);

    private static final EventType[] BY_CODE = new EventType[256];

    static {
        Arrays.fill(BY_CODE, OTHER);
        for (EventType type : values()) {
            BY_CODE[type.code & 0xff] = type;
        }
    }

    private final int code;

    EventType(int code) {
        this.code = code;
    }

    static EventType of(byte code) {
        return BY_CODE[code & 0xff];
    }

    public boolean startsTransaction() {
        return this == GTID || this == ANONYMOUS_GTID || this == TAGGED_GTID;
    }

    public boolean isRows() {
        return this == WRITE_ROWS || this == UPDATE_ROWS || this == DELETE_ROWS || this == PARTIAL_UPDATE_ROWS;
    }

    public boolean isHeartbeat() {
        return this == HEARTBEAT || this == HEARTBEAT_V2;
    }

    /** Whether the event describes the file or the connection, and so belongs to no transaction. */
    public boolean isControl() {
        return isHeartbeat() || this == STOP || this == ROTATE || this == FORMAT_DESCRIPTION || this == PREVIOUS_GTIDS;
    }
}
