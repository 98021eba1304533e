package io.binlogrelay.server.upstream;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import org.jspecify.annotations.Nullable;

/**
 * The dump that an attempt asks for, and what becomes of it.
 *
 * @param purpose for the status and the log
 * @param lasting whether this is the stream that keeps the store current, as opposed to a short errand before it
 */
record Plan(String purpose, Position from, @Nullable GtidSet gtids, boolean lasting, DumpSink sink) {
    static Plan stream(String purpose, Position from, DumpSink sink) {
        return new Plan(purpose, from, null, true, sink);
    }

    static Plan errand(String purpose, Position from, DumpSink sink) {
        return new Plan(purpose, from, null, false, sink);
    }
}
