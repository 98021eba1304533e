package io.binlogrelay.server.sql.state;

import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.SyncerControl;
import java.time.InstantSource;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.function.Supplier;

/**
 * The parts of the relay that SQL reports on and controls.
 *
 * @param config the current one, which a reload may replace
 * @param blocking for work that waits for a disk or is too long for an event loop
 */
public record Services(
        Binlogs log,
        Sessions sessions,
        SyncerControl syncer,
        Counters counters,
        OperatorLog operatorLog,
        Supplier<RelayConfig> config,
        UUID uuid,
        InstantSource clock,
        Executor blocking) {}
