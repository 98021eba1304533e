package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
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
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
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

    /** The servers whose failure is in the log, and that have not answered since. */
    private final Set<Endpoint> warnedOf = new HashSet<>();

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
        warnedOf.retainAll(target.addresses());
        if (target.addresses().size() > 1) {
            pollLater();
        }
    }

    /**
     * Begins anew with each server, but keeps what it knows of their read_only. Otherwise a stream that fails at once, as on a
     * full disk, would make each writable server news again, and that would end every backoff.
     */
    public void streamBegan(boolean sourceIsWritable) {
        Map<Endpoint, Watched> before = new LinkedHashMap<>(watched);
        boolean untold = changed;
        restart();
        changed = untold;
        watch(target.endpoint(), sourceIsWritable);
        before.forEach((address, server) -> watch(address, server.writable));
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
                    if (server.forgotten) {
                        server.hangUp();
                    } else if (failure != null) {
                        onFailure(address, server, open != null, Completions.cause(failure));
                    } else {
                        onAnswer(address, server, reply);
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

    private void onFailure(Endpoint address, Watched server, boolean wasOpen, Throwable cause) {
        if (wasOpen || cause instanceof ServerGoneException) {
            pause(address, server, PAUSE_IF_GONE, Reason.of(cause));
        } else if (cause instanceof SyncFailure nothingToAsk) {
            pause(address, server, PAUSE_IF_REFUSED, nothingToAsk.reason());
        } else {
            warnAndPause(address, server, isRefusal(cause) ? PAUSE_IF_REFUSED : pauseAfterHiccup(), Reason.of(cause));
        }
    }

    /** Whether another try could count against the relay, or take the account's last connection. */
    private static boolean isRefusal(Throwable cause) {
        return cause instanceof ServerErrorException refusal
                ? refusal.error().code() == ServerError.ACCESS_DENIED
                        || SideConnection.isAccountLimit(SyncFailure.ofServer(refusal.error()))
                : cause.getCause() instanceof SSLException;
    }

    private Duration pauseAfterHiccup() {
        Duration period = target.config().probePeriod();
        return period.compareTo(PAUSE_IF_GONE) < 0 ? PAUSE_IF_GONE : period;
    }

    private void onAnswer(Endpoint address, Watched server, Reply reply) {
        List<@Nullable String> row = Reply.firstRow(reply);
        if (row.size() != 2 || !String.valueOf(row.get(1)).matches("\\d{1,10}")) {
            warnAndPause(
                    address,
                    server,
                    pauseAfterHiccup(),
                    reply instanceof Reply.Failed failed ? "it sent " + failed.error() : "its answer makes no sense");
            return;
        }
        long limit = Long.parseLong(String.valueOf(row.get(1)));
        if (limit > 0 && limit < IdleConnections.MIN_ACCOUNT_LIMIT) {
            warnAndPause(
                    address,
                    server,
                    PAUSE_IF_REFUSED,
                    "the account's MAX_USER_CONNECTIONS is below " + IdleConnections.MIN_ACCOUNT_LIMIT);
            return;
        }
        warnedOf.remove(address);
        boolean writable = "0".equals(row.get(0)) || "OFF".equals(row.get(0));
        if (writable != server.writable) {
            server.writable = writable;
            changed = true;
            poll();
        }
    }

    private void warnAndPause(Endpoint address, Watched server, Duration pause, String cause) {
        if (warnedOf.add(address)) {
            LOG.warn(
                    "Cannot poll {}, so a switchover may be noticed late; the next try is in {} s: {}",
                    address,
                    pause.toSeconds(),
                    cause);
        }
        pause(address, server, pause, cause);
    }

    private void pause(Endpoint address, Watched server, Duration pause, String cause) {
        LOG.debug("Not polling {} for {}: {}", address, pause, cause);
        server.hangUp();
        server.notBeforeNanos = threads.nanoTime() + pause.toNanos();
    }
}
