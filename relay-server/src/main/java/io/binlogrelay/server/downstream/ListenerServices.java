package io.binlogrelay.server.downstream;

import io.binlogrelay.server.downstream.command.PassThrough;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What the listener needs from the rest of the relay. Event loops call all of it, so none of it may block.
 *
 * @param sourceVersion the source's version string, or a stand-in until there has been a source
 * @param hasBinlog false while the store has never held a file; only admins may log in then
 * @param passThrough null if no statement can go to the source
 */
public record ListenerServices(
        Supplier<String> sourceVersion,
        BooleanSupplier hasBinlog,
        Function<Caller, SqlSession> sql,
        Dumps dumps,
        @Nullable Function<PassThrough.Client, PassThrough> passThrough,
        Counters counters,
        OperatorLog operatorLog) {}
