package io.binlogrelay.server.downstream;

import static io.binlogrelay.server.downstream.ListenerRig.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.transport.SelfSignedCertificate;
import io.binlogrelay.server.transport.TlsIdentity;
import io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.net.Socket;
import java.nio.file.Path;
import java.security.Principal;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Map;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.X509ExtendedKeyManager;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A client that resumes its TLS session, and so does not show its certificate again. */
class ClientCertificateTest {
    /** Shared, so that the keys are made once. */
    @TempDir
    static Path folder;

    @AutoClose
    final ListenerRig rig = new ListenerRig(folder);

    private TlsIdentity identity;
    private SSLContext client;
    private int timesShown;

    @BeforeEach
    void trustTheClient() throws Exception {
        rig.clientCa = folder.resolve("client.pem");
        identity = SelfSignedCertificate.readOrCreate(rig.clientCa, folder.resolve("client.key"));
        client = SSLContext.getInstance("TLS");
        client.init(
                new KeyManager[] {new CountingKeys()}, InsecureTrustManagerFactory.INSTANCE.getTrustManagers(), null);
    }

    @ParameterizedTest
    @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
    void isRefusedOnceTheCertificateHasExpired(String protocol) throws IOException {
        assertThat(logIn(protocol)).isEqualTo(Packet.OK);
        assertThat(logIn(protocol)).isEqualTo(Packet.OK);

        Instant expiry = identity.chain().get(0).getNotAfter().toInstant();
        rig.clockAhead = Duration.between(Instant.now(), expiry).plusDays(1);

        assertThat(logIn(protocol)).isEqualTo(Packet.ERR);
        assertThat(timesShown).isEqualTo(1);
        assertThat(refusal()).containsEntry("cause", "expired_certificate").containsEntry("subject", "CN=binlog-relay");
    }

    @ParameterizedTest
    @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
    void isRefusedOnceAReloadHasReplacedItsCa(String protocol) throws IOException {
        assertThat(logIn(protocol)).isEqualTo(Packet.OK);

        rig.clientCa = folder.resolve("other.pem");
        SelfSignedCertificate.readOrCreate(rig.clientCa, folder.resolve("other.key"));
        rig.logins.prepareReload(rig.config()).run();

        assertThatIOException().isThrownBy(() -> logIn(protocol));
        assertThat(refusal())
                .containsEntry("cause", "bad_certificate")
                .containsEntry("tls", protocol)
                .containsEntry("subject", "CN=binlog-relay");
    }

    private int logIn(String protocol) throws IOException {
        return rig.connect().logInOverTls(client, protocol, "user", PASSWORD);
    }

    private Map<String, String> refusal() {
        return await().until(() -> rig.audit.lines(AuditEvent.LOGIN_REFUSED), lines -> lines.size() == 1)
                .get(0);
    }

    private final class CountingKeys extends X509ExtendedKeyManager {
        @Override
        public String chooseClientAlias(String[] types, Principal[] issuers, Socket socket) {
            return Arrays.asList(types).contains("RSA") ? "client" : null;
        }

        @Override
        public X509Certificate[] getCertificateChain(String alias) {
            timesShown++;
            return identity.chain().toArray(X509Certificate[]::new);
        }

        @Override
        public PrivateKey getPrivateKey(String alias) {
            return identity.key();
        }

        @Override
        public String[] getClientAliases(String type, Principal[] issuers) {
            return null;
        }

        @Override
        public String[] getServerAliases(String type, Principal[] issuers) {
            return null;
        }

        @Override
        public String chooseServerAlias(String type, Principal[] issuers, Socket socket) {
            return null;
        }
    }
}
