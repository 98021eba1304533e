package io.binlogrelay.server.sql;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * One connection's SQL state. No method blocks. Not thread-safe: make the next call only after the last outcome has
 * been dealt with.
 */
public interface SqlSession {
    /**
     * COM_QUERY. The stage never fails. Most are complete on return; the rest complete on some other thread.
     *
     * @param sql the statement's bytes as sent, without command byte and query attributes; not changed afterwards
     */
    CompletionStage<Outcome> execute(byte[] sql);

    /** COM_STMT_PREPARE: an error, or {@link Outcome.Forward}. Completes like {@link #execute}. */
    CompletionStage<Outcome> prepare(byte[] sql);

    /** Ends a search that the last {@link #execute} is still running, with an error. Unlike the rest, call it at any time. */
    void cancel();

    /** COM_INIT_DB: a local reply, or {@link Outcome.Forward}. */
    Outcome use(String database);

    /** COM_RESET_CONNECTION: forgets variables and the source session, which the caller closes. Keeps the database. */
    void reset();

    /** COM_SET_OPTION. */
    void allowMultiStatements(boolean allowed);

    /** The text that answers COM_STATISTICS. */
    String statistics();

    /** @param name in lower case, without the at sign */
    @Nullable
    String userVariable(String name);

    /** The session's net_write_timeout; the configured write timeout unless the client set it. */
    Duration netWriteTimeout();

    /** The session's wait_timeout: how long the connection may stay idle. */
    Duration waitTimeout();

    @Nullable
    String database();

    /** About how much memory the session's variables and remembered SET statements hold. */
    long heapBytes();

    /** The status flags of local replies. Drivers choose by them how to escape a string, and whether to commit. */
    int status();

    /**
     * Notes that this client now has its own connection to the source, logged in to {@link #database}.
     *
     * @return the SET statements answered locally so far. Run them there first, one by one; if one fails, give the
     *     client that error and close both sides
     */
    List<byte[]> sourceOpened();
}
