package io.binlogrelay.server.http;

import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.transport.ServerTls;
import io.binlogrelay.server.transport.TlsIdentity;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The HTTP port's certificate and login: what a reload replaces, all at once. A null part is off. */
public record HttpAccess(@Nullable SslContext tls, HttpConfig.@Nullable Login login) {

    /** Blocks to read the certificate. */
    public static HttpAccess load(HttpConfig config) throws IOException {
        SslContext tls = config.tlsCertificate() == null || config.tlsKey() == null
                ? null
                : ServerTls.context(TlsIdentity.read(config.tlsCertificate(), config.tlsKey()), List.of());
        return new HttpAccess(tls, config.login());
    }
}
