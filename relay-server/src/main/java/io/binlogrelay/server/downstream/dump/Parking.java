package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.peer.Refusal;
import io.binlogrelay.server.downstream.dump.start.AheadOfRelay;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A session's wait for what the store lacks: bytes still to come, or a damaged file's repair. Event loop only. */
final class Parking {
    private static final long SLOW_SEARCH_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Shared shared;
    private final DumpPeer peer;
    private final long requestedNanos;

    private String reason = "";
    private @Nullable Segment awaitedRepair;

    /** The place that the client was told it stands at. */
    private @Nullable Position announced;

    Parking(Shared shared, DumpPeer peer, long requestedNanos) {
        this.shared = shared;
        this.peer = peer;
        this.requestedNanos = requestedNanos;
    }

    /** Only a session's first wait is counted and logged. */
    void begin(String why) {
        if (reason.isEmpty()) {
            shared.counters().increment(Counter.PARKED_DUMPS);
            shared.operatorLog().info(peer + " waits: " + why);
        }
        reason = why;
    }

    /** A client whose start takes long to find needs heartbeats too, or it would time out and ask again. */
    boolean isSearchSlow(long now) {
        return now - requestedNanos > SLOW_SEARCH_NANOS;
    }

    void awaitRepairOf(String file) {
        awaitedRepair = shared.store().view().find(file);
    }

    /**
     * For a session that has not started.
     *
     * @throws Refusal if waiting cannot help, or has lasted too long
     */
    boolean mayLookForStart(long now) {
        SourceEnd source = shared.sourceEnd().get();
        if (source != null && source.asOfNanos() - requestedNanos > 0) {
            // Before anything else: by now the source may have written other bytes up to the requested place.
            AheadOfRelay.judge(peer.request(), shared.store().view(), source);
        }
        return mayGoOn(now - requestedNanos);
    }

    /** @throws Refusal if waiting cannot help, or has lasted too long */
    boolean mayGoOn(long waitedNanos) {
        if (waitedNanos > shared.settings().parkTimeout().toNanos()) {
            throw Refusal.temporary("it has waited for park_timeout, and " + reason);
        }
        Segment.Damage damage = awaitedRepair == null || awaitedRepair.isPurged() ? null : awaitedRepair.damage();
        if (damage == null) {
            awaitedRepair = null;
        } else if (damage.lost()) {
            throw Refusal.lost(damage.fault());
        }
        return damage == null;
    }

    /**
     * For a session that has not started. A replica takes heartbeats only for the place it was last told of, and checks
     * them as its last Format_description says.
     */
    void heartbeat(DumpWriter output) {
        StoreView view = shared.store().view();
        if (peer.mirror() || view.isEmpty()) {
            return;
        }
        FileIndex borrowed = shared.store().reader().indexInMemory(view.active());
        if (announced == null && borrowed != null) {
            DumpRequest request = peer.request();
            // A client that drops now comes back with this place, so "no name" must be told as the file that it means.
            String file = request.file().isEmpty()
                    ? view.segments(view.history().get(0)).get(0).servedName()
                    : request.file();
            announced = AheadOfRelay.isByGtid(request)
                    ? new Position(view.active().servedName(), Position.FIRST_OFFSET)
                    : new Position(file, request.position());
            FormatDescription description = borrowed.head().description();
            output.rotate(announced);
            output.description(description, description.positionless());
        }
        if (announced != null) {
            output.heartbeat(announced);
        }
    }
}
