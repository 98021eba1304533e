package io.binlogrelay.server.sql;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.state.GlobalVariables;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.status.SyncerControl;
import io.binlogrelay.server.status.SyncerState;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Handles the statements that the relay answers with values that it first asks the source for. Thread-safe. */
final class SourceBackedStatements {
    private static final int FIRST_VERSION_WITH_NEW_WORDING = 80200;
    private static final Reply OTHER_SERVER = new Reply.Failed(ServerError.general(
            1105,
            "This session's source is not the server that the relay follows now, so its position cannot be used on"
                    + " this relay; connect again"));

    private final Binlogs log;
    private final SyncerControl syncer;
    private final GlobalVariables globals;
    private final LocalStatements local;

    SourceBackedStatements(Binlogs log, SyncerControl syncer, GlobalVariables globals, LocalStatements local) {
        this.log = log;
        this.syncer = syncer;
        this.globals = globals;
        this.local = local;
    }

    /** @param statement a SELECT, SHOW VARIABLES or SHOW BINARY LOG STATUS: none of them waits when run here */
    Outcome ask(Statement statement, Scope scope, boolean sourceOpen) {
        Supplier<Reply> fromStore = () -> local.run(statement, scope).join();
        Function<Reply.Rows, Reply> withValues =
                rows -> local.run(statement, scope.with(rows.byName())).join();
        if (statement instanceof Statement.ShowVariables show && sourceOpen) {
            return new Outcome.Ask(
                    show.global() ? "SHOW GLOBAL VARIABLES" : "SHOW SESSION VARIABLES",
                    (server, reply) -> onRows(reply, withValues),
                    fromStore);
        }
        if (syncer.status().state() == SyncerState.HALTED) {
            // After a halt the source's binlog may no longer continue the stored one. Its position would then name
            // other data on this relay.
            if (sourceOpen) {
                throw SqlException.general(
                        1105,
                        "The relay's syncer is halted, so the source's position cannot be used on this relay;"
                                + " SHOW REPLICA STATUS gives the reason");
            }
            return Outcome.Local.of(fromStore.get());
        }
        Supplier<Reply> otherwise = sourceOpen ? () -> OTHER_SERVER : fromStore;
        if (statement instanceof Statement.ShowBinaryLogStatus) {
            boolean newWording = globals.versionNumber() >= FIRST_VERSION_WITH_NEW_WORDING;
            return new Outcome.Ask(
                    newWording ? "SHOW BINARY LOG STATUS" : "SHOW MASTER STATUS",
                    onHead(this::withServedName, otherwise),
                    fromStore);
        }
        // The LIMIT overrides the session's sql_select_limit.
        return new Outcome.Ask(
                "SELECT 'gtid_executed', @@GLOBAL.gtid_executed LIMIT 1", onHead(withValues, otherwise), fromStore);
    }

    /**
     * Uses the reply only if it came from the server whose files are being stored. Around a failover it may come from
     * another, whose files have the same names. A source that is itself a relay makes this check on its own.
     */
    private BiFunction<String, Reply, Reply> onHead(Function<Reply.Rows, Reply> answer, Supplier<Reply> otherwise) {
        return (server, reply) -> {
            boolean followed = server.equals(log.originUuid())
                    || !syncer.status().relayChain().isEmpty();
            return followed ? onRows(reply, answer) : otherwise.get();
        };
    }

    private Reply withServedName(Reply.Rows status) {
        List<List<@Nullable String>> rows = new ArrayList<>();
        for (List<@Nullable String> row : status.rows()) {
            List<@Nullable String> renamed = new ArrayList<>(row);
            renamed.set(0, log.servedName(Objects.toString(row.get(0), "")));
            rows.add(renamed);
        }
        return new Reply.Rows(status.columns(), rows);
    }

    /** The source's error, such as a missing privilege, goes to the client as it is. */
    private static Reply onRows(Reply reply, Function<Reply.Rows, Reply> answer) {
        if (reply instanceof Reply.Rows rows && rows.columns().size() >= 2) {
            return answer.apply(rows);
        }
        return reply instanceof Reply.Failed
                ? reply
                : new Reply.Failed(ServerError.general(1105, "The source's answer does not have the usual columns"));
    }
}
