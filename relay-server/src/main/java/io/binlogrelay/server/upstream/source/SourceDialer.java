package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Opens one attempt's connections, and closes them all at its end. Loop only; its futures complete there. */
public final class SourceDialer {
    private final Upstream upstream;
    private final Credentials login;
    private final List<CompletableFuture<SourceConnection>> open = new ArrayList<>();
    private boolean closed;

    public SourceDialer(Upstream upstream, Credentials login) {
        this.upstream = upstream;
        this.login = login;
    }

    /** Fails with a {@link SyncFailure}. */
    public CompletableFuture<Source> dial(Endpoint endpoint, Runnable onLogin) {
        return dial(endpoint, onLogin, true)
                .exceptionallyCompose(failure -> failure.getCause() instanceof SourceProbe.ListingBlocked
                        ? dial(endpoint, onLogin, false)
                        : CompletableFuture.failedFuture(failure));
    }

    private CompletableFuture<Source> dial(Endpoint endpoint, Runnable onLogin, boolean listFiles) {
        if (closed) {
            return CompletableFuture.failedFuture(SyncFailure.linkLost("the session has ended"));
        }
        CompletableFuture<SourceConnection> connecting = upstream.connector().connect(endpoint, login);
        open.add(connecting);
        return connecting
                .handleAsync(
                        (connection, failure) -> {
                            if (failure != null) {
                                throw SyncFailure.ofLogin(endpoint, login.user(), failure);
                            }
                            onLogin.run();
                            return connection;
                        },
                        upstream.loop())
                .thenCompose(connection -> SourceProbe.run(upstream, connection, listFiles)
                        .thenApply(facts -> new Source(endpoint, login.user(), connection, facts)))
                .whenCompleteAsync(
                        (source, failure) -> {
                            if (failure != null) {
                                open.removeIf(each -> each == connecting);
                                abort(connecting);
                            }
                        },
                        upstream.loop());
    }

    public void hangUp(Source source) {
        source.connection().close();
        open.removeIf(
                each -> !each.isCompletedExceptionally() && source.connection().equals(each.getNow(null)));
    }

    public void close() {
        closed = true;
        List.copyOf(open).forEach(SourceDialer::abort);
        open.clear();
    }

    private static void abort(CompletableFuture<SourceConnection> connecting) {
        connecting.cancel(false);
        connecting.thenAccept(SourceConnection::close);
    }
}
