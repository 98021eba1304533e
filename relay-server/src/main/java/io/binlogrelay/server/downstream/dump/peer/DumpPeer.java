package io.binlogrelay.server.downstream.dump.peer;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.command.DumpRequest;
import org.jspecify.annotations.Nullable;

/**
 * A dump's client, as its request and its user variables describe it.
 *
 * @param checksum the algorithm that it declared; null if it never said that it understands checksums
 * @param heartbeatNanos 0 for none
 * @param childRelay the client is another relay. It gets the stored bytes untouched, and one generation per dump
 */
public record DumpPeer(
        DumpCaller caller,
        DumpRequest request,
        @Nullable String uuid,
        @Nullable Checksum checksum,
        long heartbeatNanos,
        boolean childRelay) {
    private static final int MAX_UUID_CHARS = 36;

    public static DumpPeer of(DumpCaller caller, DumpRequest request) {
        String uuid = variable(caller, "replica_uuid", "slave_uuid");
        String checksum = variable(caller, "source_binlog_checksum", "master_binlog_checksum");
        String period = variable(caller, "source_heartbeat_period", "master_heartbeat_period");
        return new DumpPeer(
                caller,
                request,
                uuid == null || uuid.isEmpty() ? null : uuid.substring(0, Math.min(uuid.length(), MAX_UUID_CHARS)),
                checksum == null ? null : checksum.equalsIgnoreCase("CRC32") ? Checksum.CRC32 : Checksum.NONE,
                period != null && period.matches("\\d{1,18}(\\.\\d*)?") ? (long) Double.parseDouble(period) : 0,
                caller.userVariable().apply("binlog_relay_mirror") != null);
    }

    private static @Nullable String variable(DumpCaller caller, String name, String oldName) {
        String value = caller.userVariable().apply(name);
        return value != null ? value : caller.userVariable().apply(oldName);
    }

    /** A real MySQL replica, as opposed to a library or mysqlbinlog. */
    public boolean isReplica() {
        return caller.program().equals("mysqld");
    }

    /**
     * A client dumps on one connection at a time. If it is already being served on a later one, this request was delayed
     * on a link that it has given up. Fencing the later session for it would stop the client for good. One that did
     * mean to use its earlier connection only has to connect again.
     */
    public boolean isOutdatedBy(DumpPeer sameIdentity) {
        // Connection ids go round after 2^31 - 1, so the shorter way from one to the other tells which is later.
        int later = Math.floorMod(sameIdentity.caller.connectionId() - caller.connectionId(), Integer.MAX_VALUE);
        return later > 0 && later < Integer.MAX_VALUE / 2;
    }

    /** Account and uuid, or else account and server id: the same after a reconnect. Null if it has neither. */
    @Nullable
    public String identity() {
        if (uuid != null) {
            return caller.user() + " (uuid " + uuid + ")";
        }
        return request.serverId() == 0 ? null : caller.user() + " (server id " + request.serverId() + ")";
    }

    @Override
    public String toString() {
        return "%s@%s (connection %d, server id %d%s)"
                .formatted(
                        caller.user(),
                        caller.address(),
                        caller.connectionId(),
                        request.serverId(),
                        uuid == null ? "" : ", uuid " + uuid);
    }
}
