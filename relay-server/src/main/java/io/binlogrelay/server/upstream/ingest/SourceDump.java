package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import org.jspecify.annotations.Nullable;

/**
 * A dump to ask the source for, and where its events go.
 *
 * @param gtids null for a dump by file and position
 * @param streaming true for the dump that keeps the store current. Any other is a one-shot dump: it is run only to learn
 *     or fetch something, and its connection is then closed, since a MySQL connection carries only one dump
 */
public record SourceDump(Position from, @Nullable GtidSet gtids, boolean streaming, DumpSink sink) {
    public static SourceDump streaming(Position from, DumpSink sink) {
        return new SourceDump(from, null, true, sink);
    }

    public static SourceDump oneShot(Position from, @Nullable GtidSet gtids, DumpSink sink) {
        return new SourceDump(from, gtids, false, sink);
    }
}
