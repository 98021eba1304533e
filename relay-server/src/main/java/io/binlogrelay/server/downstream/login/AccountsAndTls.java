package io.binlogrelay.server.downstream.login;

import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.transport.SelfSignedCertificate;
import io.binlogrelay.server.transport.ServerTls;
import io.binlogrelay.server.transport.TlsIdentity;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The accounts, the certificate and the clients' CA: what a reload replaces, all at once. */
record AccountsAndTls(Map<String, Account> accounts, SslContext tls) {
    private static final String CERTIFICATE_FILE = "tls-certificate.pem";
    private static final String KEY_FILE = "tls-key.pem";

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
                ServerTls.context(
                        identity, listen.tlsCa() == null ? List.of() : TlsIdentity.readCertificates(listen.tlsCa())));
    }
}
