package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs one short job at a time on a connection of its own, so that the stream goes on meanwhile. It pauses between
 * jobs, and for longer after one that failed. Loop only.
 */
public final class SideConnection {
    private static final Logger LOG = LoggerFactory.getLogger(SideConnection.class);
    private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** MySQL's two errors for an account that has all the connections that it may have. */
    private static final Set<Integer> ACCOUNT_LIMIT_ERRORS = Set.of(1203, 1226);

    private final SessionId session;
    private final SourceDialer dialer;
    private final Endpoint endpoint;
    private final Duration pauseAfterFailure;
    private final SyncerThreads threads;
    private final Consumer<SyncFailure> endSession;
    private boolean busy;
    private long notBeforeNanos;
    private int refusalsForLimit;
    private @Nullable String loggedFailure;
    private @Nullable Source lent;

    /** @param endSession gets the failures that trying the job again cannot cure: a loop of relays, and a bug */
    public SideConnection(
            SessionId session,
            SourceDialer dialer,
            Endpoint endpoint,
            Duration pauseAfterFailure,
            SyncerThreads threads,
            Consumer<SyncFailure> endSession) {
        this.session = session;
        this.dialer = dialer;
        this.endpoint = endpoint;
        this.pauseAfterFailure = pauseAfterFailure;
        this.threads = threads;
        this.endSession = endSession;
        this.notBeforeNanos = threads.nanoTime();
    }

    public boolean isFree(long nowNanos) {
        assert threads.inLoop();
        return !busy && nowNanos - notBeforeNanos >= 0;
    }

    public boolean isBusy() {
        return busy;
    }

    /**
     * Whether the account may have no connection beside the stream, so that only the stream's own is to be had. One
     * refusal does not show that: the source may not have noticed yet that an earlier connection has ended.
     */
    public boolean isShutOut() {
        return refusalsForLimit > 1;
    }

    /** The next job runs on this connection, which would otherwise have carried the session's stream. */
    public void lend(Source source) {
        lent = source;
    }

    /** Connects, probes the server, runs the job and hangs up. The result completes on the loop, however that ended. */
    public CompletableFuture<?> run(Function<Source, CompletableFuture<Void>> job) {
        CompletableFuture<Source> dialing =
                lent != null ? CompletableFuture.completedFuture(lent) : dialer.dial(endpoint, () -> {});
        lent = null;
        return watch(dialing.thenCompose(source -> then(CompletableFuture.completedFuture(source), job)
                .whenCompleteAsync((done, failure) -> dialer.hangUp(source), threads.loop())));
    }

    /** As {@link #run}, for a job that has begun on connections that it got elsewhere. */
    CompletableFuture<?> watch(CompletableFuture<Void> job) {
        busy = true;
        return job.whenCompleteAsync((done, failure) -> finish(failure), threads.loop());
    }

    /** Whether the last job never began, because the account had no connection left. */
    public boolean wasRefusedForLimit() {
        return refusalsForLimit > 0;
    }

    Endpoint endpoint() {
        return endpoint;
    }

    boolean isLive() {
        return session.isLive();
    }

    private void finish(@Nullable Throwable thrown) {
        busy = false;
        notBeforeNanos = threads.nanoTime() + PAUSE_NANOS;
        if (thrown == null || !session.isLive()) {
            refusalsForLimit = 0;
            loggedFailure = null;
            return;
        }
        SyncFailure failure = SyncFailure.of(thrown);
        if (failure.kind() == SyncFailure.Kind.LOOP || failure.kind() == SyncFailure.Kind.BUG) {
            endSession.accept(failure);
            return;
        }
        refusalsForLimit = isAccountLimit(failure) ? refusalsForLimit + 1 : 0;
        if (refusalsForLimit != 1) {
            notBeforeNanos += pauseAfterFailure.toNanos();
        }
        if (refusalsForLimit == 0 && !failure.reason().equals(loggedFailure)) {
            loggedFailure = failure.reason();
            LOG.warn("A second connection to {} failed and will be tried again: {}", endpoint, failure.reason());
        }
    }

    /** Error 1226 also stands for the limits per hour, which giving up the stream would not help against. */
    public static boolean isAccountLimit(SyncFailure failure) {
        return ACCOUNT_LIMIT_ERRORS.contains(failure.code()) && failure.reason().contains("max_user_connections");
    }

    /** Goes on with a job's next step on the loop. The step is not run, and the result fails, once the session is fenced. */
    <T> CompletableFuture<Void> then(CompletableFuture<T> step, Function<T, CompletableFuture<Void>> next) {
        return step.thenComposeAsync(
                result -> session.isLive() ? next.apply(result) : CompletableFuture.failedFuture(SyncFailure.fenced()),
                threads.loop());
    }

    /** For a job's changes to the store. The action is not run, and the result fails, once the session is fenced. */
    public CompletableFuture<Void> runOnWriter(SyncerThreads.Action action) {
        return threads.runOnWriter(session, action);
    }
}
