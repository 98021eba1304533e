package io.binlogrelay.server.audit;

import java.util.Locale;

/** The kinds of line in the audit trail. */
public enum AuditEvent {
    LOGIN,
    LOGIN_REFUSED,
    HTTP_LOGIN_REFUSED,
    STATEMENT_REFUSED,
    COMMAND_REFUSED,
    ADMIN_STATEMENT,
    /** SHOW BINLOG EVENTS. */
    EVENTS_READ,
    DUMP_REFUSED,
    DUMP_START,
    DUMP_END,
    /** The count of what a {@link LineQuota} held back. */
    LINES_OMITTED,
    LINES_LOST;

    /** How full the queue may get with it, so that lines that are cheap to cause leave room for those that matter. */
    int eighthsOfQueue() {
        return switch (this) {
            case LOGIN_REFUSED, HTTP_LOGIN_REFUSED, STATEMENT_REFUSED, COMMAND_REFUSED -> 4;
            case LOGIN, EVENTS_READ -> 7;
            case ADMIN_STATEMENT, DUMP_REFUSED, DUMP_START, DUMP_END, LINES_OMITTED, LINES_LOST -> 8;
        };
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
