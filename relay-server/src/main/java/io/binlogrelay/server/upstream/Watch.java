package io.binlogrelay.server.upstream;

import io.binlogrelay.server.config.Endpoint;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/**
 * Notices what a stream does not show: a source that was demoted, semi-sync turned on or off, a parent relay that was
 * repointed. {@link SideWork} brings it a fresh handshake from time to time. Loop only.
 */
final class Watch {
    /** Called on the loop, also after the attempt has ended. */
    interface Listener {
        void onFacts(SourceFacts facts);

        /** The stream is sound, but a new attempt would do better. */
        void onOutdated(String why);

        void onLoopFound(SyncFailure loop);
    }

    private final Upstream upstream;
    private final Dialer dialer;
    private final SourceFacts atStart;
    private final List<Endpoint> addresses;
    private final Listener listener;

    Watch(Upstream upstream, Dialer dialer, SourceFacts atStart, List<Endpoint> addresses, Listener listener) {
        this.upstream = upstream;
        this.dialer = dialer;
        this.atStart = atStart;
        this.addresses = addresses;
        this.listener = listener;
    }

    /** A lone asynchronous MySQL source is spared the second connection. */
    boolean isPeriodic() {
        return atStart.isRelay() || upstream.config().semiSync() || addresses.size() > 1;
    }

    CompletableFuture<Finding> look(SourceFacts now) {
        if (now.originOf(upstream.store().view().active().generation()) == null) {
            // The address has moved under the open stream, so this answer says nothing of the stream's server.
            return CompletableFuture.completedFuture(Finding.NONE);
        }
        listener.onFacts(now);
        if (upstream.config().semiSync() && !SemiSync.hasPlugin(atStart) && SemiSync.hasPlugin(now)) {
            listener.onOutdated("the source has loaded the semi-sync plugin, which serves only new dumps");
        } else if (addresses.size() > 1 && !now.isWritable()) {
            return lookForSuccessor(now.newest().uuid());
        }
        return CompletableFuture.completedFuture(Finding.NONE);
    }

    /** A second connection failed. Returns whether that has ended the stream. */
    boolean endsOn(SyncFailure failure) {
        if (failure.isLoop()) {
            listener.onLoopFound(failure);
        }
        return failure.isLoop();
    }

    private CompletableFuture<Finding> lookForSuccessor(UUID demoted) {
        return new Candidates(dialer, upstream.store(), () -> {})
                .choose(addresses)
                .thenApply(chosen -> {
                    dialer.hangUp(chosen);
                    if (!chosen.facts().newest().uuid().equals(demoted)) {
                        listener.onOutdated("the source is read-only, and " + chosen.endpoint() + " is writable");
                    }
                    return Finding.NONE;
                });
    }
}
