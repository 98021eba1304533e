package io.binlogrelay.it.operations;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.ServerException;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The serving process: signals, secrets and file modes. */
class ServeIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();

    @AutoClose
    final Relay relay = LAB.relay(SOURCE).withNothingPrepared();

    @Test
    void sigtermClosesStreamsWithoutAFatalErrorAndLeavesASoundStore() {
        relay.start();
        try (RowWriter writer = RowWriter.start(SOURCE);
                DumpClient client = follow()) {
            writer.awaitCommits(20);

            assertThat(relay.stop()).isZero();
            assertThat(client.drain().errorCode()).isNotEqualTo(1236);
        }
        assertThat(relay.log()).endsWith("Stopped\n").doesNotContain(" ERROR ", "Exception");
        assertThat(relay.cli("verify", "data").orFail()).contains("no faults").doesNotContain("note:");
    }

    @Test
    void sighupReloadsAccountsUnderAStreamAndABadFileChangesNothing() {
        Login added = new Login("nouveau", "mot de pässe");
        relay.start();
        try (DumpClient client = follow()) {
            relay.account(added, Map.of())
                    .account(new Login("blank", ""), Map.of())
                    .removeAccount(Login.SYNCER.user())
                    .set("park_timeout", "1m")
                    .reload();
            relay.awaitLog("Reloaded the config");

            assertThat(relay.log())
                    .contains("These changes need a restart: park_timeout\n", "Account blank has an empty password");
            logIn(added);
            assertThatThrownBy(() -> logIn(Login.SYNCER)).hasMessageContaining("1045");

            relay.removeAccount(added.user()).set("retention.max_age", "soon").reload();
            relay.awaitLog("Reload refused, the old config stays in force");

            assertThat(relay.log()).contains("retention.max_age");
            assertThat(relay.http("/status.json").body()).contains("Reload refused");
            logIn(added);
            assertStillStreams(client);
        }
    }

    @Test
    void aReloadedAccountsRulesHoldForItsNextLogin() {
        relay.start();
        try (DumpClient client = follow()) {
            relay.account(Login.REPLICA, Map.of("allowed_networks", List.of("10.0.0.0/8")))
                    .account(Login.SYNCER, Map.of("require_tls", true, "allowed_networks", List.of("127.0.0.0/8")))
                    .reload();
            relay.awaitLog("Reloaded the config");

            assertThatThrownBy(() -> logIn(Login.REPLICA)).hasMessageContaining("1045");
            assertThat(selectOne(Login.SYNCER, "--ssl-mode=DISABLED", "--get-server-public-key")
                            .err())
                    .contains("3159", "SOURCE_SSL");
            selectOne(Login.SYNCER, "--ssl-mode=REQUIRED", "--batch").orFail();
            assertStillStreams(client);
        }
    }

    @Test
    void sighupSwapsTheCertificateAndKeepsItWhenTheNewPairIsBad() throws IOException {
        makeCertificate("first");
        makeCertificate("second");
        relay.set("listen.tls_cert", "first.pem")
                .set("listen.tls_key", "first.key")
                .start();
        assertThat(presents("first")).isTrue();
        try (DumpClient client = follow()) {
            relay.set("listen.tls_cert", "second.pem").reload();
            relay.awaitLog("Reload refused");
            assertThat(presents("first")).isTrue();

            relay.set("listen.tls_key", "second.key").reload();
            relay.awaitLog("Reloaded the config");
            assertThat(presents("second")).isTrue();
            assertThat(presents("first")).isFalse();
            assertStillStreams(client);
        }
    }

    @Test
    void noPasswordShowsAnywhereAndNoFileIsOpenToOthers() throws IOException {
        Login fromFile = new Login("filed", "file-secret");
        Files.writeString(relay.folder().resolve("password"), fromFile.password() + "\r\n");
        relay.unset("source.password")
                .set("source.password_env", "SOURCE_PASSWORD")
                .env("SOURCE_PASSWORD", Login.SYNCER.password())
                .account(fromFile, Map.of("password_file", "password"))
                .under("sh", "-c", "umask 0 && exec \"$@\"", "sh")
                .start();
        logIn(fromFile);
        assertThatThrownBy(() -> logIn(new Login("x\nforged line", "wrong-secret")))
                .hasMessageContaining("1045");
        StringBuilder shown = new StringBuilder();
        try {
            relay.exec("CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD 'typo-secret'");
        } catch (ServerException syntaxError) {
            shown.append(syntaxError.getMessage());
        }
        try (DumpClient client = follow()) {
            assertStillStreams(client);
            Stream.of("REPLICA STATUS", "VARIABLES", "GLOBAL STATUS", "FULL PROCESSLIST", "REPLICAS", "GRANTS")
                    .forEach(what -> shown.append(relay.sql().rows("SHOW " + what)));
            Stream.of("/", "/status.json", "/metrics", "/readyz")
                    .forEach(path -> shown.append(relay.http(path).body()));
        }
        relay.stop();

        assertThat(shown + relay.log()).contains("1064", Login.SYNCER.user()).doesNotContain("-secret");
        assertThat(relay.log()).doesNotContain("\nforged line");
        for (Path path : Folders.walk(relay.dataDir())) {
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(path)))
                    .as("%s", path)
                    .endsWith("------");
            if (Files.isRegularFile(path)) {
                assertThat(Files.readString(path, ISO_8859_1)).as("%s", path).doesNotContain("-secret");
            }
        }
    }

    private DumpClient follow() {
        relay.awaitCaughtUp(SOURCE);
        DumpClient client = DumpClient.connect(relay.port())
                .dump(Dump.from(relay.position()).blocking());
        client.next();
        return client;
    }

    private static void assertStillStreams(DumpClient client) {
        RowWriter.write(SOURCE, 1);
        Position end = SOURCE.position();
        assertThat(client.readUntil(
                        event -> event.is(EventType.XID) && event.end().equals(end)))
                .isNotEmpty();
    }

    private void logIn(Login login) {
        DumpClient.connect(relay.port(), login, Map.of()).close();
    }

    private void makeCertificate(String name) {
        Path base = relay.folder().resolve(name);
        Program.run(
                        "openssl",
                        "req",
                        "-x509",
                        "-newkey",
                        "rsa:2048",
                        "-nodes",
                        "-days",
                        "2",
                        "-subj",
                        "/CN=" + name,
                        "-out",
                        base + ".pem",
                        "-keyout",
                        base + ".key")
                .orFail();
    }

    /** Whether the stock client, trusting only that certificate, gets in. */
    private boolean presents(String name) {
        String trusted = "--ssl-ca=" + relay.folder().resolve(name + ".pem");
        return selectOne(Login.REPLICA, "--ssl-mode=VERIFY_CA", trusted).exitCode() == 0;
    }

    private Program.Result selectOne(Login login, String sslMode, String option) {
        return SOURCE.version().client("mysql", relay.port(), login, sslMode, option, "-e", "SELECT 1");
    }
}
