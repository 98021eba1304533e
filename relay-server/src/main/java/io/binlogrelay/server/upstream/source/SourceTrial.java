package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.client.SessionReset;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Tries settings with one login at each address, beside the stream and without touching it. Any thread may call. */
public final class SourceTrial {
    private static final int SYNTAX_ERROR = 1064;
    private static final int MUST_CHANGE_PASSWORD = 1820;

    /**
     * @param obstacle why a stream could not begin there; null if none was found
     * @param demand null if the server did not say
     */
    public record Answer(
            Endpoint address,
            @Nullable String obstacle,
            @Nullable SemiSyncDemand demand) {}

    private final SourceConnector connector;
    private final long serverId;

    /** @param serverId the relay's */
    public SourceTrial(SourceConnector connector, long serverId) {
        this.connector = connector;
        this.serverId = serverId;
    }

    /**
     * SHOW REPLICAS needs the same privilege as a dump, and a dump would evict the running one. It also finds a privilege that
     * comes through a role, which SHOW GRANTS would not list.
     */
    public static CompletableFuture<Reply> listReplicas(SourceConnection connection) {
        return connection
                .query("SHOW REPLICAS")
                .thenCompose(reply ->
                        reply instanceof Reply.Failed failed && failed.error().code() == SYNTAX_ERROR
                                ? connection.query("SHOW SLAVE HOSTS")
                                : CompletableFuture.completedFuture(reply));
    }

    /** @param replicas from {@link #listReplicas} */
    public static boolean isAmong(Reply replicas, long serverId) {
        return replicas instanceof Reply.Rows listed && listed.byName().containsKey(Long.toString(serverId));
    }

    /**
     * The answers are in the order of the addresses. The result does not fail, and the settings' timeouts limit it.
     *
     * @param stream where the relay streams from; null if nowhere
     * @param streamUser the account of that stream
     */
    public CompletableFuture<List<Answer>> run(SourceConfig settings, @Nullable Endpoint stream, String streamUser) {
        List<CompletableFuture<Answer>> answers = settings.addresses().stream()
                .map(address -> visit(address, settings, address.equals(stream), streamUser))
                .toList();
        return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> answers.stream().map(CompletableFuture::join).toList());
    }

    private CompletableFuture<Answer> visit(
            Endpoint address, SourceConfig settings, boolean streamsThere, String streamUser) {
        String user = settings.login().user();
        return connector
                .connect(address, settings)
                .thenCompose(connection -> SessionReset.run(connection)
                        .thenCompose(reset -> listReplicas(connection))
                        .thenCompose(replicas -> {
                            requireGrant(replicas, user);
                            // A stream that began in a lock-out has not registered.
                            return answer(address, connection, streamsThere || isAmong(replicas, serverId));
                        })
                        .whenComplete((found, failure) -> connection.close()))
                .exceptionally(thrown -> {
                    SyncFailure failure = SyncFailure.ofLogin(address, user, thrown);
                    // MySQL looks at this limit only once it has accepted the password, and the stream's end frees a
                    // place.
                    boolean excused = streamsThere && user.equals(streamUser) && SideConnection.isAccountLimit(failure);
                    return new Answer(address, excused ? null : failure.reason(), null);
                });
    }

    private static void requireGrant(Reply replicas, String user) {
        if (replicas instanceof Reply.Failed failed && failed.error().code() == ServerError.PRIVILEGE_MISSING) {
            throw SyncFailure.missingGrant(user, failed.error());
        }
        if (replicas instanceof Reply.Failed failed && failed.error().code() == MUST_CHANGE_PASSWORD) {
            throw SyncFailure.ofServer(failed.error());
        }
    }

    private static CompletableFuture<Answer> answer(Endpoint address, SourceConnection connection, boolean connected) {
        if (ServerVersion.parse(connection.greeting().version()).isRelay()) {
            return CompletableFuture.completedFuture(new Answer(address, null, SemiSyncDemand.NONE));
        }
        return connection
                .query("SHOW GLOBAL VARIABLES")
                .thenCompose(reply -> reply instanceof Reply.Rows variables
                        ? SemiSyncDemand.read(connection, variables.byName(), connected)
                                .thenApply(demand -> new Answer(address, null, demand))
                        : CompletableFuture.completedFuture(new Answer(address, null, null)));
    }
}
