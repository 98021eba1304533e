package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Opens one session's connections, and closes them all at its end. Loop only; its futures complete there. */
public final class SourceDialer {
    private final SessionId session;
    private final SourceConnector connector;
    private final Supplier<SourceConfig> settings;
    private final SourceProbe probe;
    private final SyncerThreads threads;
    private final List<CompletableFuture<SourceConnection>> open = new ArrayList<>();

    /** @param settings is asked at each login, since a reload may change the password under a session */
    public SourceDialer(
            SessionId session,
            SourceConnector connector,
            Supplier<SourceConfig> settings,
            SourceProbe probe,
            SyncerThreads threads) {
        this.session = session;
        this.connector = connector;
        this.settings = settings;
        this.probe = probe;
        this.threads = threads;
    }

    /** Logs in and probes the server. If that will not list its files, a second connection does without the list. */
    CompletableFuture<Source> dial(Endpoint endpoint, Runnable onLogin) {
        return dial(endpoint, onLogin, true)
                .exceptionallyCompose(failure -> Completions.cause(failure) instanceof SourceProbe.ListingBlocked
                        ? dial(endpoint, onLogin, false)
                        : CompletableFuture.failedFuture(failure));
    }

    private CompletableFuture<Source> dial(Endpoint endpoint, Runnable onLogin, boolean listFiles) {
        assert threads.inLoop();
        if (!session.isLive()) {
            return CompletableFuture.failedFuture(SyncFailure.fenced());
        }
        SourceConfig config = settings.get();
        String user = config.login().user();
        CompletableFuture<SourceConnection> connecting = connector.connect(endpoint, config);
        open.add(connecting);
        return connecting
                .handleAsync(
                        (connection, failure) -> {
                            if (failure != null) {
                                throw SyncFailure.ofLogin(endpoint, user, failure);
                            }
                            onLogin.run();
                            return connection;
                        },
                        threads.loop())
                .thenCompose(connection -> probe.run(connection, listFiles)
                        .thenApply(facts -> new Source(endpoint, user, connection, facts)))
                .whenCompleteAsync(
                        (source, failure) -> {
                            if (failure != null) {
                                open.removeIf(each -> each == connecting);
                                abort(connecting);
                            }
                        },
                        threads.loop());
    }

    /** Takes over a connection that was made elsewhere, so that it is closed with the session's. */
    void adopt(Source source) {
        assert threads.inLoop();
        open.add(CompletableFuture.completedFuture(source.connection()));
    }

    void hangUp(Source source) {
        assert threads.inLoop();
        source.connection().close();
        open.removeIf(
                each -> !each.isCompletedExceptionally() && source.connection().equals(each.getNow(null)));
    }

    void hangUpAll() {
        assert threads.inLoop();
        List.copyOf(open).forEach(SourceDialer::abort);
        open.clear();
    }

    private static void abort(CompletableFuture<SourceConnection> connecting) {
        connecting.cancel(false);
        connecting.thenAccept(SourceConnection::close);
    }
}
