package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.repair.RepairScheduler;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.segment.Segment;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * Notices what a stream does not show: a source that was demoted or reset, an address that has moved, semi-sync turned
 * on or off, a parent relay that was repointed. {@link RepairScheduler} brings it a fresh handshake when one is due. Loop only.
 */
public final class SourceMonitor {
    /** Heartbeats alone for this many read timeouts are cause to ask whether the source is really idle. */
    private static final int IDLE_TIMEOUTS = 4;

    /** Called on the loop, also after the attempt has ended. */
    public interface Listener {
        void onFacts(SourceFacts facts);

        /** The stream is sound, but a new attempt would do better. */
        void onOutdated(String why);

        void onLoopFound(SyncFailure loop);
    }

    private final Upstream upstream;
    private final SourceDialer dialer;
    private final SourceFacts atStart;
    private final List<Endpoint> addresses;
    private final Listener listener;

    /** The store's end from before the handshake under way, so a source that is sound has at least this. */
    private Position end;

    private long grewNanos;
    private @Nullable String passedOver;

    public SourceMonitor(
            Upstream upstream, SourceDialer dialer, SourceFacts atStart, List<Endpoint> addresses, Listener listener) {
        this.upstream = upstream;
        this.dialer = dialer;
        this.atStart = atStart;
        this.addresses = addresses;
        this.listener = listener;
        this.end = storedEnd();
        this.grewNanos = upstream.nanoTime();
    }

    /** A lone asynchronous MySQL source is spared the second connection for as long as it writes. */
    public boolean isDue(long nanosSinceLook) {
        Position latest = storedEnd();
        if (!latest.equals(end)) {
            end = latest;
            grewNanos = upstream.nanoTime();
        }
        boolean mayChange = atStart.isRelay() || upstream.config().semiSync() || addresses.size() > 1;
        return mayChange
                ? nanosSinceLook > upstream.config().maxBackoff().toNanos()
                : isIdle() && nanosSinceLook > idleNanos();
    }

    public CompletableFuture<TrySyncOutcome> look(SourceFacts now) {
        if (now.originOf(upstream.store().view().active().generation()) == null) {
            // This answer says nothing of the stream's server, which is kept for as long as it writes.
            if (isIdle()) {
                listener.onOutdated("the source is idle, and its address now leads to another server");
            }
            return CompletableFuture.completedFuture(TrySyncOutcome.NONE);
        }
        listener.onFacts(now);
        Position theirs = now.end();
        if (!now.isRelay() && theirs != null && theirs.file().equals(end.file()) && theirs.offset() < end.offset()) {
            // After a reset to the same name, the dump waits in the deleted file and sends heartbeats.
            listener.onOutdated("the source's binlog has shrunk to " + theirs);
        } else if (upstream.config().semiSync() && !SemiSync.hasPlugin(atStart) && SemiSync.hasPlugin(now)) {
            listener.onOutdated("the source has loaded the semi-sync plugin, which serves only new dumps");
        } else if (addresses.size() > 1 && !now.isWritable()) {
            return lookForSuccessor(now.newest().uuid());
        }
        return CompletableFuture.completedFuture(TrySyncOutcome.NONE);
    }

    /** A second connection failed. Returns whether that has ended the stream. */
    public boolean endsOn(SyncFailure failure) {
        if (failure.isLoop()) {
            listener.onLoopFound(failure);
        }
        return failure.isLoop();
    }

    private Position storedEnd() {
        Segment active = upstream.store().view().active();
        return new Position(active.name(), active.size());
    }

    private boolean isIdle() {
        return storedEnd().equals(end) && upstream.nanoTime() - grewNanos > idleNanos();
    }

    private long idleNanos() {
        return IDLE_TIMEOUTS * upstream.config().readTimeout().toNanos();
    }

    private CompletableFuture<TrySyncOutcome> lookForSuccessor(UUID demoted) {
        SourceSelector candidates = new SourceSelector(dialer, upstream.store(), () -> {});
        return candidates.choose(addresses).thenApply(chosen -> {
            dialer.hangUp(chosen);
            String why = candidates.passedOver();
            if (why != null && !why.equals(passedOver)) {
                upstream.operatorLog().warn("The relay stays with its read-only source: " + why);
            }
            passedOver = why;
            if (!chosen.facts().newest().uuid().equals(demoted)) {
                listener.onOutdated("the source is read-only, and " + chosen.endpoint() + " is writable");
            }
            return TrySyncOutcome.NONE;
        });
    }
}
