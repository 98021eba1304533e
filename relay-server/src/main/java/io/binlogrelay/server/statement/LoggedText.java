package io.binlogrelay.server.statement;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.QueryEvent;
import io.binlogrelay.protocol.login.ServerVersion;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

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
    /** A statement is held whole while it is read. DDL with 8,192 partitions stays far below this. */
    public static final int MAX_BYTES = 16 << 20;

    /**
     * Null for an event of over {@link #MAX_BYTES}.
     *
     * @param event the stream's current one, a Query event
     * @param description of its file
     */
    public static @Nullable LoggedText of(EventStream events, EventView event, FormatDescription description)
            throws IOException {
        if (event.length() > MAX_BYTES) {
            return null;
        }
        QueryEvent query = QueryEvent.of(event);
        return new LoggedText(
                EventBytes.of(events, event, event.queryTextStart()).readAllBytes(),
                query.database().text(),
                query.sqlMode(),
                query.clientCollationId(),
                ServerVersion.parse(description.serverVersion()).number());
    }

    /** The first bytes of the text, for people. What the client's character set cannot explain is replaced. */
    public String opening(int maxBytes) {
        ClientCharset charset = ClientCharset.ofCollation(clientCollationId);
        return new String(text, 0, Math.min(text.length, maxBytes), charset == null ? UTF_8 : charset.javaCharset());
    }
}
