package io.binlogrelay.server.downstream.dump.peer;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.command.DumpRequest;
import org.jspecify.annotations.Nullable;

/**
 * A client as its request and its user variables describe it.
 *
 * @param checksum what it declared; null if it never said that it understands checksums
 * @param heartbeatNanos 0 for none
 * @param mirror another relay: it gets the stored bytes untouched, and one generation per dump
 */
public record DumpPeer(
        DumpCaller client,
        DumpRequest request,
        @Nullable String uuid,
        @Nullable Checksum checksum,
        long heartbeatNanos,
        boolean mirror) {
    private static final int MAX_UUID_CHARS = 36;

    public static DumpPeer of(DumpCaller client, DumpRequest request) {
        String uuid = variable(client, "replica_uuid", "slave_uuid");
        String checksum = variable(client, "source_binlog_checksum", "master_binlog_checksum");
        String period = variable(client, "source_heartbeat_period", "master_heartbeat_period");
        return new DumpPeer(
                client,
                request,
                uuid == null || uuid.isEmpty() ? null : uuid.substring(0, Math.min(uuid.length(), MAX_UUID_CHARS)),
                checksum == null ? null : checksum.equalsIgnoreCase("CRC32") ? Checksum.CRC32 : Checksum.NONE,
                period != null && period.matches("\\d{1,18}(\\.\\d*)?") ? (long) Double.parseDouble(period) : 0,
                client.userVariable().apply("binlog_relay_mirror") != null);
    }

    private static @Nullable String variable(DumpCaller client, String name, String oldName) {
        String value = client.userVariable().apply(name);
        return value != null ? value : client.userVariable().apply(oldName);
    }

    /** A real MySQL replica, as opposed to a library or mysqlbinlog. */
    public boolean isReplica() {
        return client.program().equals("mysqld");
    }

    /**
     * A replica has one connection at a time. So its request on an earlier one was held up on a link that it has given
     * up, and fencing the later one would stop it for good.
     */
    public boolean hasLeftFor(DumpPeer sameIdentity) {
        return isReplica() && sameIdentity.isReplica() && client.connectionId() < sameIdentity.client.connectionId();
    }

    /** The same after a reconnect; null if nothing identifies the client. */
    @Nullable
    public String identity() {
        if (uuid != null) {
            return client.user() + " (uuid " + uuid + ")";
        }
        return request.serverId() == 0 ? null : client.user() + " (server id " + request.serverId() + ")";
    }

    @Override
    public String toString() {
        return "%s@%s (connection %d, server id %d%s)"
                .formatted(
                        client.user(),
                        client.address(),
                        client.connectionId(),
                        request.serverId(),
                        uuid == null ? "" : ", uuid " + uuid);
    }
}
