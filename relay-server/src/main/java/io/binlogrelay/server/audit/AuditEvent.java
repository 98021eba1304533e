package io.binlogrelay.server.audit;

import java.util.Locale;

/** The kinds of line in the audit trail. */
public enum AuditEvent {
    LOGIN,
    LOGIN_REFUSED,
    HTTP_LOGIN_REFUSED,
    STATEMENT_REFUSED,
    ADMIN_STATEMENT,
    /** SHOW BINLOG EVENTS. */
    EVENTS_READ,
    DUMP_REFUSED,
    DUMP_START,
    DUMP_END,
    LINES_LOST;

    /** Whether someone without a password can cause it. */
    boolean isOpenToAnyone() {
        return this == LOGIN_REFUSED || this == HTTP_LOGIN_REFUSED;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
