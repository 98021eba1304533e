package io.binlogrelay.protocol.packet;

/** Capability flags. Clients claim flags that were never offered, so act on {@code client & server}. */
public final class Capabilities {
    public static final int LONG_PASSWORD = 1;
    public static final int FOUND_ROWS = 1 << 1;
    public static final int LONG_FLAG = 1 << 2;
    public static final int CONNECT_WITH_DB = 1 << 3;
    public static final int ZLIB = 1 << 5;
    public static final int IGNORE_SPACE = 1 << 8;
    public static final int PROTOCOL_41 = 1 << 9;
    public static final int INTERACTIVE = 1 << 10;
    public static final int SSL = 1 << 11;
    public static final int TRANSACTIONS = 1 << 13;
    public static final int SECURE_CONNECTION = 1 << 15;
    public static final int MULTI_STATEMENTS = 1 << 16;
    public static final int MULTI_RESULTS = 1 << 17;
    public static final int PS_MULTI_RESULTS = 1 << 18;
    public static final int PLUGIN_AUTH = 1 << 19;
    public static final int CONNECT_ATTRIBUTES = 1 << 20;
    public static final int LENENC_AUTH_DATA = 1 << 21;
    public static final int DEPRECATE_EOF = 1 << 24;
    public static final int ZSTD = 1 << 26;
    public static final int QUERY_ATTRIBUTES = 1 << 27;

    /** What the relay uses on every connection, as a client and as a server. */
    public static final int BASE = LONG_PASSWORD
            | LONG_FLAG
            | PROTOCOL_41
            | TRANSACTIONS
            | SECURE_CONNECTION
            | PLUGIN_AUTH
            | CONNECT_ATTRIBUTES
            | LENENC_AUTH_DATA;

    private Capabilities() {}

    public static boolean has(int capabilities, int flag) {
        return (capabilities & flag) != 0;
    }
}
