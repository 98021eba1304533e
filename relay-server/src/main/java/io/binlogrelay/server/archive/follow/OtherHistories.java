package io.binlogrelay.server.archive.follow;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.work.ArchiveContext;
import java.util.HashMap;
import java.util.Map;

/**
 * Remembers which histories have had more than the store, while the store stood still. Two living
 * relays that have failed over to different servers are each ahead in turn, and the store must not change between them. For one
 * thread.
 */
final class OtherHistories {
    private record Seen(long nanos, GtidSet executed) {}

    private final ArchiveContext context;
    private final Map<Long, Seen> firstSeen = new HashMap<>();
    private final Map<Long, String> firstEndHashes = new HashMap<>();

    OtherHistories(ArchiveContext context) {
        this.context = context;
    }

    void storeHasGrown() {
        firstSeen.clear();
        firstEndHashes.clear();
    }

    /** That history is not ahead after all. */
    void forget(ArchivedHistory history) {
        firstSeen.remove(history.serverId());
        firstEndHashes.remove(history.serverId());
    }

    /** Whether the followed relay has had time enough to ship what that history has. */
    boolean hasBeenAheadForLong(ArchivedHistory history, GtidSet executed) {
        return context.hasPassed(context.takeoverTime(), seen(history, executed).nanos());
    }

    /** Whether that history has got more meanwhile, so that its relay is alive. */
    boolean hasGrown(ArchivedHistory history, GtidSet executed) {
        return !seen(history, executed).executed().equals(executed);
    }

    /** As {@link #hasGrown}, for a history whose GTIDs say nothing. */
    boolean hasMoved(ArchiveTip tip) {
        String now = tip.trailer().endHash();
        return !firstEndHashes
                .computeIfAbsent(tip.history().serverId(), first -> now)
                .equals(now);
    }

    private Seen seen(ArchivedHistory history, GtidSet executed) {
        return firstSeen.computeIfAbsent(history.serverId(), first -> new Seen(context.now(), executed));
    }
}
