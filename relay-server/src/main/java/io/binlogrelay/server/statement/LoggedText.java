package io.binlogrelay.server.statement;

import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * The text of a Query event, and all else that decides what it means.
 *
 * @param text borrowed, and never changed
 * @param defaultDatabase empty for none
 * @param clientCollationId the first number of Q_CHARSET_CODE, {@code character_set_client}; 0 if the event has none
 * @param serverVersion of the server that logged it, as 80040 for 8.0.40
 */
@SuppressWarnings("ArrayRecordComponent") // An argument list, which nobody compares. A copy could cost megabytes.
public record LoggedText(byte[] text, String defaultDatabase, long sqlMode, int clientCollationId, int serverVersion) {
    /** The first bytes of the text, for people. What the client's character set cannot explain is replaced. */
    public String opening(int maxBytes) {
        ClientCharset charset = ClientCharset.ofCollation(clientCollationId);
        return new String(text, 0, Math.min(text.length, maxBytes), charset == null ? UTF_8 : charset.javaCharset());
    }
}
