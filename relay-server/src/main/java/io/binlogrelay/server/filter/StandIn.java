package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.storage.lookup.Placement;

/**
 * The BEGIN and Xid that make an empty transaction of one that has no such events to keep: withheld DDL, or a compressed
 * or XA transaction with nothing left. The BEGIN starts where the replaced events do and the Xid ends where they do, so
 * the places at which clients take their checkpoints are the source's. Together they are smaller than what they replace,
 * which matters because a replica stops if it has counted more bytes than a heartbeat says.
 */
public final class StandIn {
    private StandIn() {}

    /** Whether a stand-in for the event would have an edge at this offset, so that a client may have got it from there. */
    public static boolean mayHaveEdgeAt(long offset, Placement.InsideEvent inside, Checksum checksum) {
        return offset == inside.eventStart() + ArtificialEvents.beginBytes(checksum)
                || offset == inside.after() - ArtificialEvents.xidBytes(checksum);
    }

    static int bytes(Checksum checksum) {
        return ArtificialEvents.beginBytes(checksum) + ArtificialEvents.xidBytes(checksum);
    }
}
