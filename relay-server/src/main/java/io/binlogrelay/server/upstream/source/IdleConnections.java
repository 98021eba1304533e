package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.client.SessionReset;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connections to the current source that are logged in before they are needed, since a login may not be possible then.
 * The relay asks its short questions on them. With semi-sync they outlast the session, and carry the next one's dumps
 * if the source lets nobody in; see {@link SemiSyncWait}. Loop only.
 */
public final class IdleConnections {
    private static final Logger LOG = LoggerFactory.getLogger(IdleConnections.class);

    /** A connection carries one dump, and resuming with semi-sync takes two: the proof, and then the stream. */
    private static final int WITH_SEMI_SYNC = 2;

    /**
     * An idle connection of an account with a limit could keep one of its other users out. Only semi-sync is worth that
     * risk, and only if the limit is at least this.
     */
    public static final int MIN_ACCOUNT_LIMIT = 10;

    /** Takes no lock on the source. Asked regularly, it also keeps wait_timeout and firewalls from ending the link. */
    private static final String CHECK = "SELECT @@global.server_uuid, @@session.max_user_connections";

    private final SourceConnector connector;
    private final SourceTarget target;
    private final SyncerThreads threads;
    private @Nullable Server server;

    /** The server of one stream, and the connections to it. */
    private static final class Server {
        final Endpoint endpoint;
        final String user;
        final List<SourceConnection> open = new ArrayList<>();
        SourceFacts facts;
        int wanted;
        boolean loggingIn;
        long notBeforeNanos;

        Server(Endpoint endpoint, String user, SourceFacts facts) {
            this.endpoint = endpoint;
            this.user = user;
            this.facts = facts;
        }

        Source on(SourceConnection connection) {
            return new Source(endpoint, user, connection, facts, true);
        }
    }

    public IdleConnections(SourceConnector connector, SourceTarget target, SyncerThreads threads) {
        this.connector = connector;
        this.target = target;
        this.threads = threads;
    }

    /** A stream has begun. Connections from before it are replaced: what ended the last stream may have broken them. */
    public void openTo(SourceFacts facts) {
        close();
        if (!facts.isRelay()) {
            Server next = new Server(target.endpoint(), target.config().login().user(), facts);
            next.wanted = target.config().semiSync() ? WITH_SEMI_SYNC : 1;
            next.notBeforeNanos = threads.nanoTime();
            server = next;
            checkLater(next);
            fill();
        }
    }

    /** The same server was probed again. */
    void update(SourceFacts facts) {
        if (server != null) {
            server.facts = facts;
        }
    }

    /** The stream has ended. */
    public void closeUnlessSemiSync() {
        if (!target.config().semiSync()) {
            close();
        }
    }

    public void close() {
        assert threads.inLoop();
        Server old = server;
        server = null;
        if (old != null) {
            old.open.forEach(SourceConnection::close);
            old.open.clear();
        }
    }

    /** Whether the account may have only that connection. Since it has logged in, the account then has no other. */
    static CompletableFuture<Boolean> isAccountsOnly(SourceConnection connection) {
        return connection.query(CHECK).thenApply(reply -> {
            List<@Nullable String> row = Reply.firstRow(reply);
            return row.size() == 2 && "1".equals(row.get(1));
        });
    }

    /** Begins a login if a connection is missing. Call only while the source streams. */
    void fill() {
        assert threads.inLoop();
        Server to = server;
        if (to == null || to.loggingIn || to.open.size() >= to.wanted || threads.nanoTime() - to.notBeforeNanos < 0) {
            return;
        }
        to.loggingIn = true;
        connector
                .connect(to.endpoint, target.config())
                .thenCompose(connection -> SessionReset.run(connection).thenCompose(reset -> check(to, connection)))
                .whenCompleteAsync((connection, failure) -> onLogin(to, connection, failure), threads.loop());
    }

    /** A connection for a few queries, which stays here. {@link #drop} it if one of them fails. */
    @Nullable
    SourceConnection borrow() {
        return server == null || server.open.isEmpty() ? null : server.open.get(server.open.size() - 1);
    }

    void drop(SourceConnection connection) {
        connection.close();
        if (server != null) {
            server.open.remove(connection);
        }
    }

    /**
     * Offers a connection to that address, once it has shown that it is alive. It comes with the facts last probed,
     * since SHOW VARIABLES waits for the same lock as a login does.
     *
     * @param taker is called on the loop, or never; returns whether it has taken the connection for good
     * @return completes on the loop, once the offer has been made or has come to nothing
     */
    CompletableFuture<?> offer(Endpoint endpoint, Predicate<Source> taker) {
        Server to = server;
        if (to == null || !to.endpoint.equals(endpoint) || to.open.isEmpty()) {
            return CompletableFuture.completedFuture(null);
        }
        SourceConnection connection = to.open.get(0);
        return check(to, connection)
                .whenCompleteAsync(
                        (alive, failure) -> {
                            if (to.open.contains(connection) && (failure != null || taker.test(to.on(connection)))) {
                                to.open.remove(connection);
                            }
                        },
                        threads.loop());
    }

    private void onLogin(Server to, @Nullable SourceConnection connection, @Nullable Throwable failure) {
        to.loggingIn = false;
        if (connection == null) {
            LOG.debug(
                    "No idle connection to {}: {}",
                    to.endpoint,
                    failure == null ? "none was made" : Reason.of(failure));
            to.notBeforeNanos = threads.nanoTime() + periodNanos();
        } else if (to.equals(server)) {
            to.open.add(connection);
            fill();
        } else {
            connection.close();
        }
    }

    private void checkLater(Server to) {
        Runnable checkAll = () -> {
            if (to.equals(server)) {
                for (SourceConnection connection : to.open) {
                    check(to, connection)
                            .exceptionallyAsync(
                                    failure -> {
                                        to.open.remove(connection);
                                        return connection;
                                    },
                                    threads.loop());
                }
                checkLater(to);
            }
        };
        threads.loop().schedule(checkAll, periodNanos(), TimeUnit.NANOSECONDS);
    }

    /** Closes the connection, and fails, unless it is alive, leads to the stream's server, and can be spared. */
    private CompletableFuture<SourceConnection> check(Server to, SourceConnection connection) {
        return connection
                .query(CHECK)
                .thenApplyAsync(
                        reply -> {
                            List<@Nullable String> row = Reply.firstRow(reply);
                            if (row.size() != 2
                                    || !to.facts.newest().uuid().toString().equals(row.get(0))) {
                                throw SyncFailure.unfit("it reached another server");
                            }
                            long limit = Long.parseLong(String.valueOf(row.get(1)));
                            if (limit > 0
                                    && (limit < MIN_ACCOUNT_LIMIT
                                            || !target.config().semiSync())) {
                                to.wanted = 0;
                                throw SyncFailure.unfit("the account has few connections");
                            }
                            return connection;
                        },
                        threads.loop())
                .whenComplete((sound, failure) -> {
                    if (failure != null) {
                        connection.close();
                    }
                });
    }

    private long periodNanos() {
        return Math.max(target.config().probePeriod().toNanos(), TimeUnit.SECONDS.toNanos(1));
    }
}
