package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.segment.BlockEvents;

/**
 * What a dump by GTID does not send. The two sets stay apart because clients share each of them, and a union would be a
 * copy for every client.
 *
 * @param inherited what the generations that the dump has left held
 */
record ClientGtids(GtidSet asked, GtidSet inherited) {
    /**
     * Where the run of transactions ends that the dump skips ({@code inSet}) or sends (not {@code inSet}). That is at the
     * first transaction from {@code from} on that is of the other kind or anonymous, or else at the chunk's end.
     */
    long runEnd(BlockEvents chunk, long from, boolean inSet) {
        long at = chunk.nextTransaction(from);
        if (!inSet
                && at < chunk.lastTransaction()
                && !chunk.summary().anonymous()
                && !intersects(chunk.summary().gtids())) {
            // The block's summary shows that none is in the set. It leaves out a last transaction that ends in a
            // later block, so that one is still checked.
            at = chunk.lastTransaction();
        }
        for (; at < chunk.end(); at = chunk.nextTransaction(at + 1)) {
            Gtid gtid = chunk.gtidAt(at);
            if (gtid == null || contains(gtid) != inSet) {
                break;
            }
        }
        return at;
    }

    private boolean contains(Gtid gtid) {
        return asked.contains(gtid) || inherited.contains(gtid);
    }

    private boolean intersects(GtidSet other) {
        return asked.intersects(other) || inherited.intersects(other);
    }
}
