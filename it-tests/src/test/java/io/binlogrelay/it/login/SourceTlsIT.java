package io.binlogrelay.it.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Authority;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Each ssl_mode against a real source: what it accepts, and what it refuses. */
class SourceTlsIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source(Mysql.PERFORMANCE_SCHEMA);
    static final Authority CA = new Authority(LAB, "ca");
    static final Authority OTHER_CA = new Authority(LAB, "other-ca");
    static final Authority.Issued RIGHT_NAME = CA.issue("source", "IP:127.0.0.1");
    static final Authority.Issued WRONG_NAME = CA.issue("elsewhere", "DNS:elsewhere.invalid");
    static final Authority.Issued CLIENT = CA.issue("relay", "DNS:relay.invalid");
    static final AtomicInteger USERS = new AtomicInteger();

    /** A new account has no cached hash, so the source asks for the password itself. */
    final String user = "tls" + USERS.incrementAndGet();

    @AutoClose
    final Relay relay = LAB.relay(SOURCE)
            .set("source.user", user)
            .set("source.password", "pässword")
            .set("source.max_backoff", "200ms");

    @BeforeEach
    void createAccount() {
        SOURCE.exec("CREATE USER " + user + " IDENTIFIED BY 'pässword'", "GRANT REPLICATION SLAVE ON *.* TO " + user);
        present(RIGHT_NAME);
    }

    @ParameterizedTest
    @CsvSource({"disabled, TCP/IP", "preferred, SSL/TLS"})
    void modesThatCheckNothing(String mode, String link) {
        present(OTHER_CA.issue("stranger", "DNS:stranger.invalid"));
        relay.set("source.ssl_mode", mode).start();
        assertFollowsOver(link);
    }

    /** The proxy strikes TLS from the greeting. */
    @Test
    void preferredFallsBackToPlainText() {
        through(LAB.proxy(SOURCE)).set("source.ssl_mode", "preferred").start();
        assertFollowsOver("TCP/IP");
    }

    @Test
    void requiredWaitsForTlsAndTakesAnyCertificate() {
        present(WRONG_NAME);
        FaultProxy proxy = LAB.proxy(SOURCE);
        through(proxy).set("source.ssl_mode", "required");
        assertRefuses("offers no TLS");
        assertThat(proxy.queries()).isEmpty();

        proxy.allowTls();
        assertFollowsOver("SSL/TLS");
    }

    @Test
    void verifyCaChecksTheIssuerButNotTheName() {
        present(OTHER_CA.issue("impostor", "IP:127.0.0.1"));
        relay.set("source.ssl_mode", "verify_ca").set("source.ssl_ca", CA.certificate());
        assertRefuses("check the CA file");

        present(WRONG_NAME);
        assertFollowsOver("SSL/TLS");
    }

    @Test
    void aCaFileAloneMeansVerifyCa() {
        relay.set("source.ssl_ca", OTHER_CA.certificate());
        assertRefuses("check the CA file");
    }

    @Test
    void verifyIdentityChecksTheNameTooAndAReloadTriesAnOverwrittenCa() throws IOException {
        present(WRONG_NAME);
        Path ca = Files.copy(CA.certificate(), LAB.folder("renewed").resolve("ca.pem"));
        relay.set("source.ssl_mode", "verify_identity").set("source.ssl_ca", ca);
        assertRefuses("the certificate is for another host name");

        present(RIGHT_NAME);
        assertFollowsOver("SSL/TLS");

        Files.write(ca, Files.readAllBytes(OTHER_CA.certificate()));
        assertThatThrownBy(() -> relay.exec("RELOAD CONFIG"))
                .hasMessageContainingAll("check the CA file", "reads the TLS files anew");
        Files.write(ca, Files.readAllBytes(CA.certificate()));
        relay.exec("RELOAD CONFIG");
        assertFollowsOver("SSL/TLS");
    }

    @Test
    void clientCertificateSatisfiesAnAccountThatRequiresIt() {
        SOURCE.exec("ALTER USER " + user + " REQUIRE SUBJECT '/CN=relay'");
        relay.set("source.ssl_mode", "verify_identity").set("source.ssl_ca", CA.certificate());
        assertRefuses("Access denied");

        relay.set("source.ssl_cert", CLIENT.certificate())
                .set("source.ssl_key", CLIENT.key())
                .restart();
        assertFollowsOver("SSL/TLS");
    }

    private static void present(Authority.Issued identity) {
        SOURCE.exec(
                "SET GLOBAL ssl_ca = '%s', GLOBAL ssl_cert = '%s', GLOBAL ssl_key = '%s'"
                        .formatted(identity.issuer(), identity.certificate(), identity.key()),
                "ALTER INSTANCE RELOAD TLS");
    }

    private Relay through(FaultProxy proxy) {
        return relay.set("source.addresses", List.of("127.0.0.1:" + proxy.port()));
    }

    private void assertRefuses(String cause) {
        relay.launch().awaitListening().awaitLog(cause);
        assertThat(dumpLinks()).isEmpty();
        assertThatThrownBy(() -> DumpClient.connect(relay.port())).hasMessageStartingWith("ERROR 1040");
        assertThat(relay.log()).doesNotContain("pässword", "\tat ");
    }

    private void assertFollowsOver(String link) {
        RowWriter.write(SOURCE, 1);
        relay.awaitCaughtUp(SOURCE);
        assertThat(dumpLinks()).containsExactly(link);
    }

    private List<String> dumpLinks() {
        return SOURCE.sql()
                .column("SELECT connection_type FROM performance_schema.threads"
                        + " WHERE processlist_command = 'Binlog Dump' AND processlist_user = '" + user + "'");
    }
}
