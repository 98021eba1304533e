package io.binlogrelay.protocol.packet;

/** MySQL's codes for the types of columns and parameters. */
public final class FieldType {
    static final int UNSIGNED_FLAG = 0x20;

    private static final int DECIMAL = 0;
    private static final int TINY = 1;
    private static final int SHORT = 2;
    private static final int LONG = 3;
    private static final int FLOAT = 4;
    private static final int DOUBLE = 5;
    private static final int NULL = 6;
    private static final int LONGLONG = 8;
    private static final int INT24 = 9;
    private static final int YEAR = 13;
    private static final int NEW_DECIMAL = 246;
    private static final int VAR_STRING = 253;

    private FieldType() {}

    /** Steps over one value in the binary protocol. */
    public static void skipValue(FieldReader in, int type) {
        in.skip(
                switch (type) {
                    case NULL -> 0;
                    case TINY -> 1;
                    case SHORT, YEAR -> 2;
                    case LONG, INT24, FLOAT -> 4;
                    case LONGLONG, DOUBLE -> 8;
                    default -> in.lenenc(); // Dates and times too: their length byte is below 251.
                });
    }

    static int of(Reply.ColumnType type) {
        return switch (type) {
            case TEXT -> VAR_STRING;
            case INTEGER, UNSIGNED_INTEGER -> LONGLONG;
            case DECIMAL -> NEW_DECIMAL;
        };
    }

    static Reply.ColumnType columnType(int type, int flags) {
        return switch (type) {
            case TINY, SHORT, LONG, LONGLONG, INT24, YEAR ->
                (flags & UNSIGNED_FLAG) == 0 ? Reply.ColumnType.INTEGER : Reply.ColumnType.UNSIGNED_INTEGER;
            case DECIMAL, NEW_DECIMAL, FLOAT, DOUBLE -> Reply.ColumnType.DECIMAL;
            default -> Reply.ColumnType.TEXT;
        };
    }
}
