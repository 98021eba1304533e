package io.binlogrelay.it.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Authority;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;

/** The HTTP port with TLS and a login. The relay has no source, and each test leaves the stage for the next. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ProtectedPortIT {

    private static final String PASSWORD = "a-password-for-prometheus";

    @AutoClose
    static final Lab LAB = new Lab();

    static final Authority CA = new Authority(LAB, "ca");
    static final Authority.Issued NAMED = CA.issue("relay.test", "DNS:relay.test");
    static final Relay RELAY = LAB.relay(Ports.claim());

    @BeforeAll
    static void startRelay() {
        RELAY.set("http.tls_cert", NAMED.certificate())
                .set("http.tls_key", NAMED.key())
                .set("http.user", "prometheus")
                .set(
                        "http.password_hash",
                        RELAY.cliWithInput(PASSWORD, "hash-password").orFail().strip())
                .launch()
                .awaitListening();
    }

    @Test
    @Order(1)
    void prometheusScrapesWithThePasswordAndNotWithout() throws IOException {
        String job = """
                  - job_name: %s
                    scheme: https
                    tls_config: {ca_file: "%s", server_name: relay.test}
                    basic_auth: {username: prometheus, password: %s}
                    static_configs: [{targets: ["127.0.0.1:%d"]}]
                """;
        Prometheus prometheus = new Prometheus(
                LAB,
                job.formatted("right", CA.certificate(), PASSWORD, RELAY.httpPort())
                        + job.formatted("wrong", CA.certificate(), "hunter2", RELAY.httpPort()));
        try {
            RELAY.awaitLog("event=\"http_login_refused\"");
            LAB.await("a scrape", () -> !prometheus.query("binlog_relay_build").isEmpty());

            assertThat(prometheus.query("binlog_relay_build"))
                    .extracting(labels -> labels.get("job").getAsString())
                    .containsExactly("right");
            assertThat(RELAY.log())
                    .contains("tls=\"TLSv1.3\" cause=\"wrong_password\"")
                    .doesNotContain("hunter2");
        } finally {
            prometheus.stop();
        }
    }

    @Test
    @Order(2)
    void plainHttpGetsTheHealthChecksAndNoChallenge() {
        assertThat(RELAY.http("/healthz").statusCode()).isEqualTo(200);
        assertThat(RELAY.http("/readyz").statusCode()).isEqualTo(503);
        assertThat(RELAY.http("/status.json").statusCode()).isEqualTo(400);
    }

    @Test
    @Order(3)
    void aBrowserShowsThePageAndWhoUsesAnOldPassword() throws IOException {
        try (Browser browser = new Browser(LAB);
                DumpClient client = DumpClient.connect(RELAY.port(), Login.ADMIN, Map.of())) {
            RELAY.account(
                            new Login(Login.ADMIN.user(), "new"),
                            Map.of("admin", true, "old_password", Login.ADMIN.password()))
                    .reloadAndWait();

            browser.openUnverified("https://prometheus:%s@127.0.0.1:%d/".formatted(PASSWORD, RELAY.httpPort()));

            browser.awaitText("#notices", "an old password: " + Login.ADMIN.user() + "@127.0.0.1");
            assertThat(client.query("SELECT 1")).hasSize(1);
        }
    }

    @Test
    @Order(4)
    void statusNeedsNeitherThePasswordNorTheCertificatesName() {
        assertThat(RELAY.cliWithConfig("status").out()).contains("server id " + RELAY.serverId());
    }

    @Test
    @Order(5)
    void statusTrustsOnlyTheConfiguredCertificateAndAReloadRenewsIt() throws IOException {
        Authority.Issued renewed = CA.issue("renewed", "DNS:relay.test");
        RELAY.set("http.tls_cert", renewed.certificate()).set("http.tls_key", renewed.key());
        assertThat(RELAY.cliWithConfig("reload").orFail()).contains("http.tls_cert");

        assertThat(RELAY.cliWithConfig("status").out()).contains("server id " + RELAY.serverId());
        assertThat(RELAY.log()).doesNotContain("\tat ");

        // Without the relay's note, as for another user, only the file says which certificate to expect.
        Files.delete(RELAY.dataDir().resolve("running"));
        Authority.Issued next = CA.issue("next", "DNS:relay.test");
        RELAY.set("http.tls_cert", next.certificate()).set("http.tls_key", next.key());
        assertThat(RELAY.cliWithConfig("status").err()).contains("its certificate is not the one in");
        RELAY.reloadAndWait();
    }

    @Test
    @Order(6)
    void withoutTheTokenStatusUsesTheConfigsPassword() throws IOException {
        Files.delete(RELAY.dataDir().resolve("status.token"));
        assertThat(RELAY.cliWithConfig("status").err()).contains("only its hash", "run status as its user");

        RELAY.unset("http.password_hash").set("http.password", PASSWORD);

        assertThat(RELAY.cliWithConfig("status").out()).contains("server id " + RELAY.serverId());
    }
}
