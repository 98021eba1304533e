package io.binlogrelay.protocol.packet;

/** The status flags of OK and EOF packets. */
public final class ServerStatus {
    public static final int IN_TRANSACTION = 0x01;
    public static final int AUTOCOMMIT = 0x02;
    public static final int MORE_RESULTS = 0x08;
    public static final int CURSOR_EXISTS = 0x40;
    public static final int NO_BACKSLASH_ESCAPES = 0x200;
    public static final int IN_READ_ONLY_TRANSACTION = 0x2000;

    private ServerStatus() {}
}
