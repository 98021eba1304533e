package io.binlogrelay.server.upstream.repair;

import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpReceiver;
import io.binlogrelay.server.upstream.ingest.DumpRequester;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SideConnection;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Fetches damaged closed files again while the stream goes on: one at a time, oldest first. Loop only. */
public final class RepairScheduler {
    private final SessionId session;
    private final SideConnection side;
    private final DumpRequester requester;
    private final BinlogStore store;
    private final Counters counters;
    private final OperatorLog operatorLog;

    /** The dump of the repair under way. */
    private @Nullable DumpReceiver receiver;

    public RepairScheduler(
            SessionId session,
            SideConnection side,
            DumpRequester requester,
            BinlogStore store,
            Counters counters,
            OperatorLog operatorLog) {
        this.session = session;
        this.side = side;
        this.requester = requester;
        this.store = store;
        this.counters = counters;
        this.operatorLog = operatorLog;
    }

    /** The active file cannot be replaced while the stream appends to it, so its repair takes a new session. */
    public boolean needsNewSession() {
        return store.view().active().awaitsRepair();
    }

    public void tick(long now) {
        if (receiver != null) {
            receiver.tick(now);
        }
        if (side.isFree(now)) {
            store.view().segments().stream()
                    .filter(segment -> segment.next() != null && segment.awaitsRepair())
                    .findFirst()
                    .ifPresent(damaged ->
                            side.run(source -> fetch(source, damaged)).whenComplete((done, failure) -> close()));
        }
    }

    /** Ends the repair under way, if there is one. The session must be fenced, or that repair over. */
    public void close() {
        if (receiver != null) {
            receiver.close();
            receiver = null;
        }
    }

    private CompletableFuture<Void> fetch(Source source, Segment segment) {
        Generation current = store.view().active().generation();
        if (source.facts().originOf(current) == null) {
            throw SyncFailure.unfit("it reached another server");
        }
        RepairCopy copy = new RepairCopy(store.writer(), segment, counters, operatorLog);
        Generation stored = segment.generation();
        Origin origin = source.facts().originOf(stored);
        // A MySQL server that wrote an earlier generation may have been reset since, and have other files by the same
        // names. A parent relay keeps its generations apart.
        if (origin == null
                || !(stored.equals(current) || (origin.viaRelay() && origin.generation() == stored.number()))) {
            return side.runOnWriter(() -> copy.giveUp("it came from an earlier source"));
        }
        operatorLog.warn("The relay is " + copy.purpose());
        receiver = requester.start(session, source, copy.from(origin));
        return receiver.result();
    }
}
