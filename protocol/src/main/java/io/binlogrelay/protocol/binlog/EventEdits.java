package io.binlogrelay.protocol.binlog;

import static io.binlogrelay.protocol.binlog.EventView.HEADER_BYTES;

import java.util.Arrays;

/**
 * Changes to an event that keep its size. Each is made in place, in a copy of the event's first bytes; the caller then
 * gives the event a new checksum.
 */
public final class EventEdits {
    private EventEdits() {}

    /** Makes a rows event the last of its statement. */
    public static void endStatement(byte[] rows) {
        rows[HEADER_BYTES + 6] |= 1;
    }

    /**
     * Sets the transaction_length of a GTID event. One that has none, as in MySQL 5.7, or whose own was too small to leave
     * room for this one, stays as it is.
     */
    public static void setTransactionLength(byte[] gtid, long lengthBytes) {
        try {
            TransactionHead.setLength(gtid, lengthBytes);
        } catch (MalformedBinlogException e) {
            // The event ends before that field.
        }
    }

    /** Overwrites a database's name with underscores. */
    public static void hide(byte[] query, QueryEvent.Name database) {
        Arrays.fill(query, database.from(), database.to(), (byte) '_');
    }

    /** Keeps mysqlbinlog from selecting the statement's default database. */
    public static void suppressUse(byte[] query) {
        query[EventView.FLAGS_AT] |= QueryEvent.SUPPRESS_USE;
    }
}
