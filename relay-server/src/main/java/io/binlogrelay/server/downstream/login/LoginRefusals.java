package io.binlogrelay.server.downstream.login;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.audit.AuditLine;
import io.binlogrelay.server.audit.AuditTrail;
import io.binlogrelay.server.downstream.login.Authenticator.Claim;
import io.binlogrelay.server.downstream.login.Authenticator.Refused;
import io.binlogrelay.server.limits.LoginThrottle;
import io.binlogrelay.server.reason.Causes;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import java.net.InetSocketAddress;
import java.security.cert.CertificateException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Words the error for each client that is turned away, and counts, logs, audits and throttles it. Thread-safe. */
final class LoginRefusals {

    /** Why a login is refused: its name in the audit trail, and its words in the log. */
    enum Cause {
        UNKNOWN_ACCOUNT("there is no such account"),
        ADDRESS_NOT_ALLOWED("the address is outside the account's allowed_networks"),
        WRONG_PASSWORD("wrong password"),
        TLS_REQUIRED("the account has require_tls, and TLS is off"),
        NO_CERTIFICATE("the account has require_subject, and the client showed no certificate"),
        EXPIRED_CERTIFICATE("the client's certificate has expired"),
        WRONG_SUBJECT("the certificate's subject is not the account's require_subject");

        private final String words;

        Cause(String words) {
            this.words = words;
        }
    }

    private final String connectionsLimitedBy;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final AuditTrail trail;
    private final LoginThrottle throttle = new LoginThrottle(System::nanoTime);

    LoginRefusals(String connectionsLimitedBy, Counters counters, OperatorLog operatorLog, AuditTrail trail) {
        this.connectionsLimitedBy = connectionsLimitedBy;
        this.counters = counters;
        this.operatorLog = operatorLog;
        this.trail = trail;
    }

    Refused refuse(Claim claim, Cause cause) {
        String advice = "This account must connect with TLS (require_tls); on a replica, set SOURCE_SSL = 1.";
        ServerError error = cause == Cause.TLS_REQUIRED ? ServerError.general(3159, advice) : denied(claim);
        auditRefusal(claim.peer(), claim.user(), cause.name().toLowerCase(Locale.ROOT), null);
        String message = "Refused the login of " + who(claim) + ": " + cause.words;
        // Made-up names are all one subject.
        String account = cause == Cause.UNKNOWN_ACCOUNT || cause == Cause.EXPIRED_CERTIFICATE ? "" : claim.user();
        return new Refused(
                error,
                noteFailure(claim.peer().address(), account + ": " + cause.words, message)
                        .delayMs());
    }

    Refused noBinlogYet(Claim claim) {
        auditRefusal(claim.peer(), claim.user(), "no_binlog_yet", null);
        counters.increment(Counter.REJECTED_CONNECTIONS);
        return new Refused(
                ServerError.tooManyConnections("The relay has no binlog from its source yet; try again later"), 0);
    }

    /** The error for a connection for which there is no place. */
    ServerError full(LoginPeer peer) {
        return crowded(peer, connectionsLimitedBy);
    }

    /** The error for a connection that is turned away because the limit in {@code setting} is reached. */
    ServerError crowded(LoginPeer peer, String setting) {
        auditRefusal(peer, null, "too_many_connections", setting);
        counters.increment(Counter.REJECTED_CONNECTIONS);
        operatorLog.warn(
                ClientEvent.TURNED_AWAY,
                setting,
                "Turning clients away with error 1040; if they are real, raise " + setting);
        return ServerError.tooManyConnections("Too many connections");
    }

    /** The error for a client whose packets are no valid login. */
    ServerError badHandshake(LoginPeer peer, String detail) {
        auditRefusal(peer, null, "bad_handshake", detail);
        counters.increment(Counter.FAILED_LOGINS);
        return new ServerError(1043, "08S01", "Bad handshake: " + detail);
    }

    /** For a client that has given its name, and is closed without an answer. */
    void cutShort(LoginPeer peer, String user, String cause) {
        auditRefusal(peer, user, cause, null);
    }

    void tlsFailed(LoginPeer peer, Throwable failure) {
        String objection = objectionToCertificate(failure);
        auditRefusal(peer.asShownIn(failure), null, objection == null ? "tls_failed" : "bad_certificate", objection);
        String reason = objection == null
                ? "it must trust the relay's certificate, and have TLS 1.2 or later"
                : "its certificate is not a valid one from listen.tls_ca (" + objection + ")";
        noteFailure(
                peer.address(),
                objection == null ? "TLS" : "certificate",
                "TLS with the client at " + peer.address().getHostString() + " failed: " + reason);
    }

    /** Null if the handshake failed over something else. */
    private static @Nullable String objectionToCertificate(Throwable failure) {
        return Causes.of(failure)
                .first(CertificateException.class)
                .map(Reason::of)
                .orElse(null);
    }

    private void auditRefusal(LoginPeer peer, @Nullable String user, String cause, @Nullable String reason) {
        peer.audit(trail, user == null ? null : AuditLine.claimedName(user))
                .record(
                        AuditEvent.LOGIN_REFUSED,
                        line -> line.with("subject", peer.subjectText())
                                .with("cause", cause)
                                .with("reason", reason));
    }

    private LoginThrottle.Failure noteFailure(InetSocketAddress address, String subject, String message) {
        counters.increment(Counter.FAILED_LOGINS);
        operatorLog.warn(ClientEvent.FAILED_LOGIN, address.getHostString() + " " + subject, message);
        return throttle.failed(address.getAddress());
    }

    private static ServerError denied(Claim claim) {
        String usingPassword = claim.proof().length > 1 ? "YES" : "NO";
        return new ServerError(
                ServerError.ACCESS_DENIED,
                "28000",
                "Access denied for user " + who(claim) + " (using password: " + usingPassword + ")");
    }

    /** With double quotes, a name could pose as the fields of an audit line, which the same stream carries. */
    private static String who(Claim claim) {
        return "'" + AuditLine.claimedName(claim.user()).replaceAll("[\\p{Cc}\"]", "?") + "'@'"
                + claim.peer().address().getHostString() + "'";
    }
}
