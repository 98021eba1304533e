package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.packet.ServerError;
import java.util.List;

/**
 * What an error that ends a dump means. MySQL gives nearly all of them the code 1236, so only the server's own words tell
 * them apart. They are read here and nowhere else.
 */
public enum DumpError {
    /**
     * Asking again may work: the error is not 1236, the source took the relay's own new connection for a second replica,
     * or it lacks something that says nothing of its binlog's content, such as a file descriptor.
     */
    TEMPORARY,
    /** The source has no file of that name. */
    UNKNOWN_FILE,
    /** The source will not send transactions that it logged under the opposite gtid_mode. */
    OTHER_GTID_MODE,
    /** The source cannot serve what was asked, for any other reason. */
    REFUSED;

    /** MySQL 5.7 sends the last one now and then of a sound file that it has just begun. */
    private static final List<String> READ_FAILED = List.of(
            "Could not open log file",
            "I/O error reading log event",
            "memory allocation failed",
            "unknown error reading log event");

    private static final List<String> BAD_EVENT = List.of(
            "bogus data in log event",
            "binlog truncated in the middle of event",
            "log event entry exceeded max_allowed_packet",
            "event read from binlog did not pass crc check");
    /** The binlog was turned off by a failed write, or server_id is 0. */
    private static final List<String> NOT_SERVING = List.of("Binary log is not open", "Misconfigured ");

    public static DumpError of(ServerError error) {
        String text = error.message();
        if (error.code() != ServerError.FATAL_BINLOG_ERROR
                || text.contains("with the same server_uuid")
                || startsWithAny(error, READ_FAILED)
                || startsWithAny(error, NOT_SERVING)) {
            return TEMPORARY;
        }
        if (text.startsWith("Could not find first log file name")) {
            return UNKNOWN_FILE;
        }
        boolean otherMode = text.startsWith("Cannot replicate anonymous transaction")
                || text.startsWith("Cannot replicate GTID-transaction");
        return otherMode ? OTHER_GTID_MODE : REFUSED;
    }

    /** Whether the source cannot read one of its own files, for now or for good. */
    public static boolean isUnreadable(ServerError error) {
        return startsWithAny(error, READ_FAILED) || startsWithAny(error, BAD_EVENT);
    }

    private static boolean startsWithAny(ServerError error, List<String> beginnings) {
        return beginnings.stream().anyMatch(error.message()::startsWith);
    }
}
