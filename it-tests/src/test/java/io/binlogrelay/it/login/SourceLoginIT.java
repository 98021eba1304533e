package io.binlogrelay.it.login;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.workload.RowWriter;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The ways a relay logs in to a real source. 8.0 is the last series with both password plugins on by default. */
class SourceLoginIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source(MysqlVersion.V8_0);

    @AutoClose
    Relay relay;

    @Test
    void sha2WithoutTlsUsesRsaAndThenTheFastPath() {
        relayAs("rsa", "IDENTIFIED BY 'pässword'")
                .set("source.ssl_mode", "disabled")
                .start();
        relay.restart();
        assertFollows();
    }

    @Test
    void nativePassword() {
        relayAs("old", "IDENTIFIED WITH mysql_native_password BY 'pässword'").start();
        assertFollows();
    }

    @Test
    void certificatesThatMysqldMadeForItself() {
        relayAs("certified", "IDENTIFIED BY 'pässword' REQUIRE X509")
                .set("source.ssl_mode", "verify_ca")
                .set("source.ssl_ca", SOURCE.dataDir().resolve("ca.pem"))
                .set("source.ssl_cert", SOURCE.dataDir().resolve("client-cert.pem"))
                .set("source.ssl_key", SOURCE.dataDir().resolve("client-key.pem"))
                .start();
        assertFollows();
    }

    /** Builds with yaSSL, such as 5.7.20, offer TLS and then speak nothing above 1.1. */
    @Test
    void sourceWithOnlyOldTlsIsReportedWithTheWayAround() {
        SOURCE.awaitReady();
        Path keys = SOURCE.dataDir();
        String key = keys.resolve("pkcs1-key.pem").toString();
        Program.run("openssl", "rsa", "-traditional", "-in", keys + "/server-key.pem", "-out", key)
                .orFail();
        Mysql old = LAB.source(
                MysqlVersion.V5_7,
                "--tls-version=TLSv1.1",
                "--ssl-cert=" + keys.resolve("server-cert.pem"),
                "--ssl-key=" + key);
        relay = LAB.relay(old).launch();
        relay.awaitLog("TLS with");
        assertThat(relay.log()).contains("ssl_mode = \"disabled\"");

        relay.set("source.ssl_mode", "disabled").restart().awaitCaughtUp(old);
    }

    @Test
    void anotherPluginIsNamedWithItsRemedy() {
        relayAs("odd", "IDENTIFIED WITH sha256_password BY 'pässword'").launch().awaitLog("ALTER USER");
        assertThat(relay.log()).contains("sha256_password");
    }

    /** Without REPLICATION CLIENT the relay cannot list the source's files or ask for its position. */
    @Test
    void replicationSlaveAloneIsEnough() {
        relayAs("least", "IDENTIFIED BY 'pässword'");
        SOURCE.exec("REVOKE REPLICATION CLIENT ON *.* FROM least");
        relay.set("source.start_at", "newest").launch().awaitLog("GRANT REPLICATION CLIENT");
        relay.unset("source.start_at").restart();
        assertFollows();

        relay.stop();
        SOURCE.rotate();
        relay.start();
        assertFollows();
        SOURCE.rotate();
        assertFollows();
        assertThat(relay.binlogNames()).isEqualTo(SOURCE.binlogNames());
        assertThat(DumpClient.fetch(relay.port(), Dump.from(SOURCE.position().plus(1000)))
                        .errorMessage())
                .contains("1236", "position > file size");
    }

    @Test
    void wrongPasswordIsLoggedOnceAndNeedsNoRestart() {
        FaultProxy proxy = LAB.proxy(SOURCE);
        relayAs("changed", "IDENTIFIED BY 'another'")
                .set("source.addresses", List.of("127.0.0.1:" + proxy.port()))
                .launch();
        LAB.await("three attempts", () -> proxy.connections() > 3);
        relay.awaitLog("Access denied");
        assertThat(relay.log().lines().filter(line -> line.contains("Access denied")))
                .singleElement()
                .asString()
                .contains("source.password");
        assertThat(relay.log()).doesNotContain("pässword", "\tat ");

        SOURCE.exec("ALTER USER changed IDENTIFIED BY 'pässword'");
        relay.awaitReady();
        assertFollows();
    }

    @Test
    void missingGrantIsLoggedWithTheStatementThatMendsIt() {
        relayAs("weak", "IDENTIFIED BY 'pässword'");
        SOURCE.exec("REVOKE REPLICATION SLAVE ON *.* FROM weak");
        FaultProxy proxy = LAB.proxy(SOURCE);
        relay.set("source.addresses", List.of("127.0.0.1:" + proxy.port())).launch();
        LAB.await("three attempts", () -> proxy.connections() > 3);
        relay.awaitLog("GRANT REPLICATION SLAVE");
        assertThat(relay.log()).containsOnlyOnce("GRANT REPLICATION SLAVE");

        SOURCE.exec("GRANT REPLICATION SLAVE ON *.* TO weak");
        relay.awaitReady();
        assertFollows();
    }

    private Relay relayAs(String user, String identification) {
        SOURCE.exec(
                "CREATE USER " + user + " " + identification,
                "GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + user);
        relay = LAB.relay(SOURCE)
                .set("source.user", user)
                .set("source.password", "pässword")
                .set("source.max_backoff", "200ms");
        return relay;
    }

    private void assertFollows() {
        RowWriter.write(SOURCE, 1);
        relay.awaitCaughtUp(SOURCE);
        assertThat(relay.gtidExecuted()).isEqualTo(SOURCE.gtidExecuted());
    }
}
