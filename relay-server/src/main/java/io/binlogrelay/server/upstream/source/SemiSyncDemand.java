package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.client.SourceConnection;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * What a server's commits ask of this relay, as the server says just now. The check command and a reload both go by it.
 *
 * @param variables the server's global ones
 * @param otherAcknowledgers the semi-sync replicas that are connected, without this relay
 */
public record SemiSyncDemand(Map<String, String> variables, long otherAcknowledgers) {
    /** A parent relay's: it takes no acknowledgements. */
    static final SemiSyncDemand NONE = new SemiSyncDemand(Map.of(), 0);

    /** @param connected whether this relay streams from the server, whose count then includes it */
    public static CompletableFuture<SemiSyncDemand> read(
            SourceConnection connection, Map<String, String> variables, boolean connected) {
        return connection
                .query("SHOW GLOBAL STATUS LIKE 'Rpl_semi_sync_%_clients'")
                .thenApply(reply -> {
                    long clients = reply instanceof Reply.Rows counts
                            ? counts.byName().values().stream()
                                    .mapToLong(count -> number(count, 0))
                                    .sum()
                            : 0;
                    return new SemiSyncDemand(variables, Math.max(0, connected ? clients - 1 : clients));
                });
    }

    /** Whether a commit would wait, until the semi-sync timeout, if this relay did not acknowledge it. */
    public boolean needsThisRelay() {
        String replica = hasOldNames() ? "slave" : "replica";
        return SemiSyncObstacle.isEnabled(variables)
                && !"OFF".equals(variables.get(variable("wait_no_" + replica)))
                && otherAcknowledgers
                        < number(variables.getOrDefault(variable("wait_for_" + replica + "_count"), ""), 1);
    }

    /** The full name of one of the plugin's variables on this server. */
    public String variable(String suffix) {
        return (hasOldNames() ? "rpl_semi_sync_master_" : "rpl_semi_sync_source_") + suffix;
    }

    private boolean hasOldNames() {
        return SemiSyncObstacle.switchName(variables).contains("master");
    }

    private static long number(String text, long otherwise) {
        return text.matches("\\d{1,9}") ? Long.parseLong(text) : otherwise;
    }
}
