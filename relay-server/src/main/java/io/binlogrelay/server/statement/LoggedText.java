package io.binlogrelay.server.statement;

/**
 * The text of a Query event, and all else that decides what it means.
 *
 * @param text borrowed, and never changed
 * @param defaultDatabase empty for none
 * @param clientCollationId the first number of Q_CHARSET_CODE, {@code character_set_client}; 0 if the event has none
 * @param serverVersion of the server that logged it, as 80040 for 8.0.40
 */
@SuppressWarnings("ArrayRecordComponent") // An argument list, which nobody compares. A copy could cost megabytes.
public record LoggedText(byte[] text, String defaultDatabase, long sqlMode, int clientCollationId, int serverVersion) {}
