package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.trysync.DumpPlan;
import java.util.concurrent.CompletableFuture;

/** Requests the dump of a {@link DumpPlan}. */
public final class DumpRequester {
    private DumpRequester() {}

    /**
     * Loop only. The caller ticks the feed, and fences it in the end.
     *
     * <p>An errand gives no uuid and server id 0, so it cannot evict the lasting dump and ends where the log ends.
     */
    public static DumpReceiver start(Upstream upstream, Source source, DumpPlan plan) {
        SourceConnection connection = source.connection();
        Upstream.Identity relay = upstream.relay();
        boolean semiSync = plan.lasting()
                && upstream.config().semiSync()
                && !source.facts().isRelay();

        // Each under its old and its new name.
        StringBuilder settings =
                new StringBuilder("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE'");
        if (plan.lasting()) {
            settings.append(", @master_heartbeat_period = %1$s, @source_heartbeat_period = %1$s"
                    .formatted(upstream.config().heartbeatPeriod().toNanos()));
            settings.append(", @slave_uuid = '%1$s', @replica_uuid = '%1$s'".formatted(relay.uuid()));
        }
        if (semiSync) {
            settings.append(", @rpl_semi_sync_slave = 1, @rpl_semi_sync_replica = 1");
        }
        if (source.facts().isRelay() && plan.gtids() == null) {
            settings.append(", @binlog_relay_mirror = 1");
        }

        DumpReceiver feed = new DumpReceiver(upstream, connection, plan.sink(), semiSync);
        DumpRequest request = new DumpRequest(
                plan.lasting() ? DumpRequest.HEARTBEAT_V2 : DumpRequest.NON_BLOCKING,
                plan.lasting() ? relay.serverId() : 0,
                plan.from().file(),
                plan.from().offset(),
                plan.gtids());
        connection
                .query(settings.toString())
                .thenCompose(reply -> {
                    if (reply instanceof Reply.Failed failed) {
                        throw SyncFailure.ofServer(failed.error());
                    }
                    return plan.lasting()
                            ? connection.register(
                                    relay.serverId(),
                                    relay.address().host(),
                                    relay.address().port())
                            : CompletableFuture.completedFuture(reply);
                })
                .thenAccept(reply -> {
                    if (reply instanceof Reply.Failed failed) {
                        throw SyncFailure.missingGrant(source.user(), failed.error());
                    }
                    upstream.counters().increment(Counter.TRY_SYNCS);
                    connection.dump(request, feed);
                })
                .whenComplete((sent, failure) -> {
                    if (failure != null) {
                        feed.result().completeExceptionally(failure);
                    }
                });
        return feed;
    }
}
