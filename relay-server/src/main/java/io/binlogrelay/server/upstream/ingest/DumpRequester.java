package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.RelayIdentity;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import java.util.concurrent.CompletableFuture;

/** Sends the source the commands that start a dump, as a replica does. Loop only. */
public final class DumpRequester {
    private final RelayIdentity relay;
    private final SourceConfig config;
    private final SyncerThreads threads;
    private final Counters counters;

    public DumpRequester(RelayIdentity relay, SourceConfig config, SyncerThreads threads, Counters counters) {
        this.relay = relay;
        this.config = config;
        this.threads = threads;
        this.counters = counters;
    }

    /**
     * The caller ticks the receiver, and closes it in the end.
     *
     * <p>A one-shot dump gives no uuid, so the source does not evict the streaming dump for it. It is non-blocking and
     * gives server id 0, so it ends where the source's binlog ends.
     */
    public DumpReceiver start(SessionId session, Source source, SourceDump dump) {
        assert threads.inLoop();
        SourceConnection connection = source.connection();
        boolean fromRelay = source.facts().isRelay();
        boolean semiSync = dump.streaming() && config.semiSync() && !fromRelay;
        DumpReceiver receiver =
                new DumpReceiver(session, connection, dump.sink(), semiSync, config.readTimeout(), threads, counters);
        DumpRequest request = new DumpRequest(
                dump.streaming() ? DumpRequest.HEARTBEAT_V2 : DumpRequest.NON_BLOCKING,
                dump.streaming() ? relay.serverId() : 0,
                dump.from().file(),
                dump.from().offset(),
                dump.gtids());
        connection
                .query(settings(dump, semiSync, fromRelay))
                .thenCompose(reply -> {
                    if (reply instanceof Reply.Failed failed) {
                        throw SyncFailure.ofServer(failed.error());
                    }
                    // COM_REGISTER_SLAVE waits for the account lock, which the dump does not need.
                    return dump.streaming() && !source.mayBeLocked()
                            ? connection.register(
                                    relay.serverId(),
                                    relay.address().host(),
                                    relay.address().port())
                            : CompletableFuture.completedFuture(reply);
                })
                .thenAccept(reply -> {
                    // Registering only fills SHOW REPLICAS, so any other refusal, as of a long host name, does no harm.
                    if (reply instanceof Reply.Failed failed && isDenial(failed.error())) {
                        throw SyncFailure.missingGrant(source.user(), failed.error());
                    }
                    counters.increment(Counter.TRY_SYNCS);
                    connection.dump(request, receiver);
                })
                .whenComplete((sent, failure) -> {
                    if (failure != null) {
                        receiver.result().completeExceptionally(failure);
                    }
                });
        return receiver;
    }

    private static boolean isDenial(ServerError error) {
        return error.code() == ServerError.ACCESS_DENIED || error.code() == ServerError.PRIVILEGE_MISSING;
    }

    /** MySQL renamed these variables in 8.0.26, so each is set under both of its names. */
    private String settings(SourceDump dump, boolean semiSync, boolean fromRelay) {
        StringBuilder settings =
                new StringBuilder("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE'");
        if (dump.streaming()) {
            settings.append(", @master_heartbeat_period = %1$s, @source_heartbeat_period = %1$s"
                    .formatted(config.heartbeatPeriod().toNanos()));
            settings.append(", @slave_uuid = '%1$s', @replica_uuid = '%1$s'".formatted(relay.uuid()));
        }
        if (semiSync) {
            settings.append(", @rpl_semi_sync_slave = 1, @rpl_semi_sync_replica = 1");
        }
        if (fromRelay && dump.gtids() == null) {
            // Asks a parent relay for its stored bytes untouched, one generation per dump.
            settings.append(", @binlog_relay_mirror = 1");
        }
        return settings.toString();
    }
}
