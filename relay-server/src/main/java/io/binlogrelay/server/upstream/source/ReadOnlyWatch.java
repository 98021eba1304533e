package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.client.ServerGoneException;
import io.binlogrelay.server.client.SessionReset;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Notices a switchover as it happens, by asking for read_only every source.poll_interval. It decides nothing: a change only
 * makes the syncer probe or try again now, and not at its own slow pace.
 *
 * <p>Each server is asked on one connection that stays open, so the pace causes no logins. While the source takes writes, no
 * other candidate is asked. Loop only.
 */
public final class ReadOnlyWatch {
    private static final Logger LOG = LoggerFactory.getLogger(ReadOnlyWatch.class);

    /** Takes no lock on the server. The session's limit is the account's, or else the server's. */
    private static final String QUESTION = "SELECT @@global.read_only, @@session.max_user_connections";

    /** A server that takes no connection counts nothing against the relay. */
    private static final Duration PAUSE_IF_GONE = Duration.ofSeconds(1);

    /** A failed login may count towards max_connect_errors or FAILED_LOGIN_ATTEMPTS. The slow probes go on meanwhile. */
    private static final Duration PAUSE_IF_REFUSED = Duration.ofMinutes(10);

    /** Called on the loop. */
    public interface Listener {
        SyncerState state();

        /** A candidate's read_only has changed. Called only in the states streaming and backoff. */
        void onChange();
    }

    private static final class Watched {
        @Nullable
        SourceConnection connection;

        boolean busy;
        boolean forgotten;
        boolean writable;
        long notBeforeNanos;

        void forget() {
            forgotten = true;
            hangUp();
        }

        void hangUp() {
            if (connection != null) {
                connection.close();
                connection = null;
            }
        }
    }

    private final SourceConnector connector;
    private final SourceTarget target;
    private final SyncerThreads threads;
    private final Listener listener;
    private final Map<Endpoint, Watched> watched = new LinkedHashMap<>();
    private @Nullable ScheduledFuture<?> nextPoll;
    private boolean changed;

    public ReadOnlyWatch(SourceConnector connector, SourceTarget target, SyncerThreads threads, Listener listener) {
        this.connector = connector;
        this.target = target;
        this.threads = threads;
        this.listener = listener;
    }

    /** Forgets what it has seen, and watches the target's addresses, if there is a choice among them. */
    public void restart() {
        stop();
        if (target.addresses().size() > 1) {
            pollLater();
        }
    }

    public void stop() {
        assert threads.inLoop();
        if (nextPoll != null) {
            nextPoll.cancel(false);
            nextPoll = null;
        }
        watched.values().forEach(Watched::forget);
        watched.clear();
        changed = false;
    }

    private void pollLater() {
        Runnable next = () -> {
            pollLater();
            poll();
        };
        nextPoll = threads.loop().schedule(next, target.config().pollInterval().toNanos(), TimeUnit.NANOSECONDS);
    }

    private void poll() {
        SyncerState state = listener.state();
        if (state != SyncerState.STREAMING && state != SyncerState.BACKOFF) {
            return;
        }
        Endpoint source = state == SyncerState.STREAMING ? target.endpoint() : null;
        boolean settled = source != null && watch(source, true).writable;
        for (Endpoint address : target.addresses()) {
            if (!settled || address.equals(source)) {
                ask(address, watch(address, false));
            } else if (watched.containsKey(address)) {
                watched.remove(address).forget();
            }
        }
        if (changed) {
            changed = false;
            listener.onChange();
        }
    }

    /** @param writable what to assume of a server until it answers, so that only a surprise counts as a change */
    private Watched watch(Endpoint address, boolean writable) {
        return watched.computeIfAbsent(address, first -> {
            Watched server = new Watched();
            server.writable = writable;
            server.notBeforeNanos = threads.nanoTime();
            return server;
        });
    }

    private void ask(Endpoint address, Watched server) {
        if (server.busy || threads.nanoTime() - server.notBeforeNanos < 0) {
            return;
        }
        server.busy = true;
        SourceConnection open = server.connection;
        CompletableFuture<Reply> answer = open != null
                ? open.query(QUESTION)
                : connector
                        .connect(address, target.config())
                        .thenComposeAsync(made -> askFirst(server, made), threads.loop());
        answer.whenCompleteAsync(
                (reply, failure) -> {
                    server.busy = false;
                    if (failure != null) {
                        boolean gone = open != null || Completions.cause(failure) instanceof ServerGoneException;
                        pause(address, server, gone ? PAUSE_IF_GONE : PAUSE_IF_REFUSED, Reason.of(failure));
                    } else if (!server.forgotten) {
                        onAnswer(address, server, Reply.firstRow(reply));
                    }
                },
                threads.loop());
    }

    /** A parent relay is not asked: it counts as writable, whatever it says. */
    private static CompletableFuture<Reply> askFirst(Watched server, SourceConnection connection) {
        server.connection = connection;
        return server.forgotten
                        || ServerVersion.parse(connection.greeting().version()).isRelay()
                ? CompletableFuture.failedFuture(SyncFailure.unfit("there is nothing to ask"))
                : SessionReset.run(connection).thenCompose(reset -> connection.query(QUESTION));
    }

    private void onAnswer(Endpoint address, Watched server, List<@Nullable String> row) {
        Integer limit =
                row.size() == 2 && String.valueOf(row.get(1)).matches("\\d{1,9}") ? Integer.valueOf(row.get(1)) : null;
        if (limit == null || (limit > 0 && limit < IdleConnections.MIN_ACCOUNT_LIMIT)) {
            pause(address, server, PAUSE_IF_REFUSED, "the account may have no connection to spare");
            return;
        }
        boolean writable = "0".equals(row.get(0)) || "OFF".equals(row.get(0));
        if (writable != server.writable) {
            server.writable = writable;
            changed = true;
            poll();
        }
    }

    private void pause(Endpoint address, Watched server, Duration pause, String cause) {
        LOG.debug("Not polling {} for {}: {}", address, pause, cause);
        server.hangUp();
        server.notBeforeNanos = threads.nanoTime() + pause.toNanos();
    }
}
