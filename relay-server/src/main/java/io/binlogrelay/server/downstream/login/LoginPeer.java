package io.binlogrelay.server.downstream.login;

import io.binlogrelay.server.audit.AuditTrail;
import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.reason.Causes;
import io.binlogrelay.server.transport.RefusedCertificateException;
import io.netty.handler.ssl.SslHandler;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import javax.security.auth.x500.X500Principal;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a client apart from what it claims.
 *
 * @param tlsVersion empty unless a TLS handshake has succeeded, and so is the cipher
 * @param subject of its certificate; null if it showed none
 * @param certificates its own, then their issuers, which a handshake has checked against listen.tls_ca. If the client
 *     has resumed a TLS session, that was an earlier handshake
 */
record LoginPeer(
        long connectionId,
        InetSocketAddress address,
        String tlsVersion,
        String tlsCipher,
        @Nullable X500Principal subject,
        List<X509Certificate> certificates) {

    /** Event loop only. */
    static LoginPeer of(ClientConnection connection) {
        SslHandler tls = connection.channel().pipeline().get(SslHandler.class);
        if (tls == null || !tls.handshakeFuture().isSuccess()) {
            return new LoginPeer(connection.id(), connection.address(), "", "", null, List.of());
        }
        SSLSession session = tls.engine().getSession();
        List<X509Certificate> shown = tls.engine().getWantClientAuth() ? certificatesIn(session) : List.of();
        return new LoginPeer(
                connection.id(),
                connection.address(),
                session.getProtocol(),
                session.getCipherSuite(),
                shown.isEmpty() ? null : shown.get(0).getSubjectX500Principal(),
                shown);
    }

    /** A root that the client sends along does not count: the one in listen.tls_ca is what vouches for it. */
    boolean hasExpiredCertificate(Instant now) {
        return certificates.stream()
                .filter(each -> each.equals(certificates.get(0))
                        || !each.getSubjectX500Principal().equals(each.getIssuerX500Principal()))
                .anyMatch(each -> each.getNotAfter().toInstant().isBefore(now));
    }

    /** With what the client showed in a handshake that failed over its certificate. For the audit trail only. */
    LoginPeer asShownIn(Throwable failure) {
        return Causes.of(failure)
                .first(RefusedCertificateException.class)
                .map(refused ->
                        new LoginPeer(connectionId, address, refused.tlsVersion(), "", refused.subject(), List.of()))
                .orElse(this);
    }

    ClientAudit audit(AuditTrail trail, @Nullable String user) {
        return new ClientAudit(trail, connectionId, user, address, tlsVersion);
    }

    /** For the audit trail. */
    @Nullable
    String subjectText() {
        return subject == null ? null : subject.toString();
    }

    private static List<X509Certificate> certificatesIn(SSLSession session) {
        try {
            return Stream.of(session.getPeerCertificates())
                    .map(X509Certificate.class::cast)
                    .toList();
        } catch (SSLPeerUnverifiedException noCertificate) {
            return List.of();
        }
    }
}
