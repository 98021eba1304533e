package io.binlogrelay.server.sql.syntax;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.config.Secret;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One parsed statement. MySQL's old and new wordings (SLAVE, REPLICA) give the same record, with a flag where the
 * result's column names differ.
 */
public sealed interface Statement {

    /**
     * Not in the relay's grammar; the source may know it.
     *
     * @param hasAdvice the reason says what to do instead, and pass-through is not the answer
     */
    record Foreign(ServerError reason, boolean hasAdvice) implements Statement {}

    /** A command that holds only comments. */
    record Nothing() implements Statement {}

    /** Meant for the relay, but wrong. */
    record Invalid(ServerError error) implements Statement {}

    /** @param fromEmptyTable reads a table that has no rows on a relay */
    record Select(List<Item> items, boolean fromEmptyTable, Limit limit) implements Statement {}

    record Item(Expression expression, String label) {}

    record Limit(long offset, long count) {
        public static final Limit NONE = new Limit(0, Long.MAX_VALUE);
    }

    /** Also SET NAMES and SET SESSION TRANSACTION, as the assignments that they stand for. */
    record SetVariables(List<Assignment> assignments) implements Statement {}

    /** @param value null for DEFAULT */
    record Assignment(Target target, String name, @Nullable Expression value) {}

    enum Target {
        USER,
        SESSION,
        GLOBAL
    }

    /** SET TRANSACTION without a scope, which holds for the next transaction only. */
    record SetNextTransaction() implements Statement {}

    /** COMMIT or ROLLBACK. */
    record EndTransaction() implements Statement {}

    record Use(String database) implements Statement {}

    /** @param filter over the columns variable_name and value */
    record ShowVariables(boolean global, @Nullable Expression filter) implements Statement {}

    record ShowStatus(boolean global, @Nullable Expression filter) implements Statement {}

    record ShowWarnings(boolean errorsOnly, Limit limit) implements Statement {}

    /** @param user null for the caller */
    record ShowGrants(@Nullable String user) implements Statement {}

    record ShowBinaryLogStatus() implements Statement {}

    record ShowBinaryLogs() implements Statement {}

    /** @param file null for the oldest */
    record ShowBinlogEvents(@Nullable String file, long position, Limit limit) implements Statement {}

    /** A search of the stored transactions. A clause that was left out is empty, null or 0. */
    record ShowSearch(
            SearchKind kind,
            List<String> tables,
            List<String> operations,
            @Nullable Expression since,
            @Nullable Expression until,
            long minRows,
            long limit)
            implements Statement {}

    /** Each is named by its words after SHOW BINLOG. */
    enum SearchKind {
        TRANSACTIONS,
        TOP_TABLES,
        TOP_TRANSACTIONS
    }

    record ShowEngines() implements Statement {}

    record ShowGenerations() implements Statement {}

    record ShowProcessList() implements Statement {}

    record ShowReplicas(boolean oldWording) implements Statement {}

    record ShowReplicaStatus(boolean oldWording) implements Statement {}

    record Kill(Expression connectionId, boolean queryOnly) implements Statement {}

    /** A statement that only an admin may run. */
    sealed interface Admin extends Statement {}

    record StartReplica() implements Admin {}

    record StopReplica() implements Admin {}

    record NewGeneration() implements Admin {}

    record ResetReplicaAll() implements Admin {}

    record ReloadConfig() implements Admin {}

    /** A null part stays as it is. */
    record ChangeSource(
            @Nullable String host,
            @Nullable Integer port,
            @Nullable String user,
            @Nullable Secret password) implements Admin {}

    /** With neither part, all that are gone. */
    record ForgetConsumers(
            @Nullable Long serverId, @Nullable String name) implements Admin {
        /** As it may be typed. */
        public String text() {
            return serverId == null && name == null
                    ? "FORGET GONE CONSUMERS"
                    : "FORGET CONSUMER " + (name == null ? serverId : "'" + name + "'");
        }
    }

    record PurgeTo(String file) implements Admin {}

    record PurgeBefore(Expression time) implements Admin {}
}
