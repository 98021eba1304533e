package io.binlogrelay.server.downstream.login;

import io.binlogrelay.server.audit.AuditTrail;
import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.netty.handler.ssl.SslHandler;
import java.net.InetSocketAddress;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import javax.security.auth.x500.X500Principal;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a client apart from what it claims.
 *
 * @param tlsVersion empty unless a TLS handshake has succeeded, and so is the cipher
 * @param subject of its certificate, which the handshake has checked against listen.tls_ca; null if it showed none
 */
record LoginPeer(
        long connectionId,
        InetSocketAddress address,
        String tlsVersion,
        String tlsCipher,
        @Nullable X500Principal subject) {

    /** Event loop only. */
    static LoginPeer of(ClientConnection connection) {
        SslHandler tls = connection.channel().pipeline().get(SslHandler.class);
        if (tls == null || !tls.handshakeFuture().isSuccess()) {
            return new LoginPeer(connection.id(), connection.address(), "", "", null);
        }
        SSLSession session = tls.engine().getSession();
        return new LoginPeer(
                connection.id(),
                connection.address(),
                session.getProtocol(),
                session.getCipherSuite(),
                tls.engine().getWantClientAuth() ? subjectIn(session) : null);
    }

    ClientAudit audit(AuditTrail trail, @Nullable String user) {
        return new ClientAudit(trail, connectionId, user, address, tlsVersion);
    }

    /** For the audit trail. */
    @Nullable
    String subjectText() {
        return subject == null ? null : subject.toString();
    }

    private static @Nullable X500Principal subjectIn(SSLSession session) {
        try {
            return (X500Principal) session.getPeerPrincipal();
        } catch (SSLPeerUnverifiedException noCertificate) {
            return null;
        }
    }
}
