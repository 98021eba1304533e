package io.binlogrelay.protocol.command;

import io.binlogrelay.protocol.gtid.GtidSet;
import org.jspecify.annotations.Nullable;

/**
 * COM_BINLOG_DUMP or COM_BINLOG_DUMP_GTID.
 *
 * @param file empty for the oldest file or, with GTIDs, for wherever the set leads
 * @param gtids what the client already has; null in a dump by position
 */
public record DumpRequest(
        int flags,
        long serverId,
        String file,
        long position,
        @Nullable GtidSet gtids) {
    public static final int NON_BLOCKING = 0x01;
    public static final int HEARTBEAT_V2 = 0x02;

    /** Whether the dump waits at the end of the log. Server id 0 never does, whatever the flags say. */
    public boolean blocking() {
        return (flags & NON_BLOCKING) == 0 && serverId != 0;
    }
}
