package io.binlogrelay.server.status;

/** The things that the relay counts, from its start. */
public enum Counter {
    INGESTED_BYTES("Binlog bytes received from the source"),
    SENT_BYTES("Binlog bytes sent to clients"),
    TRY_SYNCS("Dumps requested from the source"),
    JOINED_TRIGGERS("Reasons to reconnect that joined an attempt already under way"),
    STALE_WORK("Queued writes dropped because their upstream session was fenced"),
    SEMI_SYNC_ACKS("Acknowledgements sent to the source"),
    FSYNCS("Times the active file was forced to disk"),
    FSYNC_NANOS("Time spent forcing the active file to disk"),
    REPAIRS("Damaged files fetched again"),
    CACHE_HITS("Chunks found in memory: the newest, and those read for another client"),
    CACHE_MISSES("Chunks read from disk"),
    COMPRESSED_BYTES("Binlog bytes compressed for clients; a frame that several get counts once"),
    FILTERED_BYTES("Binlog bytes put through a table filter; a block that several clients get counts once"),
    CONNECTIONS("Client connections accepted"),
    REJECTED_CONNECTIONS("Client connections turned away with error 1040"),
    FAILED_LOGINS("Logins refused"),
    QUERIES("Statements received from clients"),
    PASS_THROUGH_CONNECTIONS("Connections to the source attempted for pass-through"),
    PASS_THROUGH_REFUSALS("Statements refused because no pass-through connection came free"),
    DUMPS("Dump sessions started"),
    FENCED_DUMPS("Dumps ended because the same peer connected again"),
    DUPLICATE_DUMPS("Repeated dump requests on one connection, ignored"),
    REALIGNED_DUMPS("Dumps that asked for a position inside a transaction and were served"),
    PARKED_DUMPS("Dumps that had to wait for the relay to catch up"),
    REFUSED_DUMPS("Dumps ended with error 1236"),
    LOST_AUDIT_LINES("Lines of the audit trail dropped because its output had stalled or failed"),
    ARCHIVE_GETS("Requests for an archived object's bytes"),
    ARCHIVE_PUTS("Requests that write to the archive, each step of a multipart upload included"),
    ARCHIVE_LISTS("Requests for a list of the archive's objects or uploads"),
    ARCHIVE_DELETES("Requests that delete an archived object or abort an upload"),
    ARCHIVE_FAILED_REQUESTS("Requests to the archive that failed or timed out"),
    ARCHIVE_UPLOADED_BYTES("Bytes sent to the archive, after compression"),
    ARCHIVE_DOWNLOADED_BYTES("Bytes fetched from the archive, before decompression"),
    ARCHIVE_DAMAGED_OBJECTS("Archived objects that were missing or failed a check");

    private final String help;

    Counter(String help) {
        this.help = help;
    }

    /** Such a counter is shown only by a relay that has an archive. */
    public boolean isOfArchive() {
        return name().startsWith("ARCHIVE_");
    }

    public String help() {
        return help;
    }
}
