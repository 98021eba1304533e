package io.binlogrelay.server.archive.follow;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.work.ArchiveContext;
import java.util.HashMap;
import java.util.Map;

/**
 * Remembers which histories other than the followed one have had more than the store, while the store stood still. Two living
 * relays that have failed over to different servers are each ahead in turn, and the store must not change between them. For one
 * thread.
 */
final class OtherHistories {
    private record Seen(long nanos, GtidSet executed) {}

    private final ArchiveContext context;
    private final Map<Long, Seen> firstSeen = new HashMap<>();

    OtherHistories(ArchiveContext context) {
        this.context = context;
    }

    void storeHasGrown() {
        firstSeen.clear();
    }

    /** Whether the followed relay has had time enough to ship what that history has. */
    boolean hasBeenAheadForLong(ArchivedHistory history, GtidSet executed) {
        return context.hasPassed(context.takeoverTime(), seen(history, executed).nanos());
    }

    /** Whether that history has got more meanwhile, so that its relay is alive. */
    boolean hasGrown(ArchivedHistory history, GtidSet executed) {
        return !seen(history, executed).executed().equals(executed);
    }

    private Seen seen(ArchivedHistory history, GtidSet executed) {
        return firstSeen.computeIfAbsent(history.serverId(), first -> new Seen(context.now(), executed));
    }
}
