package io.binlogrelay.protocol.binlog;

/**
 * Follows the events of one file and says where transactions begin and end. One GTID event opens one transaction,
 * however many statements it holds:
 *
 * <pre>
 * transaction = GTID (context* (Query | Transaction_payload | Incident) | opener anything* closer)
 * opener      = BEGIN | XA START
 * closer      = Xid | XA_prepare | COMMIT | XA ROLLBACK | ROLLBACK, but not ROLLBACK TO
 * </pre>
 *
 * Not thread-safe.
 */
public final class TransactionTracker {
    public enum Role {
        OUTSIDE,
        BEGINS,
        INSIDE,
        ENDS
    }

    private enum State {
        BETWEEN,
        AFTER_GTID,
        IN_BODY,
        IN_XA_BODY
    }

    /** Up to the end of its table id and flags. */
    private static final int MIN_ROWS_BYTES = EventView.HEADER_BYTES + 8;

    private State state = State.BETWEEN;

    public boolean inTransaction() {
        return state != State.BETWEEN;
    }

    /**
     * Whether a transaction is open that a crashed server may leave at the end of its file. Every version's recovery cuts
     * off an open BEGIN, but MySQL 5.7's keeps the first events of any other transaction.
     */
    public boolean mayOutlastCrash() {
        return state == State.AFTER_GTID || state == State.IN_XA_BODY;
    }

    /** @throws MalformedBinlogException if the event cannot stand here */
    public Role accept(EventView event, Checksum checksum) {
        int type = event.type();
        if (state == State.BETWEEN) {
            return between(event);
        }
        if (EventType.beginsTransaction(type)) {
            throw new MalformedBinlogException("a GTID event stands inside an open transaction");
        }
        if (EventType.framesFile(type)) {
            throw new MalformedBinlogException("an event of type " + type + " stands inside an open transaction");
        }
        if (type == EventType.INCIDENT
                || (state == State.AFTER_GTID ? endsWithoutBody(event, checksum) : closesBody(event, checksum))) {
            state = State.BETWEEN;
            return Role.ENDS;
        }
        return Role.INSIDE;
    }

    private Role between(EventView event) {
        int type = event.type();
        if (EventType.beginsTransaction(type)) {
            state = State.AFTER_GTID;
            return Role.BEGINS;
        }
        if (EventType.framesFile(type)
                || type == EventType.INCIDENT
                || (isPadding(event) && type != EventType.ROWS_QUERY)) {
            return Role.OUTSIDE;
        }
        throw new MalformedBinlogException("an event of type " + type + " has no GTID event before it");
    }

    private boolean endsWithoutBody(EventView event, Checksum checksum) {
        int type = event.type();
        if (type == EventType.QUERY && event.queryIs("BEGIN", checksum)) {
            state = State.IN_BODY;
            return false;
        }
        if (type == EventType.QUERY && event.queryStartsWith("XA START", checksum)) {
            state = State.IN_XA_BODY;
            return false;
        }
        if (type == EventType.QUERY || type == EventType.TRANSACTION_PAYLOAD) {
            return true;
        }
        if (type == EventType.INTVAR || type == EventType.RAND || type == EventType.USER_VAR || isPadding(event)) {
            return false;
        }
        throw new MalformedBinlogException("an event of type " + type + " has no BEGIN before it");
    }

    /** The ignorable flag excuses an unknown type, but not one that is known to change data. */
    private static boolean isPadding(EventView event) {
        int type = event.type();
        return event.ignorable()
                && type != EventType.QUERY
                && type != EventType.TRANSACTION_PAYLOAD
                && type != EventType.TABLE_MAP
                && type != EventType.XID
                && !EventType.isRows(type);
    }

    private static boolean opensBody(EventView query, Checksum checksum) {
        return query.queryIs("BEGIN", checksum) || query.queryStartsWith("XA START", checksum);
    }

    private static boolean closesBody(EventView event, Checksum checksum) {
        if (EventType.isRows(event.type()) && event.length() < MIN_ROWS_BYTES) {
            throw new MalformedBinlogException("a rows event is too short for its type");
        }
        if (event.type() != EventType.QUERY) {
            return event.type() == EventType.XID || event.type() == EventType.XA_PREPARE;
        }
        if (event.queryIs("COMMIT", checksum)) {
            return true;
        }
        if (opensBody(event, checksum)) {
            throw new MalformedBinlogException("a second BEGIN stands inside an open transaction");
        }
        return event.queryStartsWith("XA ROLLBACK", checksum)
                || (event.queryStartsWith("ROLLBACK", checksum) && !event.queryStartsWith("ROLLBACK TO ", checksum));
    }
}
