package io.binlogrelay.storage.lookup;

import io.binlogrelay.protocol.gtid.Gtid;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Where an offset lies among the events of a file. */
public sealed interface Placement {
    /** Between transactions, or at the visible end. */
    record Boundary() implements Placement {}

    /**
     * @param before the nearest transaction boundary before it, and {@code after} the one after
     * @param eventStart of the event that holds it
     */
    record InsideEvent(long before, long after, long eventStart) implements Placement {}

    /**
     * At an event of a transaction, but not its first.
     *
     * @param gtid null if the transaction is anonymous
     * @param atXid the event is the closing Xid
     * @param undoable the transaction holds only row changes and ends in Xid, so a replica can roll it back
     * @param changeBefore some change precedes the offset
     * @param tableMaps the Table_map events of the statement that is open at the offset, as stored
     */
    record InsideTransaction(
            long start,
            long end,
            @Nullable Gtid gtid,
            boolean atXid,
            boolean undoable,
            boolean changeBefore,
            List<byte[]> tableMaps)
            implements Placement {}
}
