package io.binlogrelay.server.client;

import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.transport.TlsIdentity;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** MySQL's five values of ssl_mode in Netty's terms. */
final class SourceTls {
    private SourceTls() {}

    /** Null if TLS is off. Blocks: it reads the files each time, so a renewed certificate needs no restart. */
    static @Nullable SslContext context(SourceConfig.Tls tls) throws IOException {
        // Uses the JDK's TLS: speed matters little on these few connections, and BoringSSL has dropped ciphers that old
        // sources need.
        SslContextBuilder builder = SslContextBuilder.forClient()
                .sslProvider(SslProvider.JDK)
                .endpointIdentificationAlgorithm(tls.mode() == SourceConfig.SslMode.VERIFY_IDENTITY ? "HTTPS" : null);
        switch (tls.mode()) {
            case DISABLED -> {
                return null;
            }
            case PREFERRED, REQUIRED -> builder.trustManager(InsecureTrustManagerFactory.INSTANCE);
            case VERIFY_CA, VERIFY_IDENTITY -> {
                if (tls.ca() != null) {
                    builder.trustManager(TlsIdentity.readCertificates(tls.ca()));
                }
            }
        }
        if (tls.certificate() != null && tls.key() != null) {
            TlsIdentity identity = TlsIdentity.read(tls.certificate(), tls.key());
            builder.keyManager(identity.key(), identity.chain());
        }
        return builder.build();
    }
}
