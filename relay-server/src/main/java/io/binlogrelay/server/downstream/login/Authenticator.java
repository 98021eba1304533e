package io.binlogrelay.server.downstream.login;

import io.binlogrelay.protocol.login.AuthPlugin;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.netty.handler.ssl.SslContext;
import java.net.InetSocketAddress;
import java.util.function.BooleanSupplier;

/** Judges logins, and counts and logs those it turns away. Thread-safe. */
final class Authenticator {
    private static final int MAX_SHOWN_USER_CHARS = 64;

    record Claim(String user, InetSocketAddress address, boolean tls, AuthPlugin plugin, byte[] proof, byte[] nonce) {}

    sealed interface Verdict {}

    record Accepted(Account account) implements Verdict {}

    record Refused(ServerError error, long delayMs) implements Verdict {}

    private final String connectionsLimitedBy;
    private final BooleanSupplier hasBinlog;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final LoginThrottle throttle = new LoginThrottle(System::nanoTime);
    private volatile AccountsAndTls access;

    Authenticator(
            AccountsAndTls access,
            String connectionsLimitedBy,
            BooleanSupplier hasBinlog,
            Counters counters,
            OperatorLog operatorLog) {
        this.access = access;
        this.connectionsLimitedBy = connectionsLimitedBy;
        this.hasBinlog = hasBinlog;
        this.counters = counters;
        this.operatorLog = operatorLog;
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
        // An unknown user costs the same hashing as a known one.
        String password = account == null ? "?" : account.login().password().reveal();
        boolean proven = claim.plugin().accepts(claim.proof(), password, claim.nonce());
        if (account == null) {
            return refuse(claim, denied(claim), "there is no such account");
        }
        if (!account.allowedNetworks().isEmpty()
                && account.allowedNetworks().stream().noneMatch(network -> network.matches(claim.address()))) {
            return refuse(claim, denied(claim), "the address is outside the account's allowed_networks");
        }
        if (!proven) {
            return refuse(claim, denied(claim), "wrong password");
        }
        if (account.requireTls() && !claim.tls()) {
            String advice = "This account must connect with TLS (require_tls); on a replica, set SOURCE_SSL = 1.";
            return refuse(claim, ServerError.general(3159, advice), "the account has require_tls, and TLS is off");
        }
        if (!account.admin() && !hasBinlog.getAsBoolean()) {
            counters.increment(Counter.REJECTED_CONNECTIONS);
            return new Refused(
                    ServerError.tooManyConnections("The relay has no binlog from its source yet; try again later"), 0);
        }
        return new Accepted(account);
    }

    /** The error for a connection for which there is no place. */
    ServerError full() {
        return crowded(connectionsLimitedBy);
    }

    /** The error for a connection that is turned away because the limit in {@code setting} is reached. */
    ServerError crowded(String setting) {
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
    ServerError badHandshake(String detail) {
        counters.increment(Counter.FAILED_LOGINS);
        return new ServerError(1043, "08S01", "Bad handshake: " + detail);
    }

    void tlsFailed(InetSocketAddress address) {
        noteFailure(
                address,
                "TLS",
                "TLS with the client at " + address.getHostString()
                        + " failed: it must trust the relay's certificate, and have TLS 1.2 or later");
    }

    private Refused refuse(Claim claim, ServerError error, String reason) {
        String message = "Refused the login of " + who(claim) + ": " + reason;
        // Made-up names are all one subject.
        String account = access.accounts().containsKey(claim.user()) ? claim.user() : "";
        return new Refused(
                error,
                noteFailure(claim.address(), account + ": " + reason, message).delayMs());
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
        String user = claim.user().substring(0, Math.min(claim.user().length(), MAX_SHOWN_USER_CHARS));
        return "'" + user.replaceAll("\\p{Cc}", "?") + "'@'" + claim.address().getHostString() + "'";
    }
}
