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
import io.binlogrelay.server.downstream.login.LoginRefusals.Cause;
import io.binlogrelay.server.status.OldPasswordUse;
import io.netty.handler.ssl.SslContext;
import java.time.InstantSource;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Judges logins, and keeps a record of those that it accepts. Thread-safe. */
final class Authenticator {
    /** Stands in for a password that is not there, so that every login costs the same hashing. */
    private static final PasswordHash NO_PASSWORD =
            PasswordHash.of(UUID.randomUUID().toString());

    record Claim(String user, LoginPeer peer, AuthPlugin plugin, byte[] proof, byte[] nonce) {}

    sealed interface Verdict {}

    /** @param password the one of the account's that the client gave */
    record Accepted(Account account, PasswordHash password, ClientAudit audit) implements Verdict {}

    record Refused(ServerError error, long delayMs) implements Verdict {}

    private final BooleanSupplier hasBinlog;
    private final LoginRefusals refusals;
    private final AuditTrail trail;
    private final InstantSource clock;
    private final PasswordUses uses = new PasswordUses();

    private volatile AccountsAndTls access;

    Authenticator(
            AccountsAndTls access,
            BooleanSupplier hasBinlog,
            LoginRefusals refusals,
            AuditTrail trail,
            InstantSource clock) {
        this.access = access;
        this.hasBinlog = hasBinlog;
        this.refusals = refusals;
        this.trail = trail;
        this.clock = clock;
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
        // The handshake checks no certificate when it resumes a session.
        if (peer.hasExpiredCertificate(clock.instant())) {
            return refusals.refuse(claim, Cause.EXPIRED_CERTIFICATE);
        }
        if (account == null) {
            return refusals.refuse(claim, Cause.UNKNOWN_ACCOUNT);
        }
        if (!account.allowedNetworks().isEmpty()
                && account.allowedNetworks().stream().noneMatch(network -> network.matches(peer.address()))) {
            return refusals.refuse(claim, Cause.ADDRESS_NOT_ALLOWED);
        }
        if (password == null) {
            return refusals.refuse(claim, Cause.WRONG_PASSWORD);
        }
        // Before require_tls, whose error would confirm a guessed password to someone who lacks the certificate.
        Subject subject = account.login().subject();
        if (subject != null && (peer.subject() == null || !subject.matches(peer.subject()))) {
            return refusals.refuse(claim, peer.subject() == null ? Cause.NO_CERTIFICATE : Cause.WRONG_SUBJECT);
        }
        if (account.requireTls() && peer.tlsVersion().isEmpty()) {
            return refusals.refuse(claim, Cause.TLS_REQUIRED);
        }
        if (!account.admin() && !hasBinlog.getAsBoolean()) {
            return refusals.noBinlogYet(claim);
        }
        return new Accepted(account, password, peer.audit(trail, account.login().user()));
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

    private static @Nullable PasswordHash provenPassword(Claim claim, @Nullable AccountLogin login) {
        PasswordHash current = login == null ? NO_PASSWORD : login.password();
        PasswordHash old = login == null ? NO_PASSWORD : Objects.requireNonNullElse(login.oldPassword(), NO_PASSWORD);
        boolean isCurrent = current.accepts(claim.plugin(), claim.proof(), claim.nonce());
        boolean isOld = old.accepts(claim.plugin(), claim.proof(), claim.nonce());
        return isCurrent ? current : isOld ? old : null;
    }
}
