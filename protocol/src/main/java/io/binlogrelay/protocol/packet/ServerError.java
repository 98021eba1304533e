package io.binlogrelay.protocol.packet;

/** The content of an ERR packet. */
public record ServerError(int code, String sqlState, String message) {
    /** The error that stops a replica for good. Never for a condition that may pass. */
    public static final int FATAL_BINLOG_ERROR = 1236;

    /** An error with MySQL's catch-all SQL state. */
    public static ServerError general(int code, String message) {
        return new ServerError(code, "HY000", message);
    }

    @Override
    public String toString() {
        return "error " + code + " (" + sqlState + "): " + message;
    }
}
