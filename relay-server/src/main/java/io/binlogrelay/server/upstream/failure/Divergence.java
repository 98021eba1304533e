package io.binlogrelay.server.upstream.failure;

/** The ways in which a source's binlog can turn out not to continue the stored one. */
public enum Divergence {
    /** The dump starts at another place than the one asked for. */
    OTHER_START,
    /** The file has the stored name, but another Format_description. */
    OTHER_FILE,
    OTHER_BYTES,
    /** The file ends before the stored copy does, or before its own Previous_gtids. */
    ENDS_EARLY,
    /** The source answers the request with error 1236. */
    REFUSED,
    /** The active file is gone from the source, whose oldest file has a lower number. */
    NUMBERED_ANEW,
    /** The active file is gone from the source, and its oldest file does not come after all stored GTIDs. */
    GTIDS_ANEW,
    /** The source has replaced its binlog, and a stored GTID is not the stored transaction there. */
    OTHER_TRANSACTION,
    /** The active file is gone from the source, and nothing shows that the source's oldest file follows it. */
    FILES_MISSING,
    /** The store rejects the bytes: a checksum, the grammar of a transaction, or a Previous_gtids is wrong. */
    BROKEN_BINLOG
}
