package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.gtid.Gtid;
import org.jspecify.annotations.Nullable;

/** What a filter does with one transaction, or with one event that belongs to none. Immutable. */
public final class Plan {
    final long start;
    final long end;

    /** Null unless it is a transaction with a GTID. */
    final @Nullable Gtid gtid;

    final Outcome outcome;

    sealed interface Outcome permits Send, Stop {}

    /**
     * @param lengthBytes of all that is sent
     * @param standInStart a {@link StandIn} takes the place of the events from here on; 0 if there is none
     * @param repacking null unless the last event is a compressed transaction that has to be packed again
     */
    record Send(
            Fates fates,
            long lengthBytes,
            BlockMarks marks,
            long standInStart,
            @Nullable Repacking repacking) implements Outcome {}

    Plan(long start, long end, @Nullable Gtid gtid, Outcome outcome) {
        this.start = start;
        this.end = end;
        this.gtid = gtid;
        this.outcome = outcome;
    }

    public long heapBytes() {
        return outcome instanceof Send send
                ? 256
                        + send.fates().heapBytes()
                        + send.marks().heapBytes()
                        + (send.repacking() == null ? 0 : send.repacking().heapBytes())
                : 256;
    }
}
