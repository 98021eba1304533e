package io.binlogrelay.server.statement;

/** Why a statement's tables cannot be told. */
enum Doubt {
    DML("statement-format DML"),
    CREATE_SELECT("CREATE TABLE ... SELECT in statement format"),
    KIND("a kind of statement that the relay does not know"),
    SYNTAX("syntax that the relay does not know"),
    NO_DATABASE("a name that lacks its database"),
    CHARSET("a name or character set that the relay cannot decode"),
    TOO_LARGE("a statement with too many names or nested parentheses");

    private final String reason;

    Doubt(String reason) {
        this.reason = reason;
    }

    Raised raise() {
        return new Raised(reason);
    }

    LoggedStatement verdict() {
        return new LoggedStatement.Unknown(reason);
    }

    /** Ends a reading. It is an answer and no fault, so it has no stack trace. */
    static final class Raised extends RuntimeException {
        private static final long serialVersionUID = 1;

        private final String reason;

        private Raised(String reason) {
            super(reason, null, false, false);
            this.reason = reason;
        }

        LoggedStatement verdict() {
            return new LoggedStatement.Unknown(reason);
        }
    }
}
