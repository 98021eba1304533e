package io.binlogrelay.server.sql.syntax;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.packet.ServerError;

/** Ends one statement with an error for the client. Messages never quote string literals: they may be passwords. */
public final class SqlException extends RuntimeException {
    /** For the statement, and for the command that a cloning server sends to its donor. */
    public static final String NO_CLONE =
            "A relay has binlogs but no tables, so it cannot be cloned. Run CLONE INSTANCE FROM on the new"
                    + " replica with the source or another replica as the donor, and then point the new replica at the relay";

    private static final long serialVersionUID = 1L;
    private static final int MAX_NAME_CHARS = 64;

    private final int code;
    private final String sqlState;

    public SqlException(int code, String sqlState, String message) {
        super(message, null, false, false);
        this.code = code;
        this.sqlState = sqlState;
    }

    public SqlException(ServerError error) {
        this(error.code(), error.sqlState(), error.message());
    }

    public static SqlException general(int code, String message) {
        return new SqlException(code, "HY000", message);
    }

    public static SqlException syntax(String problem) {
        return new SqlException(1064, "42000", "You have an error in your SQL syntax; " + problem);
    }

    /** Valid in MySQL, or perhaps so, but not something that a relay does. */
    public static SqlException unsupported(String message) {
        return new SqlException(1235, "42000", message);
    }

    public static SqlException overLimit(String what, long limit) {
        return general(1105, "Statement is too large for binlog-relay; the limit on " + what + " is " + limit);
    }

    /** A name from the client, quoted and cut to a length that suits a message. */
    public static String quote(String name) {
        return "'" + (name.length() > MAX_NAME_CHARS ? name.substring(0, MAX_NAME_CHARS) + "..." : name) + "'";
    }

    public ServerError error() {
        return new ServerError(code, sqlState, requireNonNull(getMessage()));
    }
}
