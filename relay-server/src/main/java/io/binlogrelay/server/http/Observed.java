package io.binlogrelay.server.http;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.storage.segment.StoreView;
import java.time.InstantSource;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * What the HTTP port may read of the relay. None of it may block.
 *
 * @param address of the MySQL port
 * @param listening whether that port takes connections
 */
public record Observed(
        long serverId,
        UUID uuid,
        Endpoint address,
        BooleanSupplier listening,
        Supplier<StoreView> store,
        Supplier<SyncerStatus> syncer,
        Supplier<List<SessionStatus>> sessions,
        Counters counters,
        OperatorLog operatorLog,
        InstantSource clock) {

    /** The source has no say: a relay that has lost it still serves what it holds. */
    boolean isReady() {
        return listening.getAsBoolean() && !store.get().isEmpty();
    }

    static String version() {
        return Objects.requireNonNullElse(Observed.class.getPackage().getImplementationVersion(), "unpackaged");
    }
}
