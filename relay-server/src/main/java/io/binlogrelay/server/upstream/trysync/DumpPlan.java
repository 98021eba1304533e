package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import org.jspecify.annotations.Nullable;

/**
 * The dump that an attempt asks for, and what becomes of it.
 *
 * @param purpose for the status and the log
 * @param lasting whether this is the stream that keeps the store current, as opposed to a short errand before it
 */
public record DumpPlan(
        String purpose, Position from, @Nullable GtidSet gtids, boolean lasting, DumpSink sink) {
    static DumpPlan stream(String purpose, Position from, DumpSink sink) {
        return new DumpPlan(purpose, from, null, true, sink);
    }

    public static DumpPlan errand(String purpose, Position from, DumpSink sink) {
        return new DumpPlan(purpose, from, null, false, sink);
    }
}
