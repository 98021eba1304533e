package io.binlogrelay.protocol.binlog.row;

import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import java.io.IOException;

/**
 * A column as a Table_map event describes it. A value has either a fixed size, or its size before it.
 *
 * @param type MySQL's code
 * @param metadata what the type needs besides, as it is in the event
 * @param prefixBytes of the size before a value; 0 if the size is fixed
 */
public record Column(int type, int metadata, int fixedBytes, int prefixBytes) {
    private static final int VARCHAR = 15;
    private static final int TIMESTAMP2 = 17;
    private static final int DATETIME2 = 18;
    private static final int TIME2 = 19;
    private static final int JSON = 245;
    private static final int DECIMAL = 246;
    private static final int ENUM = 247;
    private static final int SET = 248;

    boolean isJson() {
        return type == JSON;
    }

    /** @param in stands at this column's metadata */
    static Column read(int type, BodyReader in) throws IOException {
        return switch (type) {
            case 6 -> fixed(type, 0, 0); // NULL
            case 1, 13 -> fixed(type, 0, 1); // TINYINT, YEAR
            case 2 -> fixed(type, 0, 2); // SMALLINT
            case 9, 10, 11, 14 -> fixed(type, 0, 3); // MEDIUMINT, DATE, the old TIME
            case 3, 7 -> fixed(type, 0, 4); // INT, the old TIMESTAMP
            case 8, 12 -> fixed(type, 0, 8); // BIGINT, the old DATETIME
            case 4, 5 -> fixed(type, in.u8(), type == 4 ? 4 : 8); // FLOAT, DOUBLE
            case TIMESTAMP2, DATETIME2, TIME2 -> {
                int digits = in.u8();
                yield fixed(type, digits, (type == TIME2 ? 3 : type == TIMESTAMP2 ? 4 : 5) + (digits + 1) / 2);
            }
            case 16 -> { // BIT: odd bits, then whole bytes
                int size = (int) in.unsigned(2);
                yield fixed(type, size, (size >> 8) + ((size & 0xff) == 0 ? 0 : 1));
            }
            case DECIMAL -> {
                int digits = in.u8();
                int scale = in.u8();
                yield fixed(type, (scale << 8) | digits, decimalBytes(digits - scale) + decimalBytes(scale));
            }
            case VARCHAR, 253 -> {
                int maxBytes = (int) in.unsigned(2);
                yield prefixed(type, maxBytes, maxBytes > 255 ? 2 : 1);
            }
            case ENUM, SET, 254 -> string(type, in.u8(), in.u8());
            case 242, JSON, 249, 250, 251, 252, 255 -> { // VECTOR, the BLOBs and TEXTs, GEOMETRY
                int prefixBytes = in.u8();
                yield prefixed(type, prefixBytes, prefixBytes);
            }
            case 20 -> typedArray(in);
            default -> throw new MalformedBinlogException("a column has the unknown type " + type);
        };
    }

    /** CHAR, BINARY, ENUM and SET share a type. Two bits of the real one, inverted, are the top bits of a CHAR's size. */
    private static Column string(int type, int realType, int size) {
        int metadata = (size << 8) | realType;
        return realType == ENUM || realType == SET
                ? fixed(type, metadata, size)
                : prefixed(type, metadata, (realType & 0x30) == 0x30 ? 1 : 2);
    }

    /** The hidden column of a multi-valued index. Its metadata is the type of its elements, and theirs. */
    private static Column typedArray(BodyReader in) throws IOException {
        int elements = in.u8();
        in.unsigned(
                elements == VARCHAR
                        ? 3
                        : elements == DECIMAL ? 2 : elements >= TIMESTAMP2 && elements <= TIME2 ? 1 : 0);
        return prefixed(20, elements, 4);
    }

    /** Nine digits take four bytes, and the rest one byte for every two. */
    private static int decimalBytes(int digits) {
        if (digits < 0) {
            throw new MalformedBinlogException("a DECIMAL column has more decimals than digits");
        }
        return digits / 9 * 4 + (digits % 9 + 1) / 2;
    }

    private static Column fixed(int type, int metadata, int bytes) {
        return new Column(type, metadata, bytes, 0);
    }

    private static Column prefixed(int type, int metadata, int prefixBytes) {
        if (prefixBytes < 1 || prefixBytes > 4) {
            throw new MalformedBinlogException("a column's values have sizes of " + prefixBytes + " bytes");
        }
        return new Column(type, metadata, 0, prefixBytes);
    }
}
