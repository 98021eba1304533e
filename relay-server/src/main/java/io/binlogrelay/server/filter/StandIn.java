package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.storage.lookup.Placement;

/**
 * The two made-up events of an empty transaction. They take the place of all that follows its GTID event.
 *
 * <p>Most clients get them only if the transaction has no such events to keep: withheld DDL, or a compressed or XA
 * transaction with nothing left. They are then a BEGIN that starts where the replaced events do and an Xid that ends where
 * they do, so the places at which clients take their checkpoints are the source's.
 *
 * <p>A replica always gets a BEGIN and a COMMIT, as MySQL writes an empty transaction. With workers that go by database it
 * stops at an Xid that follows no table. Those two can be a few bytes longer than what they replace.
 */
public final class StandIn {
    private StandIn() {}

    /** Whether a stand-in for the event would have an edge at this offset, so that a client may have got it from there. */
    public static boolean mayHaveEdgeAt(long offset, Placement.InsideEvent inside, Checksum checksum) {
        return offset == inside.eventStart() + ArtificialEvents.beginBytes(checksum)
                || offset == inside.after() - ArtificialEvents.xidBytes(checksum);
    }

    static int bytes(boolean replica, Checksum checksum) {
        return ArtificialEvents.beginBytes(checksum)
                + (replica ? ArtificialEvents.commitBytes(checksum) : ArtificialEvents.xidBytes(checksum));
    }

    /** @param first the first event that is replaced, at {@code start} */
    static void add(BlockBuilder out, EventView first, long start, long end, boolean replica, Checksum checksum) {
        long beginEnd = start + ArtificialEvents.beginBytes(checksum);
        out.event(start, EventView.of(ArtificialEvents.begin(first, beginEnd, checksum)));
        if (replica) {
            out.append(EventView.of(ArtificialEvents.commit(first, end, checksum)));
        } else {
            out.event(
                    end - ArtificialEvents.xidBytes(checksum),
                    EventView.of(ArtificialEvents.xid(first, end, checksum)));
        }
    }
}
