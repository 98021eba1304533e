package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;

/**
 * What a dump by GTID does not send. The two sets stay apart because clients share each of them, and a union would be a
 * copy for every client.
 *
 * @param inherited what the generations that the dump has left held
 */
record ClientGtids(GtidSet asked, GtidSet inherited) {
    boolean contains(Gtid gtid) {
        return asked.contains(gtid) || inherited.contains(gtid);
    }

    boolean intersects(GtidSet other) {
        return asked.intersects(other) || inherited.intersects(other);
    }
}
