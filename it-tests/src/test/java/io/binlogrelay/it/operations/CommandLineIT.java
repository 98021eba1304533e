package io.binlogrelay.it.operations;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The command line where no MySQL is needed: help, mistakes, and sources that are absent or of the wrong kind. */
class CommandLineIT {
    @AutoClose
    final Lab lab = new Lab();

    final Relay relay = lab.relay(Ports.claim());

    @Test
    void helpAndVersion() {
        assertThat(relay.cli("--help").orFail()).contains("serve", "check", "verify", "locate", "status", "Exit codes");
        assertThat(relay.cli("serve", "--help").orFail()).contains("--config", "SIGHUP");
        assertThat(relay.cli("--version").orFail()).matches("binlog-relay \\d+\\.\\d+\\.\\d+\\S*\n");
    }

    @Test
    void badUsageGetsAHintAndExitCode2() {
        assertRefused(relay.cli(), 2, "Usage: binlog-relay");
        assertRefused(relay.cli("serv"), 2, "Did you mean", "serve");
        assertRefused(relay.cli("serve"), 2, "--config");
        assertRefused(relay.cli("serve", "--config", "absent.toml"), 2, "absent.toml: no such file");
        assertRefused(relay.cli("verify", "absent"), 2, "absent: no such file or folder");
        assertRefused(relay.cli("locate", ".", "2026-03-01 14:30:00"), 2, "and a zone");
    }

    @Test
    void everyConfigMistakeIsReportedAtOnceWithoutThePassword() throws IOException {
        Files.writeString(relay.folder().resolve("bad.toml"), """
                server_id = 0
                data_dir = "data"
                [source]
                adresses = ["127.0.0.1:1"]
                user = "repl"
                password = hunter2
                [retention]
                max_size = "lots"
                """);

        Program.Result result = relay.cli("serve", "--config", "bad.toml");

        assertRefused(
                result,
                2,
                "bad.toml:1: server_id",
                "bad.toml:4: source.adresses",
                "bad.toml:6: ",
                "bad.toml:8: retention.max_size");
        assertThat(result.err()).hasLineCount(4).doesNotContain("hunter2");
        assertThat(relay.dataDir()).doesNotExist();
    }

    @Test
    void aTakenPortOrFolderIsNamed() {
        relay.launch().awaitListening();
        Relay second = lab.relay(Ports.claim());

        second.set("data_dir", relay.dataDir());
        assertRefused(second.cliWithConfig("serve"), 1, "in use by another");
        second.set("data_dir", "data").set("listen.address", relay.address());
        assertRefused(second.cliWithConfig("serve"), 1, relay.address());
        second.set("http.address", "127.0.0.1:" + relay.httpPort());
        assertRefused(second.cliWithConfig("status"), 1, "server id " + relay.serverId());
    }

    @Test
    void statusOfARelayThatIsDown() {
        assertRefused(relay.cliWithConfig("status"), 1, "127.0.0.1:" + relay.httpPort());
    }

    @Test
    void checkTriesEveryAddressAndRefusesMariaDb() throws Exception {
        ServerSocket mariaDb = lab.own(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        CompletableFuture<Void> greeted =
                CompletableFuture.runAsync(() -> acceptAnyLogin(mariaDb, "5.5.5-10.11.6-MariaDB"));
        int closedPort = Ports.claim();
        Relay candidates = lab.relay(closedPort, mariaDb.getLocalPort());

        Program.Result result = candidates.cliWithConfig("check");

        assertThat(result.exitCode()).isEqualTo(1);
        assertThat(result.out()).contains("cannot connect to 127.0.0.1:" + closedPort, "MariaDB", "2 faults");
        greeted.join();
    }

    private static void acceptAnyLogin(ServerSocket server, String version) {
        // Protocol 10, version, connection id, nonce, capabilities (4.1 login with plugins), the nonce's rest, plugin.
        String greeting = "\n" + version + "\0" + "\1\0\0\0" + "12345678\0" + "\0\202\41\2\0\10\0\25" + "\0".repeat(10)
                + "123456789012\0" + "mysql_native_password\0";
        try (Socket client = server.accept()) {
            client.getOutputStream().write(((char) greeting.length() + "\0\0\0" + greeting).getBytes(ISO_8859_1));
            client.getInputStream().readNBytes(4);
            client.getOutputStream().write(new byte[] {7, 0, 0, 2, 0, 0, 0, 2, 0, 0, 0});
            client.getInputStream().readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void assertRefused(Program.Result result, int exitCode, String... words) {
        assertThat(result.err()).contains(words).doesNotContain("Exception", "\tat ");
        assertThat(result.out()).isEmpty();
        assertThat(result.exitCode()).isEqualTo(exitCode);
    }
}
