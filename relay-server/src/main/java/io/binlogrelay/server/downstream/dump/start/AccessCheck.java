package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import org.jspecify.annotations.Nullable;

/** Refuses the dumps that an account may not have, and the clients to which a filtered stream would do harm. */
public final class AccessCheck {
    private AccessCheck() {}

    public static @Nullable Refusal refusalFor(DumpPeer peer) {
        Access access = peer.caller().access();
        if (!access.dump()) {
            return Refusal.fatal("Access denied; this account has dump = false on the relay, so it gets no stream");
        }
        if (!access.filter().restricts()) {
            return null;
        }
        if (peer.childRelay()) {
            return Refusal.fatal("This account has a table filter, and a relay stores only whole files. Give the child"
                    + " relay an account without tables and exclude_tables, and set the filter on the child");
        }
        if (peer.isReplica() && peer.request().gtids() == null) {
            return Refusal.fatal("This account has a table filter, so a replica needs SOURCE_AUTO_POSITION = 1. By"
                    + " position it counts the bytes that it receives, and would resume at a wrong place after what the"
                    + " filter leaves out. Without GTIDs, use an unfiltered account and replicate-do-table");
        }
        return null;
    }
}
