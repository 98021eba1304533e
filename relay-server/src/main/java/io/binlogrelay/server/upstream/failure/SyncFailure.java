package io.binlogrelay.server.upstream.failure;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.PacketTooLargeException;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.storage.index.BinlogFault;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.util.concurrent.CancellationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Why an attempt ended. The message is for the operator: the cause, and the next step if there is one. */
public final class SyncFailure extends RuntimeException {
    private static final Logger LOG = LoggerFactory.getLogger(SyncFailure.class);

    public static final String FORCE_STATEMENT = "START REPLICA NEW GENERATION";
    private static final String REMEDY =
            ". The relay keeps serving what it has. Point it at a server that has this history"
                    + " with CHANGE REPLICATION SOURCE TO, or accept a break in the history with " + FORCE_STATEMENT;

    private static final String LOOP = "the source is this relay, or a relay that pulls from it: that is a loop."
            + " Point one of them at the origin with CHANGE REPLICATION SOURCE TO";

    // The codes that a MySQL replica shows for the like.
    private static final int CANNOT_CONNECT = 2003;
    private static final int LOST_CONNECTION = 2013;
    private static final int FATAL = 13117;
    private static final int WRITE_FAILED = 13122;
    private static final int ACCESS_DENIED = 1045;
    public static final int NEEDS_PRIVILEGE = 1227;

    public enum Kind {
        /** May pass: try again. */
        RETRY,
        /** The bytes are wrong. The link may have changed them, so only the same fault twice in a row halts. */
        HALT_IF_REPEATED,
        HALT
    }

    private final Kind kind;
    private final int code;

    private SyncFailure(Kind kind, int code, String message) {
        super(message, null, false, false);
        this.kind = kind;
        this.code = code;
    }

    public Kind kind() {
        return kind;
    }

    public int code() {
        return code;
    }

    public String reason() {
        return requireNonNull(getMessage());
    }

    public static SyncFailure linkLost(String cause) {
        return new SyncFailure(Kind.RETRY, LOST_CONNECTION, cause);
    }

    /** The source is not fit to follow now, but may become so. */
    public static SyncFailure waiting(String cause) {
        return new SyncFailure(Kind.RETRY, FATAL, cause);
    }

    public static SyncFailure loop() {
        return waiting(LOOP);
    }

    public boolean isLoop() {
        return LOOP.equals(getMessage());
    }

    public static SyncFailure unusable(String causeAndRemedy) {
        return new SyncFailure(Kind.HALT, FATAL, causeAndRemedy);
    }

    /** The source does not continue what is stored. */
    public static SyncFailure diverged(String cause) {
        return new SyncFailure(Kind.HALT_IF_REPEATED, ServerError.FATAL_BINLOG_ERROR, cause + REMEDY);
    }

    public static SyncFailure ofStore(IOException failure) {
        return failure instanceof BinlogFault fault
                ? diverged("the binlog is broken: " + fault.getMessage())
                : new SyncFailure(
                        Kind.RETRY,
                        WRITE_FAILED,
                        "cannot write to the data folder: " + failure.getMessage()
                                + ". Free some space or mend the disk; the relay serves on and keeps trying");
    }

    public static SyncFailure ofServer(ServerError error) {
        return new SyncFailure(Kind.RETRY, error.code(), "the source sent " + error);
    }

    public static SyncFailure ofLogin(Endpoint source, String user, Throwable failure) {
        Throwable cause = Completions.cause(failure);
        if (!(cause instanceof ServerErrorException refusal)) {
            return new SyncFailure(Kind.RETRY, CANNOT_CONNECT, describe(cause));
        }
        String advice = refusal.error().code() == ACCESS_DENIED
                ? ". Check source.user and source.password, and that " + user + " may log in from this host"
                : "";
        return new SyncFailure(
                Kind.RETRY, refusal.error().code(), source + " refused the login with " + refusal.error() + advice);
    }

    public static SyncFailure missingGrant(String user, ServerError error) {
        return new SyncFailure(
                Kind.RETRY,
                error.code(),
                "the account may not replicate (error " + error.code()
                        + "). On the source, run: GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + user);
    }

    /** Whatever a future of the attempt failed with. */
    public static SyncFailure of(Throwable failure) {
        Throwable cause = Completions.cause(failure);
        if (cause instanceof SyncFailure known) {
            return known;
        }
        if (cause instanceof ServerErrorException refusal) {
            return ofServer(refusal.error());
        }
        if (cause instanceof MalformedBinlogException
                || cause instanceof MalformedPacketException
                || cause instanceof PacketTooLargeException
                || cause instanceof DecoderException) {
            return linkLost("the source sent bytes that make no sense: " + cause.getMessage());
        }
        if (!(cause instanceof IOException || cause instanceof CancellationException)) {
            LOG.error("Unexpected failure in the syncer", cause);
        }
        return linkLost("lost the connection to the source: " + describe(cause));
    }

    private static String describe(Throwable cause) {
        return requireNonNullElse(cause.getMessage(), cause.toString());
    }
}
