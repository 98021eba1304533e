package io.binlogrelay.server.status;

/**
 * The kinds of event that a client can cause again and again. The {@link OperatorLog} limits each kind by itself, so a
 * flood of one kind hides no other.
 */
public enum ClientEvent {
    FAILED_LOGIN,
    TURNED_AWAY,
    REFUSED_DUMP,
    CLOSED_DUMP,
    REPLACED_DUMP,
    REALIGNED_DUMP,
    PARKED_DUMP,
    FILES_SPARED,
    KILL
}
