package io.binlogrelay.server.transport;

import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.SSLException;

/** The TLS settings of the relay's own ports. */
public final class ServerTls {

    /** MySQL clients seldom resume a TLS session, and the default cache keeps 20,000 of them. */
    private static final int SESSION_CACHE_SIZE = 256;

    private ServerTls() {}

    /**
     * @param clientIssuers if there are any, each client is asked for a certificate. It may have none, but one that it
     *     shows must be valid and lead to one of these, or the handshake fails
     */
    public static SslContext context(TlsIdentity identity, List<X509Certificate> clientIssuers) throws SSLException {
        return SslContextBuilder.forServer(identity.key(), identity.chain())
                .sslProvider(Transport.tlsProvider(identity.key()))
                .clientAuth(clientIssuers.isEmpty() ? ClientAuth.NONE : ClientAuth.OPTIONAL)
                // Given none, Netty would read all that the JDK trusts, even if no client is asked for a certificate.
                .trustManager(new ClientTrust(clientIssuers.isEmpty() ? identity.chain() : clientIssuers))
                // Netty passes the key through a store in memory, and PKCS #12 would spend 0.1 s on encrypting it.
                .keyStoreType("JKS")
                .sessionCacheSize(SESSION_CACHE_SIZE)
                .build();
    }
}
