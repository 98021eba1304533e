package io.binlogrelay.server.client;

import io.binlogrelay.protocol.login.ServerVersion;
import java.util.concurrent.CompletableFuture;

/**
 * Undoes what a session inherits from the source's global variables and its init_connect. Those are chosen for
 * applications, and several of them change the answers to the relay's own queries. Not for pass-through, whose clients
 * expect the source's settings.
 */
public final class SessionReset {
    private static final String STATEMENT = String.join(
            ", ",
            // Results, and the user variables that set up a dump, could otherwise be in UTF-16.
            "SET NAMES utf8mb4",
            // This limit also cuts SHOW VARIABLES short. DEFAULT would be the global value, so this is the largest.
            "sql_select_limit = 18446744073709551615",
            // Lifts max_join_size, which SHOW VARIABLES can exceed.
            "sql_big_selects = 1",
            "max_execution_time = 0",
            // A backslash in a file name is escaped, whatever NO_BACKSLASH_ESCAPES says elsewhere.
            "sql_mode = 0",
            // SHOW VARIABLES would otherwise begin a transaction that lasts as long as the dump.
            "autocommit = 1",
            // UNIX_TIMESTAMP() gives this variable, if it is set, in place of the clock.
            "timestamp = DEFAULT",
            // The errors of a dump are told apart by their words. In quotes, the name could be in UTF-16 too.
            "lc_messages = en_US",
            // A connection is idle while other candidates are asked, and while the store is synced.
            "wait_timeout = 3600");

    private SessionReset() {}

    /**
     * Fails only if the connection is lost. A server that refuses the statement may well answer the queries as it is. A
     * relay applies none of these settings, so it is sent nothing.
     */
    public static CompletableFuture<?> run(SourceConnection connection) {
        return ServerVersion.parse(connection.greeting().version()).isRelay()
                ? CompletableFuture.completedFuture(null)
                : connection.query(STATEMENT);
    }
}
