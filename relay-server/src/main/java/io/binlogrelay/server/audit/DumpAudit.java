package io.binlogrelay.server.audit;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.ServerError;
import org.jspecify.annotations.Nullable;

/**
 * Writes the lines of one dump: its start and its end, or else its refusal. One that is given up while it waits for its
 * start has only an end. The dump's event loop only.
 */
public final class DumpAudit {

    /** Printing a larger set would hold up the event loop, only for the text to be cut. */
    private static final long MAX_PRINTED_SET_HEAP_BYTES = 64 << 10;

    /** Why a dump ended. */
    public enum Ending {
        /** The client closed the connection, or the link broke. */
        DISCONNECTED,
        /** The client had asked to stop at the end of the log, or is a relay at the end of a generation. */
        FINISHED,
        /** The same client began a newer dump. */
        REPLACED,
        WRITE_TIMEOUT,
        /** With error 1236, which stops a replica for good. */
        ERROR,
        /** By the relay, for the client to try again. */
        CLOSED,
        KILLED,
        SHUTDOWN
    }

    private final ClientAudit client;
    private final DumpRequest request;
    private final @Nullable String uuid;

    private @Nullable Position from;
    private @Nullable Ending ending;
    private @Nullable String reason;

    /** @param uuid the replica's server_uuid, if it gave one */
    public DumpAudit(ClientAudit client, DumpRequest request, @Nullable String uuid) {
        this.client = client;
        this.request = request;
        this.uuid = uuid;
    }

    /** For a request that never became a dump, as it could not be read or kept. */
    public static void rejected(ClientAudit client, ServerError error) {
        client.recordWithinQuota(
                AuditEvent.DUMP_REFUSED, line -> line.with("cause", "rejected").with("reason", error.message()));
    }

    public void started(Position start) {
        from = start;
        client.record(AuditEvent.DUMP_START, line -> withRequest(line).with("from", start.toString()));
    }

    /** Notes why the connection is about to close. The first cause counts. */
    public void ends(Ending cause, @Nullable String message) {
        if (ending == null) {
            ending = cause;
            reason = message;
        }
    }

    /** Call once, when the connection has closed. */
    public void closed(Position reached, long sentBytes) {
        Position start = from;
        Ending cause = ending != null ? ending : client.closeCause();
        boolean refused = start == null && (cause == Ending.ERROR || cause == Ending.CLOSED);
        client.record(refused ? AuditEvent.DUMP_REFUSED : AuditEvent.DUMP_END, line -> {
            withRequest(line);
            if (start != null) {
                line.with("from", start.toString()).with("to", reached.toString());
            }
            return line.with("bytes", sentBytes)
                    .with("cause", cause)
                    .with("reason", ending != null ? reason : client.closeReason());
        });
    }

    private AuditLine withRequest(AuditLine line) {
        GtidSet has = request.gtids();
        line.with("server_id", request.serverId()).with("uuid", uuid);
        if (has == null || !request.file().isEmpty()) {
            line.with("asked", request.file() + ":" + request.position());
        }
        if (has != null) {
            boolean printable = has.heapBytes() <= MAX_PRINTED_SET_HEAP_BYTES;
            line.with("has_gtids", printable ? has.toString() : "...");
        }
        return line;
    }
}
