package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;

/** Connects to the source's addresses, has the {@link SourceSelector} choose, and hangs up on the rest. Loop only. */
public final class SourceFinder {
    /** A login and a probe that take longer than this may be stuck, and an idle connection is tried beside them. */
    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final SourceDialer dialer;
    private final IdleConnections idle;
    private final SourceTarget target;

    private final SourceConfig config;
    private final BinlogStore store;
    private final SyncerThreads threads;
    private boolean closed;
    private boolean onlyConnection;

    public SourceFinder(
            SourceDialer dialer,
            IdleConnections idle,
            SourceTarget target,
            SourceConfig config,
            BinlogStore store,
            SyncerThreads threads) {
        this.dialer = dialer;
        this.idle = idle;
        this.target = target;

        this.config = config;
        this.store = store;
        this.threads = threads;
    }

    /** @param onLogin runs each time a server has accepted the login */
    public CompletableFuture<Source> find(Runnable onLogin) {
        CompletableFuture<Source> found = hasCandidates()
                ? choose(address -> dialOrTakeIdle(address, onLogin)).thenApply(SourceChoice.Follow::source)
                : dialOrTakeIdle(target.addresses().get(0), onLogin);
        return found.thenCompose(source -> source.facts().isRelay()
                ? found
                : IdleConnections.isAccountsOnly(source.connection())
                        .thenApplyAsync(
                                only -> {
                                    onlyConnection = only;
                                    return source;
                                },
                                threads.loop()));
    }

    /**
     * Whether the connection that was found is the only one that its account has and may have. Giving it up then frees
     * the place for the next session. At any other limit the account's other users could keep the relay out.
     */
    public boolean hasOnlyConnection() {
        return onlyConnection;
    }

    /** Closes every connection of the session, those still being made included. */
    public void close() {
        closed = true;
        dialer.hangUpAll();
    }

    /** A reload may change the candidates under a stream. */
    boolean hasCandidates() {
        return target.config().addresses().size() > 1;
    }

    boolean isListed(Endpoint address) {
        return target.config().addresses().contains(address);
    }

    /** The choice that a new session would make now. No connection stays open. */
    CompletableFuture<SourceChoice.Follow> chooseAgain() {
        return choose(this::dial).thenApply(choice -> {
            dialer.hangUp(choice.source());
            return choice;
        });
    }

    /** What the candidates say of themselves, but for the stream's and any that fail. No connection stays open. */
    CompletableFuture<List<Source>> askOthers(Endpoint streaming) {
        Function<Endpoint, CompletableFuture<Source>> visit =
                address -> dial(address).thenApply(source -> {
                    dialer.hangUp(source);
                    return source;
                });
        return all(target.addresses().stream()
                        .filter(address -> !address.equals(streaming))
                        .map(address -> ask(address, visit))
                        .toList())
                .thenApply(Candidate::sources);
    }

    private CompletableFuture<Source> dial(Endpoint endpoint) {
        return dialer.dial(endpoint, () -> {});
    }

    /**
     * A new connection comes first, since the address may lead to another server by now, and an idle connection may
     * have died unnoticed with the last stream.
     */
    private CompletableFuture<Source> dialOrTakeIdle(Endpoint endpoint, Runnable onLogin) {
        CompletableFuture<Source> result = new CompletableFuture<>();
        Runnable onFirstLogin = () -> {
            if (!result.isDone()) {
                onLogin.run();
            }
        };
        Predicate<Source> take = source -> {
            if (closed || result.isDone()) {
                return false;
            }
            dialer.adopt(source);
            onLogin.run();
            return result.complete(source);
        };
        CompletableFuture<Source> dialing = dialer.dial(endpoint, onFirstLogin);
        long patienceNanos = Math.min(PATIENCE_NANOS, config.connectTimeout().toNanos() / 2);
        ScheduledFuture<?> impatient =
                threads.loop().schedule(() -> idle.offer(endpoint, take), patienceNanos, TimeUnit.NANOSECONDS);
        dialing.whenComplete((source, failure) -> {
            impatient.cancel(false);
            Throwable cause = failure == null ? null : Completions.cause(failure);
            if (!closed && (cause == null ? !isOrigin(source) : isRefusal(cause))) {
                target.refuse(endpoint);
            }
            if (cause instanceof SyncFailure known) {
                boolean mayBeLocked = SemiSyncWait.isServerFull(known) && SemiSyncWait.isPossible(config, store.view());
                CompletableFuture<?> offered =
                        mayBeLocked ? idle.offer(endpoint, take) : CompletableFuture.completedFuture(null);
                offered.whenComplete((done, dead) ->
                        result.completeExceptionally(SemiSyncWait.explain(known, endpoint, config, store.view())));
            } else if (cause != null) {
                result.completeExceptionally(cause);
            } else if (!result.complete(source)) {
                dialer.hangUp(source);
            }
        });
        return result;
    }

    private boolean isOrigin(Source source) {
        Generation current = store.view().current();
        return current != null && source.facts().originOf(current) != null;
    }

    /** Whether the probe has found a server that the relay will not follow, as opposed to not having reached one. */
    private static boolean isRefusal(Throwable failure) {
        return failure instanceof SyncFailure known
                && EnumSet.of(SyncFailure.Kind.SOURCE_UNFIT, SyncFailure.Kind.LOOP, SyncFailure.Kind.UNUSABLE)
                        .contains(known.kind());
    }

    private CompletableFuture<SourceChoice.Follow> choose(Function<Endpoint, CompletableFuture<Source>> dial) {
        List<Endpoint> addresses = target.addresses();
        return ask(addresses.get(0), dial).thenCompose(first -> {
            List<CompletableFuture<Candidate>> answers = new ArrayList<>();
            answers.add(CompletableFuture.completedFuture(first));
            if (!(first instanceof Candidate.Reached reached
                    && new SourceSelector(store.view()).isClearChoice(reached.source()))) {
                addresses.stream().skip(1).forEach(address -> answers.add(ask(address, dial)));
            }
            return all(answers).thenApply(this::keepOne);
        });
    }

    private static CompletableFuture<List<Candidate>> all(List<CompletableFuture<Candidate>> answers) {
        return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> answers.stream().map(CompletableFuture::join).toList());
    }

    private static CompletableFuture<Candidate> ask(
            Endpoint endpoint, Function<Endpoint, CompletableFuture<Source>> dial) {
        return dial.apply(endpoint)
                .handle((source, failure) -> failure == null
                        ? new Candidate.Reached(source)
                        : new Candidate.Failed(endpoint, SyncFailure.of(failure)));
    }

    private SourceChoice.Follow keepOne(List<Candidate> candidates) {
        SourceChoice choice = new SourceSelector(store.view()).choose(candidates);
        Source kept = choice instanceof SourceChoice.Follow follow ? follow.source() : null;
        Candidate.sources(candidates).stream()
                .filter(source -> !source.equals(kept))
                .forEach(dialer::hangUp);
        if (choice instanceof SourceChoice.Wait wait) {
            throw wait.failure();
        }
        return (SourceChoice.Follow) choice;
    }
}
