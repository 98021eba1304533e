package io.binlogrelay.it.login;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Login;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a source holds against its clients: aborted connections, and the broken-off logins for which it blocks a host. */
class SourceCountersIT {
    /** Connections to this address count as those of another host; see remote_peer.c. */
    private static final String REMOTE = "127.0.0.2";

    @AutoClose
    static final Lab LAB = new Lab();

    static Mysql source;
    static Process mysqld;

    @AutoClose
    Relay relay;

    @BeforeAll
    static void startTheSourceAgainWithThePreloadedLibrary() throws IOException {
        source = LAB.source(Mysql.PERFORMANCE_SCHEMA);
        Path code = LAB.folder("preload").resolve("remote_peer.c");
        String library = code + ".so";
        try (InputStream in = requireNonNull(SourceCountersIT.class.getResourceAsStream("remote_peer.c"))) {
            Files.copy(in, code);
        }
        Program.run("gcc", "-Wall", "-shared", "-fPIC", "-o", library, code.toString())
                .orFail();

        source.awaitReady();
        List<String> command = new ArrayList<>(List.of("env", "LD_PRELOAD=" + library));
        command.addAll(List.of(
                Files.readString(Path.of("/proc/" + source.pid() + "/cmdline")).split("\0")));
        command.add("--bind-address=127.0.0.1," + REMOTE);
        source.kill();
        mysqld = LAB.spawn("preloaded", command);
        LAB.await("the source to start", () -> source.sql().number("SELECT 1") == 1);
    }

    @BeforeEach
    void forgetEarlierTests() {
        awaitNoClients();
        source.exec("TRUNCATE TABLE performance_schema.host_cache");
        relay = LAB.relay(source.port())
                .set("source.addresses", List.of(REMOTE + ":" + source.port()))
                .set("source.max_backoff", "200ms");
    }

    @Test
    void anUnknownUserGetsTheSameAdviceWhateverPluginMysqlMakesUp() {
        relay.launch().awaitListening();
        Set<String> decoys = new HashSet<>();
        for (int i = 0; decoys.size() < 3; i++) {
            assertThat(i)
                    .as("users tried, with only these plugins met: %s", decoys)
                    .isLessThan(100);
            String user = "nobody" + i;
            relay.exec("CHANGE REPLICATION SOURCE TO SOURCE_USER = '" + user + "'");
            ReplicaStatus status = relay.awaitSyncer("backoff", user + " may log in");
            String reason = status.get("Syncer_Reason");
            assertThat(status.get("Last_IO_Errno")).isEqualTo("1045");
            assertThat(reason).contains("Access denied", "Check source.user");
            decoys.add(
                    reason.contains("with sha256_password")
                            ? "sha256"
                            : reason.contains("not loaded") ? "native" : "sha2");
        }
        relay.exec("STOP REPLICA");
        assertNoLoginWasBrokenOff();
    }

    @Test
    void aLoginThatIsOfNoUseIsStillFinished() {
        source.exec("CREATE USER odd IDENTIFIED WITH sha256_password BY '" + Login.SYNCER.password() + "'");
        assertThat(check(relay.set("source.user", "odd")))
                .contains("sha256_password, which the relay does not support");

        relay.set("source.user", Login.SYNCER.user());
        source.exec("SET GLOBAL protocol_compression_algorithms = 'uncompressed'");
        assertThat(check(relay.set("source.compression", "zstd"))).contains("does not offer zstd");

        source.exec("SET GLOBAL tls_version = ''", "ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR");
        String withoutTls = check(relay.unset("source.compression").set("source.ssl_mode", "required"));
        source.exec("SET GLOBAL tls_version = DEFAULT", "ALTER INSTANCE RELOAD TLS");
        assertThat(withoutTls).contains("offers no TLS");
        assertNoLoginWasBrokenOff();
    }

    @Test
    void loginsThatTimeOutOrAreCancelledAreStillFinished() {
        relay.set("source.connect_timeout", "2s");
        Program.run("kill", "-STOP", Long.toString(mysqld.pid())).orFail();
        try {
            relay.launch().awaitListening().awaitLog("within 2000 ms");
            relay.awaitSyncer("connecting");
            relay.exec("STOP REPLICA");
        } finally {
            Program.run("kill", "-CONT", Long.toString(mysqld.pid())).orFail();
        }
        // The source accepts connections in order, so it has those two by the time the relay streams.
        relay.exec("START REPLICA");
        relay.awaitSyncer("streaming");
        relay.stop();
        assertNoLoginWasBrokenOff();
    }

    @Test
    void failedTlsHandshakesSlowDownLongBeforeTheHostIsBlocked() {
        // The source's certificate does not name this address.
        relay.set("source.ssl_mode", "verify_identity")
                .set("source.ssl_ca", source.dataDir().resolve("ca.pem"));
        relay.launch().awaitLog("once a minute");
        relay.stop();
        awaitNoClients();
        assertThat(brokenOffLogins()).isBetween(10L, 20L);
    }

    @Test
    void aBlockedHostIsToldHowToGetIn() throws IOException {
        source.exec("SET GLOBAL max_connect_errors = 2");
        for (int i = 1; i <= 2; i++) {
            try (Socket portCheck = new Socket(REMOTE, source.port())) {
                assertThat(portCheck.getInputStream().read()).isNotNegative();
            }
            long expected = i;
            LAB.await("the source to count the login", () -> brokenOffLogins() == expected);
        }
        String remedy = "TRUNCATE TABLE performance_schema.host_cache";
        relay.launch().awaitListening().awaitSyncer("backoff", "1129", remedy);
        assertThat(check(relay)).contains("1129", remedy);

        source.exec("SET GLOBAL max_connect_errors = DEFAULT", remedy);
        relay.awaitSyncer("streaming");
    }

    @Test
    void onlyTheStreamEndsWithoutQuit() {
        long before = source.globalStatus("Aborted_clients");
        // With an empty store both candidates are asked, and one is passed over.
        relay.set("source.addresses", List.of(REMOTE + ":" + source.port(), source.address()))
                .account(Login.ADMIN, Map.of("admin", true, "pass_through", true))
                .start();
        source.rotate();
        relay.awaitCaughtUp(source);
        try (Sql client = relay.connect()) {
            assertThat(client.column("SHOW DATABASES")).contains("mysql");
        }
        assertThat(check(relay)).contains("pass-through for admin logs in");
        relay.exec("STOP REPLICA");
        awaitNoClients();

        // A source that is sending a dump reads no COM_QUIT. It counts that connection for a replica, too.
        assertThat(source.globalStatus("Aborted_clients") - before).isLessThanOrEqualTo(1);
    }

    private static String check(Relay relay) {
        return relay.cliWithConfig("check").out();
    }

    private static void assertNoLoginWasBrokenOff() {
        awaitNoClients();
        assertThat(brokenOffLogins()).isZero();
    }

    private static long brokenOffLogins() {
        return source.sql()
                .number("SELECT count_handshake_errors FROM performance_schema.host_cache WHERE ip = '" + REMOTE
                        + "' AND host_validated = 'YES'");
    }

    /** A dump thread notices that its client has gone only when it has something to send. */
    private static void awaitNoClients() {
        LAB.await("the source's other connections to end", () -> {
            if (source.dumpThreads() > 0) {
                source.rotate();
            }
            return source.globalStatus("Threads_connected") == 1;
        });
    }
}
