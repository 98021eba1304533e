package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.BinlogStore;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Connects to the source's addresses, has the {@link SourceSelector} choose, and hangs up on the rest. Loop only. */
public final class SourceFinder {
    private final SourceDialer dialer;
    private final List<Endpoint> addresses;
    private final BinlogStore store;

    /** @param addresses the one last used comes first */
    public SourceFinder(SourceDialer dialer, List<Endpoint> addresses, BinlogStore store) {
        this.dialer = dialer;
        this.addresses = addresses;
        this.store = store;
    }

    /** @param onLogin runs each time a server has accepted the login */
    public CompletableFuture<Source> find(Runnable onLogin) {
        return hasCandidates()
                ? choose(onLogin).thenApply(SourceChoice.Follow::source)
                : dialer.dial(addresses.get(0), onLogin);
    }

    /** Closes every connection of the session, those still being made included. */
    public void close() {
        dialer.hangUpAll();
    }

    boolean hasCandidates() {
        return addresses.size() > 1;
    }

    /** The choice that a new session would make now. No connection stays open. */
    CompletableFuture<SourceChoice.Follow> chooseAgain() {
        return choose(() -> {}).thenApply(choice -> {
            dialer.hangUp(choice.source());
            return choice;
        });
    }

    private CompletableFuture<SourceChoice.Follow> choose(Runnable onLogin) {
        return ask(addresses.get(0), onLogin).thenCompose(first -> {
            List<CompletableFuture<Candidate>> answers = new ArrayList<>();
            answers.add(CompletableFuture.completedFuture(first));
            if (!(first instanceof Candidate.Reached reached
                    && new SourceSelector(store.view()).isClearChoice(reached.source()))) {
                addresses.stream().skip(1).forEach(address -> answers.add(ask(address, onLogin)));
            }
            return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                    .thenApply(all -> keepOne(
                            answers.stream().map(CompletableFuture::join).toList()));
        });
    }

    private CompletableFuture<Candidate> ask(Endpoint endpoint, Runnable onLogin) {
        return dialer.dial(endpoint, onLogin)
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
