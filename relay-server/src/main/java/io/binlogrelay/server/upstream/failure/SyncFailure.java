package io.binlogrelay.server.upstream.failure;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.storage.index.BinlogFault;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.util.UUID;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Why a session ended. The syncer acts on the {@link Kind} alone. The message is for the operator: the cause, and the
 * next step if there is one.
 */
public final class SyncFailure extends RuntimeException {
    private static final Logger LOG = LoggerFactory.getLogger(SyncFailure.class);

    public static final String FORCE_STATEMENT = "START REPLICA NEW GENERATION";

    /** To follow a sentence that says how the source's binlog differs from the stored one. */
    public static final String REPLACED = ": its binlog was reset or restored, or it lost the end in a crash";

    private static final String CHANGE_SOURCE =
            "Point it at a server that has this history with CHANGE REPLICATION SOURCE TO";

    /** A new generation begins at the source's oldest file by default, and would meet the same place again. */
    private static final String SKIP_AHEAD =
            "skip ahead and accept a break in the history: run FLUSH BINARY LOGS on the"
                    + " source, restart the relay with source.start_at = \"newest\" and, unless it then streams, run "
                    + FORCE_STATEMENT;

    // The codes that a MySQL replica shows for the same kinds of trouble.
    private static final int CANNOT_CONNECT = 2003;
    private static final int LOST_CONNECTION = 2013;
    private static final int FATAL = 13117;
    private static final int WRITE_FAILED = 13122;

    /** {@link RetryPolicy} says what follows each. */
    public enum Kind {
        /** The connection could not be made, broke, fell silent, or carried nonsense. */
        LINK,
        /** The source sent an error that may pass, or that a change on the source cures. */
        SOURCE_ERROR,
        /** The source is not fit to follow now, but may become so. */
        SOURCE_UNFIT,
        /** The source is this relay, or pulls from it. */
        LOOP,
        /** The data folder cannot be written. */
        STORE,
        OUT_OF_MEMORY,
        /** The source's binlog does not continue the stored one. */
        DIVERGED,
        /** The relay cannot follow this source until an admin acts. */
        UNUSABLE,
        /** A mistake in the relay's own code. */
        BUG
    }

    /** How a repeat is recognised: a divergence by its kind and its place, a bug by its exception's class. */
    sealed interface Signature {}

    private record DivergedAt(Divergence how, Position where) implements Signature {}

    private record Thrown(Class<?> type) implements Signature {}

    private final Kind kind;
    private final int code;
    private final @Nullable Signature signature;

    private SyncFailure(Kind kind, int code, String message) {
        this(kind, code, message, null, null);
    }

    private SyncFailure(Kind kind, int code, String message, @Nullable Signature signature, @Nullable Throwable cause) {
        super(message, cause, false, false);
        this.kind = kind;
        this.code = code;
        this.signature = signature;
    }

    public Kind kind() {
        return kind;
    }

    /** For Last_IO_Errno. */
    public int code() {
        return code;
    }

    public String reason() {
        return requireNonNull(getMessage());
    }

    /**
     * Whether the source seems to have begun its binlog anew, in place of the stored one. A file that is begun in the same
     * second as the stored one has the same Format_description, and differs only in its later bytes or its length.
     */
    public boolean showsNewBinlog() {
        return signature instanceof DivergedAt at
                && switch (at.how()) {
                    case OTHER_FILE, OTHER_BYTES, ENDS_EARLY, REFUSED, NUMBERED_ANEW, GTIDS_ANEW -> true;
                    case OTHER_START, FILES_MISSING, OTHER_TRANSACTION, BROKEN_BINLOG -> false;
                };
    }

    /** The same failure, once it is known that trying again cannot help, with that text at its end. */
    public SyncFailure forGood(String more) {
        return new SyncFailure(Kind.UNUSABLE, code, reason() + more);
    }

    /** Null unless the kind is DIVERGED or BUG. */
    @Nullable
    Signature signature() {
        return signature;
    }

    public static SyncFailure linkLost(String cause) {
        return new SyncFailure(Kind.LINK, LOST_CONNECTION, cause);
    }

    /** Cuts short the work that a fenced session left. Nobody reports it. */
    public static SyncFailure fenced() {
        return linkLost("the session has ended");
    }

    public static SyncFailure unfit(String cause) {
        return new SyncFailure(Kind.SOURCE_UNFIT, FATAL, cause);
    }

    public static SyncFailure loop() {
        return new SyncFailure(
                Kind.LOOP,
                FATAL,
                "the source is this relay, or a relay that pulls from it: that is a loop."
                        + " Point one of them at the origin with CHANGE REPLICATION SOURCE TO");
    }

    public static SyncFailure unusable(String causeAndRemedy) {
        return new SyncFailure(Kind.UNUSABLE, FATAL, causeAndRemedy);
    }

    /** To follow a server's name in a sentence. */
    public static String anotherServer(UUID found, UUID stored) {
        return "is another server (uuid %s) than the one whose binlog is stored (%s), and without gtid_mode=ON on both"
                        .formatted(found, stored)
                + " nothing shows where it goes on";
    }

    /** The source has replaced its binlog, and the relay cannot check that the new one has the stored transactions. */
    public static SyncFailure cannotCompare(String why, GtidSet onlyOnSource) {
        return new SyncFailure(
                Kind.UNUSABLE,
                ServerError.FATAL_BINLOG_ERROR,
                "the source's files hold stored GTIDs that the relay cannot compare with its own (" + why + ")"
                        + REPLACED
                        + ". If they are the same transactions, purge those files on the source and run START REPLICA"
                        + (onlyOnSource.isEmpty()
                                ? ""
                                : ", but never a file that holds " + onlyOnSource + ", which the relay lacks")
                        + ". Or accept a break in the history with " + FORCE_STATEMENT);
    }

    /** @param where the place in the source's binlog that showed it */
    public static SyncFailure diverged(Divergence how, Position where, String cause) {
        String orElse =
                how == Divergence.BROKEN_BINLOG ? SKIP_AHEAD : "accept a break in the history with " + FORCE_STATEMENT;
        return new SyncFailure(
                Kind.DIVERGED,
                ServerError.FATAL_BINLOG_ERROR,
                cause + ". The relay keeps serving what it has. " + CHANGE_SOURCE + ", or " + orElse,
                new DivergedAt(how, where),
                null);
    }

    public static SyncFailure ofStore(IOException failure) {
        if (failure instanceof BinlogFault fault && fault.isPastLimit()) {
            // No other server or later file has a shorter history, so the usual remedies would halt again.
            return new SyncFailure(
                    Kind.DIVERGED,
                    FATAL,
                    "the relay cannot store " + fault.getMessage() + ". Point the relay's clients at the source",
                    new DivergedAt(Divergence.BROKEN_BINLOG, new Position(fault.file(), fault.offset())),
                    null);
        }
        return failure instanceof BinlogFault fault
                ? diverged(
                        Divergence.BROKEN_BINLOG,
                        new Position(fault.file(), fault.offset()),
                        "the binlog is broken: " + fault.getMessage())
                : new SyncFailure(
                        Kind.STORE,
                        WRITE_FAILED,
                        "cannot write to the data folder: " + Reason.of(failure)
                                + ". Free some space or mend the disk; the relay serves on and keeps trying");
    }

    public static SyncFailure ofServer(ServerError error) {
        return new SyncFailure(Kind.SOURCE_ERROR, error.code(), "the source sent " + error);
    }

    /** The source cannot read its own binlog. Only time shows whether that passes. */
    public static SyncFailure unreadable(ServerError error) {
        return new SyncFailure(
                Kind.SOURCE_ERROR,
                error.code(),
                "the source cannot read its binlog and sent " + error + ". If that lasts, the relay has two ways on. "
                        + CHANGE_SOURCE + ", or " + SKIP_AHEAD);
    }

    /** Its {@link #getCause} is what the login threw. */
    public static SyncFailure ofLogin(Endpoint source, String user, Throwable failure) {
        Throwable cause = Completions.cause(failure);
        if (!(cause instanceof ServerErrorException refusal)) {
            return isLinkFault(cause) || isNonsense(cause)
                    ? new SyncFailure(Kind.LINK, CANNOT_CONNECT, Reason.of(cause), null, cause)
                    : of(cause);
        }
        String advice = switch (refusal.error().code()) {
            case ServerError.ACCESS_DENIED ->
                ". Check source.user and source.password, and that " + user + " may log in from this host";
            case ServerError.HOST_BLOCKED ->
                ". Too many logins from this host broke off in a row, as port checks and failed TLS handshakes do."
                        + " Mend the cause, and run on the source: TRUNCATE TABLE performance_schema.host_cache";
            default -> "";
        };
        return new SyncFailure(
                Kind.SOURCE_ERROR,
                refusal.error().code(),
                source + " refused the login with " + refusal.error() + advice,
                null,
                cause);
    }

    public static SyncFailure missingGrant(String user, ServerError error) {
        return new SyncFailure(
                Kind.SOURCE_ERROR,
                error.code(),
                "the account may not replicate (error " + error.code()
                        + "). On the source, run: GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + user);
    }

    /** Classifies whatever a step of the session threw. What nothing outside the relay can cause is logged as a bug. */
    public static SyncFailure of(Throwable failure) {
        Throwable cause = Completions.cause(failure);
        if (cause instanceof SyncFailure known) {
            return known;
        }
        if (cause instanceof ServerErrorException refusal) {
            return ofServer(refusal.error());
        }
        if (isNonsense(cause)) {
            return linkLost("the source sent bytes that make no sense: " + Reason.of(cause));
        }
        if (isLinkFault(cause)) {
            return linkLost("lost the connection to the source: " + Reason.of(cause));
        }
        LOG.error("Unexpected failure in the syncer", cause);
        if (cause instanceof OutOfMemoryError) {
            return new SyncFailure(
                    Kind.OUT_OF_MEMORY,
                    FATAL,
                    "the relay ran out of memory: " + Reason.of(cause) + ". If that lasts, restart it with more");
        }
        if (cause instanceof LinkageError) {
            return unusable(
                    "the relay cannot load a library; the log says which. If that is zstd, set java.io.tmpdir to a"
                            + " folder from which programs may run, or choose another source.compression. Otherwise install"
                            + " the relay again. Then restart it");
        }
        return new SyncFailure(
                Kind.BUG,
                FATAL,
                "a bug in the relay. Please report it with the stack trace from the log."
                        + " The relay keeps serving what it has, and START REPLICA tries again",
                new Thrown(cause.getClass()),
                null);
    }

    private static boolean isLinkFault(Throwable cause) {
        return cause instanceof IOException || cause instanceof CancellationException;
    }

    private static boolean isNonsense(Throwable cause) {
        return cause instanceof MalformedBinlogException
                || cause instanceof MalformedPacketException
                || cause instanceof DecoderException;
    }
}
