package io.binlogrelay.it.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Authority;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Hashes, changes of password and client certificates with real clients, and what the audit trail says of them. */
class CredentialsIT {

    private static final Login HASHED = new Login("hashed", "a password from the terminal");
    private static final Login STREAMLESS = new Login("streamless", "secret");
    private static final Login ROTATING = new Login("rotating", "secret");
    private static final Login CERTIFIED = new Login("certified", "secret");

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Replica REPLICA = LAB.replica();
    static final Authority CA = new Authority(LAB, "clients");
    static final Authority.Issued OWN = CA.issue("replica1", "DNS:replica1");
    static final Relay RELAY = LAB.relay(SOURCE).set("audit.format", "json").set("listen.tls_ca", CA.certificate());

    static String hash;

    @BeforeAll
    static void startRelay() {
        hash = RELAY.cliWithInput(HASHED.password() + "\n", "hash-password")
                .orFail()
                .strip();
        String subject = Program.run(
                        "openssl",
                        "x509",
                        "-noout",
                        "-subject",
                        "-in",
                        OWN.certificate().toString())
                .orFail()
                .strip();
        RowWriter.write(SOURCE, 2);
        RELAY.account(HASHED, Map.of("password_hash", hash))
                .account(ROTATING, Map.of("old_password_hash", hash))
                .account(STREAMLESS, Map.of("dump", false))
                .account(CERTIFIED, Map.of("require_subject", subject))
                .start();
    }

    /** 5.7 logs in with mysql_native_password, and the others with caching_sha2_password. */
    @ParameterizedTest
    @EnumSource(MysqlVersion.class)
    void aHashServesEachMysqlClientWithoutTlsOrAnRsaKey(MysqlVersion version) {
        version.client("mysql", RELAY.port(), HASHED, "--ssl-mode=DISABLED", "--execute=SELECT 1")
                .orFail();
    }

    @Test
    void theHashIsNotThePassword() {
        assertRefused(mysql(new Login(HASHED.user(), hash), null), "wrong_password");
    }

    @Test
    void anAccountWithoutAStreamIsOnRecordWhenItAsksForOne() {
        mysql(STREAMLESS, null, "--init-command=SHOW BINLOG EVENTS");
        try (DumpClient client = DumpClient.connect(RELAY.port(), STREAMLESS, Map.of())) {
            client.dump(Dump.from(Position.FIRST)).drain();
        }

        awaitLine(line -> is(line, "account", STREAMLESS.user())
                && is(line, "event", "statement_refused")
                && is(line, "error", "1227"));
        awaitLine(line -> is(line, "account", STREAMLESS.user()) && is(line, "event", "dump_refused"));
    }

    @Test
    void aHashServesConnectorJ() {
        try (Sql sql = Sql.connect(RELAY.port(), HASHED)) {
            assertThat(sql.number("SELECT @@server_id")).isEqualTo(RELAY.serverId());
        }
    }

    @Test
    void anOldPasswordMayBeAHash() {
        mysql(new Login(ROTATING.user(), HASHED.password()), null).orFail();
        awaitLine(line -> is(line, "account", ROTATING.user()) && is(line, "password", "old"));

        // This also takes the client off the list of old passwords, which another test wants to see empty.
        mysql(ROTATING, null).orFail();
        LAB.await("an empty list", () -> RELAY.http("/status.json").body().contains("\"old_passwords\":[]"));
    }

    @Test
    void theRelaysPasswordOnTheSourceChangesWithoutANewStreamOrAFailedLogin() throws IOException {
        RotationSteps steps = new RotationSteps("The relay's password on the source", RELAY);
        steps.choose("the-next-secret");
        Files.writeString(RELAY.folder().resolve("source.password"), Login.SYNCER.password() + "\n");
        RELAY.unset("source.password")
                .set("source.password_file", "source.password")
                .reloadAndWait();
        String session = RELAY.status().get("Syncer_Session_Id");
        long failedLogins = SOURCE.globalStatus("Aborted_connects");

        steps.runSql(SOURCE);
        assertThat(steps.runShell()).isEqualTo(steps.shown(0));
        steps.runSql(SOURCE);
        assertThat(RELAY.status().get("Syncer_Session_Id")).isEqualTo(session);

        SOURCE.killDumps("KILL");
        RowWriter.write(SOURCE, 1);
        RELAY.awaitCaughtUp(SOURCE);
        assertThat(SOURCE.globalStatus("Aborted_connects")).isEqualTo(failedLogins);
        assertThatThrownBy(() -> Sql.connect(SOURCE.port(), Login.SYNCER)).hasMessageContaining("Access denied");
        steps.assertAllHaveRun();
    }

    @Test
    void aReplicaWithDefaultSettingsMovesToANewPasswordAndItsReadIsOnRecord() throws IOException {
        Login moving = new Login("moving", HASHED.password());
        RELAY.account(moving, Map.of("password_hash", hash)).reloadAndWait();
        follow(moving, "GET_SOURCE_PUBLIC_KEY=0", "SOURCE_SSL=0");
        Files.writeString(RELAY.folder().resolve("replica.password"), moving.password() + "\n");

        RotationSteps steps = new RotationSteps("A client's password on the relay", RELAY);
        List<String> generated = steps.runShell().lines().toList();
        steps.choose(generated.get(0));
        RELAY.account(moving, steps.accountKeys(generated.get(1)));
        assertThat(steps.runShell()).isEqualTo(steps.shown(1).replace("replica", moving.user()));

        assertThat(steps.runShell()).containsSubsequence("USES AN OLD PASSWORD", "moving@", "mysqld");
        assertThat(RELAY.http("/metrics").body()).contains("binlog_relay_old_password_clients 1");
        follow(moving);
        long oldLogin = awaitLine(line -> is(line, "account", "moving") && is(line, "password", "old"))
                .get("seq")
                .getAsLong();

        steps.runSql(REPLICA);
        LAB.await(
                "the old password to be unused",
                () -> RELAY.http("/status.json").body().contains("\"old_passwords\":[]"));

        RELAY.account(moving, steps.accountKeys(generated.get(1)));
        steps.runShell();
        steps.assertAllHaveRun();
        assertRefused(mysql(moving, null), "wrong_password");
        RowWriter.write(SOURCE, 1);
        REPLICA.awaitEqual(SOURCE);

        Position end = SOURCE.position();
        JsonObject login = awaitLine(line -> is(line, "account", "moving")
                && is(line, "password", "current")
                && line.get("seq").getAsLong() > oldLogin);
        RELAY.exec("KILL " + login.get("connection"));
        JsonObject killed = awaitLine(line -> is(line, "cause", "killed"));
        assertThat(killed.get("connection")).isEqualTo(login.get("connection"));
        assertThat(killed.get("uuid").getAsString()).isEqualTo(REPLICA.uuid());
        assertThat(killed.get("to").getAsString()).isEqualTo(end.file() + ":" + end.offset());
        assertThat(killed.get("bytes").getAsLong()).isPositive();
        awaitLine(line -> is(line, "statement", "KILL " + login.get("connection")) && is(line, "result", "ok"));
        assertThat(RELAY.log()).doesNotContain(generated.get(0), moving.password(), "double-sha");
    }

    @Test
    void aReplicaShowsItsCertificate() {
        follow(
                CERTIFIED,
                "SOURCE_SSL=1",
                "SOURCE_SSL_CERT='" + OWN.certificate() + "'",
                "SOURCE_SSL_KEY='" + OWN.key() + "'");
        REPLICA.stopReplica();
        REPLICA.exec("CHANGE REPLICATION SOURCE TO SOURCE_SSL=0, SOURCE_SSL_CERT='', SOURCE_SSL_KEY=''");

        awaitLine(line -> is(line, "program", "mysqld") && is(line, "subject", "CN=replica1"));
    }

    @Test
    void onlyThePasswordTogetherWithTheSubjectFromTheCaLetsAClientIn() {
        Authority stranger = new Authority(LAB, "stranger");
        Authority.Issued foreign = stranger.issue("replica1", "DNS:replica1");

        mysql(CERTIFIED, OWN, "--tls-version=TLSv1.2").orFail();
        mysql(CERTIFIED, OWN, "--tls-version=TLSv1.3").orFail();
        mysql(HASHED, null, "--ssl-mode=REQUIRED").orFail();
        assertRefused(mysql(new Login(CERTIFIED.user(), "wrong"), OWN), "wrong_password");
        assertRefused(mysql(CERTIFIED, null, "--ssl-mode=REQUIRED"), "no_certificate");
        assertRefused(mysql(CERTIFIED, null, "--ssl-mode=DISABLED"), "no_certificate");
        assertRefused(mysql(CERTIFIED, CA.issue("replica2", "DNS:replica1")), "wrong_subject");
        assertRefused(mysql(CERTIFIED, foreign), "bad_certificate");

        RELAY.set("listen.tls_ca", stranger.certificate()).reloadAndWait();
        try {
            mysql(CERTIFIED, foreign).orFail();
            assertRefused(mysql(CERTIFIED, OWN), "bad_certificate");
        } finally {
            RELAY.set("listen.tls_ca", CA.certificate()).reloadAndWait();
        }
    }

    private static void follow(Login login, String... settings) {
        List<String> all = new ArrayList<>(List.of(settings));
        all.addAll(List.of("SOURCE_USER='" + login.user() + "'", "SOURCE_PASSWORD='" + login.password() + "'"));
        REPLICA.followByGtid(RELAY.port(), all.toArray(String[]::new));
        RowWriter.write(SOURCE, 1);
        REPLICA.awaitEqual(SOURCE);
    }

    private static Program.Result mysql(Login login, Authority.Issued certificate, String... options) {
        List<String> all = new ArrayList<>(List.of(options));
        if (certificate != null) {
            all.addAll(List.of("--ssl-cert=" + certificate.certificate(), "--ssl-key=" + certificate.key()));
        }
        all.add("--execute=SELECT 1");
        return MysqlVersion.V8_4.client("mysql", RELAY.port(), login, all.toArray(String[]::new));
    }

    private static void assertRefused(Program.Result result, String cause) {
        assertThat(result.exitCode()).as(cause).isEqualTo(1);
        LAB.await(
                "the last refusal to be for " + cause,
                () -> lines().stream()
                        .filter(line -> is(line, "event", "login_refused"))
                        .reduce((earlier, later) -> later)
                        .filter(line -> is(line, "cause", cause))
                        .isPresent());
    }

    /** The latest that matches. */
    private static JsonObject awaitLine(Predicate<JsonObject> wanted) {
        LAB.await("a line of the audit trail", () -> lines().stream().anyMatch(wanted));
        return lines().stream().filter(wanted).reduce((earlier, later) -> later).orElseThrow();
    }

    private static List<JsonObject> lines() {
        return RELAY.log()
                .lines()
                .filter(line -> line.startsWith("{") && line.endsWith("}"))
                .map(line -> JsonParser.parseString(line).getAsJsonObject())
                .toList();
    }

    private static boolean is(JsonObject line, String field, String value) {
        return line.has(field) && line.get(field).getAsString().equals(value);
    }
}
