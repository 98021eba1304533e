package io.binlogrelay.server.downstream.login;

import io.binlogrelay.protocol.login.AuthPlugin;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.audit.AuditTrail;
import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.AccountLogin;
import io.binlogrelay.server.config.PasswordHash;
import io.binlogrelay.server.config.Subject;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.limits.LoginThrottle;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OldPasswordUse;
import io.binlogrelay.server.status.OperatorLog;
import io.netty.handler.ssl.SslContext;
import java.net.InetSocketAddress;
import java.security.cert.CertificateException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Judges logins, puts each into the audit trail, and counts and logs those that it turns away. Thread-safe. */
final class Authenticator {
    private static final int MAX_SHOWN_USER_CHARS = 64;

    /** Stands in for a password that is not there, so that every login costs the same hashing. */
    private static final PasswordHash NO_PASSWORD =
            PasswordHash.of(UUID.randomUUID().toString());

    /** Why a login is refused: its name in the audit trail, and its words in the log. */
    private enum Cause {
        UNKNOWN_ACCOUNT("there is no such account"),
        ADDRESS_NOT_ALLOWED("the address is outside the account's allowed_networks"),
        WRONG_PASSWORD("wrong password"),
        TLS_REQUIRED("the account has require_tls, and TLS is off"),
        NO_CERTIFICATE("the account has require_subject, and the client showed no certificate"),
        WRONG_SUBJECT("the certificate's subject is not the account's require_subject");

        private final String words;

        Cause(String words) {
            this.words = words;
        }
    }

    record Claim(String user, LoginPeer peer, AuthPlugin plugin, byte[] proof, byte[] nonce) {}

    sealed interface Verdict {}

    /** @param password the one of the account's that the client gave */
    record Accepted(Account account, PasswordHash password, ClientAudit audit) implements Verdict {}

    record Refused(ServerError error, long delayMs) implements Verdict {}

    private final String connectionsLimitedBy;
    private final BooleanSupplier hasBinlog;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final AuditTrail trail;
    private final PasswordUses uses = new PasswordUses();
    private final LoginThrottle throttle = new LoginThrottle(System::nanoTime);
    private volatile AccountsAndTls access;

    Authenticator(
            AccountsAndTls access,
            String connectionsLimitedBy,
            BooleanSupplier hasBinlog,
            Counters counters,
            OperatorLog operatorLog,
            AuditTrail trail) {
        this.access = access;
        this.connectionsLimitedBy = connectionsLimitedBy;
        this.hasBinlog = hasBinlog;
        this.counters = counters;
        this.operatorLog = operatorLog;
        this.trail = trail;
    }

    void replace(AccountsAndTls reloaded) {
        access = reloaded;
    }

    SslContext tls() {
        return access.tls();
    }

    /** An unknown user, a wrong password and a barred address look alike to the client. The log tells them apart. */
    Verdict judge(Claim claim) {
        Account account = access.accounts().get(claim.user());
        LoginPeer peer = claim.peer();
        PasswordHash password = provenPassword(claim, account == null ? null : account.login());
        if (account == null) {
            return refuse(claim, denied(claim), Cause.UNKNOWN_ACCOUNT);
        }
        if (!account.allowedNetworks().isEmpty()
                && account.allowedNetworks().stream().noneMatch(network -> network.matches(peer.address()))) {
            return refuse(claim, denied(claim), Cause.ADDRESS_NOT_ALLOWED);
        }
        if (password == null) {
            return refuse(claim, denied(claim), Cause.WRONG_PASSWORD);
        }
        if (account.requireTls() && peer.tlsVersion().isEmpty()) {
            String advice = "This account must connect with TLS (require_tls); on a replica, set SOURCE_SSL = 1.";
            return refuse(claim, ServerError.general(3159, advice), Cause.TLS_REQUIRED);
        }
        Subject subject = account.login().subject();
        if (subject != null && (peer.subject() == null || !subject.matches(peer.subject()))) {
            // No advice to the client: it would confirm a guessed password to someone who lacks the certificate.
            return refuse(claim, denied(claim), peer.subject() == null ? Cause.NO_CERTIFICATE : Cause.WRONG_SUBJECT);
        }
        if (!account.admin() && !hasBinlog.getAsBoolean()) {
            counters.increment(Counter.REJECTED_CONNECTIONS);
            auditRefusal(peer, claim.user(), "no_binlog_yet", null);
            return new Refused(
                    ServerError.tooManyConnections("The relay has no binlog from its source yet; try again later"), 0);
        }
        return new Accepted(account, password, audit(peer, account.login().user()));
    }

    /** Call once the accepted client has its place. */
    void loggedIn(ClientConnection connection, LoginPeer peer, Accepted accepted) {
        AccountLogin login = accepted.account().login();
        uses.loggedIn(connection, login.user(), accepted.password());
        accepted.audit()
                .record(
                        AuditEvent.LOGIN,
                        line -> line.with("program", connection.program())
                                .with("password", accepted.password().equals(login.password()) ? "current" : "old")
                                .with("subject", peer.subjectText()));
    }

    List<OldPasswordUse> oldPasswordUses() {
        return uses.old(access.accounts());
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

    void countConnection() {
        counters.increment(Counter.CONNECTIONS);
    }

    /** The error for a client whose packets are no valid login. */
    ServerError badHandshake(LoginPeer peer, String detail) {
        auditRefusal(peer, null, "bad_handshake", detail);
        counters.increment(Counter.FAILED_LOGINS);
        return new ServerError(1043, "08S01", "Bad handshake: " + detail);
    }

    void tlsFailed(LoginPeer peer, Throwable failure) {
        String objection = objectionToCertificate(failure);
        auditRefusal(peer, null, objection == null ? "tls_failed" : "bad_certificate", objection);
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
        String objection = null;
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
            if (objection != null || cause instanceof CertificateException) {
                objection = String.valueOf(cause.getMessage());
            }
        }
        return objection;
    }

    private static @Nullable PasswordHash provenPassword(Claim claim, @Nullable AccountLogin login) {
        PasswordHash current = login == null ? NO_PASSWORD : login.password();
        PasswordHash old = login == null ? NO_PASSWORD : Objects.requireNonNullElse(login.oldPassword(), NO_PASSWORD);
        boolean isCurrent = current.accepts(claim.plugin(), claim.proof(), claim.nonce());
        boolean isOld = old.accepts(claim.plugin(), claim.proof(), claim.nonce());
        return isCurrent ? current : isOld ? old : null;
    }

    private Refused refuse(Claim claim, ServerError error, Cause cause) {
        auditRefusal(claim.peer(), claim.user(), cause.name().toLowerCase(Locale.ROOT), null);
        String message = "Refused the login of " + who(claim) + ": " + cause.words;
        // Made-up names are all one subject.
        String account = cause == Cause.UNKNOWN_ACCOUNT ? "" : claim.user();
        return new Refused(
                error,
                noteFailure(claim.peer().address(), account + ": " + cause.words, message)
                        .delayMs());
    }

    private void auditRefusal(LoginPeer peer, @Nullable String user, String cause, @Nullable String reason) {
        audit(peer, user == null ? null : shown(user))
                .record(
                        AuditEvent.LOGIN_REFUSED,
                        line -> line.with("subject", peer.subjectText())
                                .with("cause", cause)
                                .with("reason", reason));
    }

    private ClientAudit audit(LoginPeer peer, @Nullable String user) {
        return new ClientAudit(trail, peer.connectionId(), user, peer.address(), peer.tlsVersion());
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

    private static String who(Claim claim) {
        return "'" + shown(claim.user()).replaceAll("\\p{Cc}", "?") + "'@'"
                + claim.peer().address().getHostString() + "'";
    }

    private static String shown(String user) {
        return user.substring(0, Math.min(user.length(), MAX_SHOWN_USER_CHARS));
    }
}
