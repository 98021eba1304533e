package io.binlogrelay.server.downstream.login;

import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.transport.SelfSignedCertificate;
import io.binlogrelay.server.transport.TlsIdentity;
import io.binlogrelay.server.transport.Transport;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The accounts and the certificate: what a reload replaces, all at once. */
record AccountsAndTls(Map<String, Account> accounts, SslContext tls) {
    private static final String CERTIFICATE_FILE = "tls-certificate.pem";
    private static final String KEY_FILE = "tls-key.pem";

    /** MySQL clients seldom resume a TLS session, and the default cache keeps 20,000 of them. */
    private static final int TLS_SESSION_CACHE_SIZE = 256;

    /** Blocks to read the certificate, or to create a self-signed one if none is configured. */
    static AccountsAndTls load(RelayConfig config) throws IOException {
        RelayConfig.Listen listen = config.listen();
        Path dataDir = config.dataDir();
        TlsIdentity identity = listen.tlsCertificate() != null && listen.tlsKey() != null
                ? TlsIdentity.read(listen.tlsCertificate(), listen.tlsKey())
                : SelfSignedCertificate.readOrCreate(dataDir.resolve(CERTIFICATE_FILE), dataDir.resolve(KEY_FILE));
        return new AccountsAndTls(
                config.accounts().stream()
                        .collect(Collectors.toUnmodifiableMap(a -> a.login().user(), Function.identity())),
                SslContextBuilder.forServer(identity.key(), identity.chain())
                        .sslProvider(Transport.tlsProvider(identity.key()))
                        // No client is asked for a certificate. Without any, Netty would read all that the JDK trusts.
                        .trustManager(identity.chain())
                        // Netty passes the key through a store in memory, and PKCS #12 would spend 0.1 s on encrypting
                        // it.
                        .keyStoreType("JKS")
                        .sessionCacheSize(TLS_SESSION_CACHE_SIZE)
                        .build());
    }
}
