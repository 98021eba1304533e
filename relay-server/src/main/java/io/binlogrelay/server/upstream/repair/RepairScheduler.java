package io.binlogrelay.server.upstream.repair;

import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpReceiver;
import io.binlogrelay.server.upstream.ingest.DumpRequester;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SideConnection;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Fetches damaged files again while the stream goes on, one at a time. Loop only. */
public final class RepairScheduler {
    private final SessionId session;
    private final SideConnection side;
    private final DumpRequester requester;
    private final SyncerThreads threads;
    private final BinlogStore store;
    private final Repairer repairer;

    /** The dump of the repair under way. */
    private @Nullable DumpReceiver receiver;

    private boolean checkingTimeouts;

    /** Both {@code requester} and {@code threads} have the repair thread in the writer's place. */
    public RepairScheduler(
            SessionId session,
            SideConnection side,
            DumpRequester requester,
            SyncerThreads threads,
            BinlogStore store,
            Repairer repairer) {
        this.session = session;
        this.side = side;
        this.requester = requester;
        this.threads = threads;
        this.store = store;
        this.repairer = repairer;
    }

    /** The active file cannot be replaced while the stream appends to it, so its finished copy takes a new session. */
    public boolean needsNewSession() {
        return store.repairs().hasReadyCopy();
    }

    public void tick(long now) {
        if (receiver != null && !checkingTimeouts) {
            checkTimeouts(receiver, now);
        }
        Segment damaged = side.isFree(now) && !needsNewSession() ? repairer.next(now) : null;
        if (damaged != null) {
            side.run(source -> mend(source, damaged)).whenComplete((done, failure) -> close());
        }
    }

    /** Ends the repair under way, if there is one. The session must be fenced, or that repair over. */
    public void close() {
        if (receiver != null) {
            receiver.close();
            receiver = null;
        }
    }

    /** Waits until the repair thread has stored all that had come by now, so a slow disk is not taken for a dead link. */
    private void checkTimeouts(DumpReceiver dump, long now) {
        checkingTimeouts = true;
        threads.runOnWriter(session, () -> {})
                .whenCompleteAsync(
                        (done, failure) -> {
                            checkingTimeouts = false;
                            if (session.isLive() && dump.equals(receiver)) {
                                dump.tick(now);
                            }
                        },
                        threads.loop());
    }

    /** A failed login does not get here: it is no fault of the file, which keeps its turn. */
    private CompletableFuture<Void> mend(Source source, Segment segment) {
        return threads.callOnWriter(session, () -> repairer.readsAgain(segment))
                .thenComposeAsync(
                        sound -> sound || !session.isLive()
                                ? CompletableFuture.<Void>completedFuture(null)
                                : fetch(source, segment),
                        threads.loop())
                .whenComplete((done, failure) -> {
                    if (failure != null && session.isLive()) {
                        repairer.failed(segment, Reason.of(Completions.cause(failure)));
                    }
                });
    }

    private CompletableFuture<Void> fetch(Source source, Segment segment) {
        Generation current = store.view().active().generation();
        if (source.facts().originOf(current) == null) {
            throw SyncFailure.unfit("it reached another server");
        }
        Generation stored = segment.generation();
        Origin origin = source.facts().originOf(stored);
        // A MySQL server that wrote an earlier generation may have been reset since, and have other files by the same
        // names. A parent relay keeps its generations apart.
        if (origin == null
                || !(stored.equals(current) || (origin.viaRelay() && origin.generation() == stored.number()))) {
            repairer.refused(segment, "it came from an earlier source", Evidence.CERTAIN);
            return CompletableFuture.completedFuture(null);
        }
        RepairCopy copy = repairer.copyBesideStream(segment);
        repairer.began(segment, copy.purpose());
        receiver = requester.start(session, source, copy.from(origin));
        return receiver.result();
    }
}
