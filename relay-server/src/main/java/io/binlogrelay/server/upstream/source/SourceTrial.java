package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.client.SessionReset;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Tries settings with one login at each address, beside the stream and without touching it. Any thread may call. */
public final class SourceTrial {
    private static final int SYNTAX_ERROR = 1064;
    private static final int MUST_CHANGE_PASSWORD = 1820;

    /** Whether a server's commits would go on without this relay's acknowledgements. */
    public enum Dependence {
        NONE,
        COMMITS_WOULD_WAIT,
        UNKNOWN
    }

    /** @param obstacle why a stream could not begin there; null if none was found */
    public record Answer(Endpoint address, @Nullable String obstacle, Dependence dependence) {}

    private final SourceConnector connector;

    public SourceTrial(SourceConnector connector) {
        this.connector = connector;
    }

    /** The answers are in the order of the addresses. The result does not fail, and the settings' timeouts limit it. */
    public CompletableFuture<List<Answer>> run(SourceConfig settings) {
        List<CompletableFuture<Answer>> answers = settings.addresses().stream()
                .map(address -> visit(address, settings))
                .toList();
        return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> answers.stream().map(CompletableFuture::join).toList());
    }

    private CompletableFuture<Answer> visit(Endpoint address, SourceConfig settings) {
        String user = settings.login().user();
        return connector
                .connect(address, settings)
                .thenCompose(connection -> SessionReset.run(connection)
                        .thenCompose(reset -> requireGrant(connection, user))
                        .thenCompose(granted -> dependence(connection))
                        .whenComplete((found, failure) -> connection.close()))
                .handle((dependence, thrown) -> {
                    if (thrown == null) {
                        return new Answer(address, null, dependence);
                    }
                    SyncFailure failure = SyncFailure.ofLogin(address, user, thrown);
                    // MySQL looks at this limit only once it has accepted the password, and the stream may be what
                    // fills it.
                    return new Answer(
                            address,
                            SideConnection.isAccountLimit(failure) ? null : failure.reason(),
                            Dependence.UNKNOWN);
                });
    }

    /** SHOW REPLICAS needs the same privilege as a dump, and a dump would evict the running one. */
    private static CompletableFuture<Void> requireGrant(SourceConnection connection, String user) {
        return connection
                .query("SHOW REPLICAS")
                .thenCompose(reply ->
                        reply instanceof Reply.Failed failed && failed.error().code() == SYNTAX_ERROR
                                ? connection.query("SHOW SLAVE HOSTS")
                                : CompletableFuture.completedFuture(reply))
                .thenAccept(reply -> {
                    if (reply instanceof Reply.Failed failed
                            && failed.error().code() == ServerError.PRIVILEGE_MISSING) {
                        throw SyncFailure.missingGrant(user, failed.error());
                    }
                    if (reply instanceof Reply.Failed failed && failed.error().code() == MUST_CHANGE_PASSWORD) {
                        throw SyncFailure.ofServer(failed.error());
                    }
                });
    }

    private static CompletableFuture<Dependence> dependence(SourceConnection connection) {
        if (ServerVersion.parse(connection.greeting().version()).isRelay()) {
            return CompletableFuture.completedFuture(Dependence.NONE);
        }
        return connection
                .query("SHOW GLOBAL VARIABLES LIKE 'rpl_semi_sync_%'")
                .thenCombine(
                        connection.query("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%_clients'"), SourceTrial::dependence);
    }

    /** Takes this relay for one of the server's semi-sync clients. */
    private static Dependence dependence(Reply variablesReply, Reply clientsReply) {
        if (!(variablesReply instanceof Reply.Rows variableRows && clientsReply instanceof Reply.Rows clientRows)) {
            return Dependence.UNKNOWN;
        }
        Map<String, String> variables = pairs(variableRows);
        long others = sum(pairs(clientRows), "_clients") - 1;
        long needed = sum(variables, "_wait_for_replica_count") + sum(variables, "_wait_for_slave_count");
        return SemiSyncObstacle.isEnabled(variables) && others < needed
                ? Dependence.COMMITS_WOULD_WAIT
                : Dependence.NONE;
    }

    private static Map<String, String> pairs(Reply.Rows reply) {
        Map<String, String> pairs = new HashMap<>();
        reply.rows().stream()
                .filter(row -> row.size() == 2)
                .forEach(row -> pairs.put(String.valueOf(row.get(0)), String.valueOf(row.get(1))));
        return pairs;
    }

    private static long sum(Map<String, String> values, String suffix) {
        return values.entrySet().stream()
                .filter(each ->
                        each.getKey().endsWith(suffix) && each.getValue().matches("\\d{1,9}"))
                .mapToLong(each -> Long.parseLong(each.getValue()))
                .sum();
    }
}
