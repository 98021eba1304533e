package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;

/**
 * Why a dump is not served, or not served any further. Where MySQL has a text for the cause, the message begins with
 * it, because tools and people search for it. Each rule for a start returns it as it is, as one of its answers.
 *
 * @param fatal the client gets error 1236, which stops a replica for good. Otherwise the connection just closes, and
 *     the client tries again
 */
public record Refusal(boolean fatal, String message)
        implements StartDecision, FileNameResolver.Resolution, OffsetReadings.Choice, TransactionAligner.Alignment {
    private static final int MAX_SET_CHARS = 100;

    public static Refusal fatal(String message) {
        return new Refusal(true, message);
    }

    public static Refusal temporary(String message) {
        return new Refusal(false, message);
    }

    static Refusal unknownFile(String detail) {
        return fatal("Could not find first log file name in binary log index file; " + detail);
    }

    static Refusal beforeStart() {
        return fatal("Client requested source to start replication from position < 4");
    }

    static Refusal pastEnd() {
        return fatal("Client requested source to start replication from position > file size");
    }

    static Refusal insideEvent(Position asked, Placement.InsideEvent place) {
        return fatal(
                "bogus data in log event; %s is inside an event. The nearest transaction starts are %d before and %d after it"
                        .formatted(asked, place.before(), place.after()));
    }

    /** @param alignment names the transaction's start */
    public static Refusal insideSentEvent(Position asked, String alignment) {
        return fatal("bogus data in log event; %s is inside an event. The client %s. Start at that transaction"
                .formatted(asked, alignment.substring(0, alignment.lastIndexOf(';'))));
    }

    static Refusal insideTransaction(Position asked, Placement.InsideTransaction place, String why) {
        return fatal("%s is inside transaction %s, and %s. That transaction starts at %d, and the next at %d"
                .formatted(asked, place.gtid() == null ? "ANONYMOUS" : place.gtid(), why, place.start(), place.end()));
    }

    static Refusal ambiguous(Position one, Position other, String remedy) {
        return fatal("The requested position could mean %s or %s. %s".formatted(one, other, remedy));
    }

    static Refusal purged(GtidSet sent, GtidSet missing) {
        return fatal(
                ("Cannot replicate because the source purged required binary logs. Replicate the missing transactions"
                                + " from elsewhere, or provision a new replica from backup. Consider increasing the source's binary log"
                                + " expiration period. The GTID set sent by the replica is '%s', and the missing transactions are '%s'")
                        .formatted(brief(sent), missing));
    }

    public static Refusal purgedWhileReading(Segment segment) {
        return fatal(
                "Could not open log file; " + segment + " was purged from the relay before this client had read it");
    }

    static Refusal moreGtids(GtidSet extra) {
        return fatal(
                "Replica has more GTIDs than the source has, using the source's SERVER_UUID. The source lacks '%s':"
                                .formatted(brief(extra))
                        + " it may have lost the end of its binary log, or been reset or restored");
    }

    static Refusal gtidMode(String mode) {
        return fatal("The replication sender thread cannot start in AUTO_POSITION mode: this server has GTID_MODE = "
                + mode + " instead of ON.");
    }

    public static Refusal anonymous(Position at) {
        return fatal(
                ("Cannot replicate anonymous transaction when AUTO_POSITION = 1, at file ./%s, position %d. The source"
                                + " logged it while its gtid_mode was not ON, so GTIDs do not show whether this client has it."
                                + " Replicate by position until the client has a later GTID: from there, or from past what it"
                                + " already has. A replica needs gtid_mode=ON_PERMISSIVE meanwhile")
                        .formatted(at.file(), at.offset()));
    }

    /**
     * Not fatal for a real replica, which always declares a checksum. If the declaration is missing, the replica has
     * silently reconnected between two commands and lost its user variables, and only needs to start over.
     */
    public static Refusal noChecksum(DumpPeer peer) {
        return new Refusal(
                !peer.isReplica(),
                "Replica can not handle replication events with the checksum that source is configured to log");
    }

    public static Refusal duplicate() {
        return fatal("A replica with the same server_uuid/server_id as this replica has connected to the source");
    }

    public static Refusal originsServerId(Manifest origin) {
        return fatal(
                ("This replica has server_id %d, like the source %s behind the relay, so it would drop every event as"
                                + " its own. Give it another server_id")
                        .formatted(origin.serverId(), origin.uuid()));
    }

    public static Refusal lost(BinlogFault fault) {
        return fatal("The relay's copy is damaged and the source cannot supply it again: " + fault.getMessage()
                + ". Replicate that part from elsewhere, or provision from a newer backup");
    }

    static Refusal historyBreak(String lastFile, String nextFile) {
        return fatal(
                ("The history ends with %s: an admin began a new generation that does not continue it. Provision this"
                                + " client again, or point it at %s:4 if its data matches the source's from there")
                        .formatted(lastFile, nextFile));
    }

    /** @param oldEnd where the relay's copy of an earlier source's binlog ends */
    static Refusal pastGeneration(Position asked, Position oldEnd, boolean inLastFile) {
        String detail =
                ("the relay left that source at %s, and cannot tell which transactions lie between there and %s."
                                + " This client read them elsewhere, or before the relay lost power. Replicate by GTID")
                        .formatted(oldEnd, asked);
        return inLastFile ? fatal(pastEnd().message() + "; " + detail) : unknownFile(detail);
    }

    static Refusal cutShort(String lastFile, GtidSet unsent) {
        return fatal(("A second failover cut %s short, and a position does not show whether this client has %s."
                        + " Replicate by GTID")
                .formatted(lastFile, brief(unsent)));
    }

    /** Shortens a set, so that what follows it in a message survives: MySQL cuts an error at 511 bytes. */
    static String brief(GtidSet set) {
        String text = set.toString();
        return text.length() <= MAX_SET_CHARS ? text : text.substring(0, MAX_SET_CHARS) + "...";
    }
}
