package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.downstream.dump.start.GtidStart;
import io.binlogrelay.server.downstream.dump.start.PositionStart;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.BinlogStore;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What all sessions of one relay use.
 *
 * @param stalledBytes written to clients that are not taking them
 */
record Shared(
        DumpService.Settings settings,
        BinlogStore store,
        ChunkCache chunks,
        GtidStart byGtid,
        PositionStart byPosition,
        Executor disk,
        StartSearchQueue searches,
        Supplier<@Nullable SourceEnd> sourceEnd,
        Counters counters,
        OperatorLog operatorLog,
        AtomicLong stalledBytes) {}
