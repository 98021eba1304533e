package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.packet.ServerError;

/**
 * What an error that ends a dump means. MySQL gives nearly all of them the code 1236, so only the server's own words tell
 * them apart. They are read here and nowhere else.
 */
public enum DumpError {
    /** Not 1236, or the source took the relay's own new connection for a second replica. Asking again may work. */
    TEMPORARY,
    /** The source has no file of that name. */
    UNKNOWN_FILE,
    /** The source will not send transactions that it logged under the opposite gtid_mode. */
    OTHER_GTID_MODE,
    /** The source cannot serve what was asked, for any other reason. */
    REFUSED;

    public static DumpError of(ServerError error) {
        String text = error.message();
        if (error.code() != ServerError.FATAL_BINLOG_ERROR || text.contains("with the same server_uuid")) {
            return TEMPORARY;
        }
        if (text.startsWith("Could not find first log file name")) {
            return UNKNOWN_FILE;
        }
        boolean otherMode = text.startsWith("Cannot replicate anonymous transaction")
                || text.startsWith("Cannot replicate GTID-transaction");
        return otherMode ? OTHER_GTID_MODE : REFUSED;
    }
}
