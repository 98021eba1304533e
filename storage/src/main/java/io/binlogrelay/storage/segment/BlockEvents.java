package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.storage.index.Block;
import org.jspecify.annotations.Nullable;

/** About a block of a file in a form that a dump can send: whole, or as a filter leaves it. All offsets are the file's. */
public interface BlockEvents {
    long start();

    long end();

    /** Covers at least the transactions that start here, but for the last. */
    Block.Summary summary();

    /** Where the event that starts at {@link #start} ends, if it is sent and goes on in a later block; else at most {@link #end}. */
    long firstEventEnd();

    /** Where the first transaction from the offset on starts; {@link #end} if none does here. */
    long nextTransaction(long offset);

    /** Where the last transaction that starts here starts; {@link #end} if none does. */
    long lastTransaction();

    /** The GTID of the transaction that starts at the offset; null if it is anonymous. */
    @Nullable
    Gtid gtidAt(long offset);

    /** Seconds since 1970 of an event at or shortly before the offset; 0 if that is not known. */
    long timestampAt(long offset);

    /** The event that starts at the offset; of a large one, as much as is here. */
    EventView eventAt(long offset);
}
