package io.binlogrelay.it.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.ServerException;
import io.binlogrelay.it.workload.RowWriter;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Stock clients log in to the relay and ask what a DBA asks. */
class ClientsIT {
    /** 9.x knows "status" only with this; older clients ignore it. */
    private static final String NAMED_COMMANDS = "--loose-commands";

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final FaultProxy UPSTREAM = LAB.proxy(SOURCE);
    static final Relay RELAY = LAB.relay(UPSTREAM.port());

    @BeforeAll
    static void startRelay() {
        RowWriter.write(SOURCE, 2);
        SOURCE.rotate();
        RowWriter.write(SOURCE, 2);
        RELAY.start().awaitCaughtUp(SOURCE);
    }

    @ParameterizedTest
    @EnumSource(MysqlVersion.class)
    void mysqlClientOfEachVersionSeesTheSourcesPosition(MysqlVersion version) {
        String sql = version.dialect("status; SHOW BINARY LOG STATUS");
        Position end = SOURCE.position();
        String tls = version == MysqlVersion.V5_7 ? "--ssl-mode=DISABLED" : "--ssl-mode=PREFERRED";
        assertThat(version.client(
                                "mysql",
                                RELAY.port(),
                                Login.REPLICA,
                                tls,
                                NAMED_COMMANDS,
                                "--batch",
                                "--execute=" + sql)
                        .orFail())
                .contains(end.file() + "\t" + end.offset(), SOURCE.gtidExecuted(), "Server version:");
    }

    /** Builds with yaSSL, such as 5.7.20, end at TLS 1.1 and fail with both servers. */
    @Test
    void tlsOfA57ClientFaresAsWithMysql84() {
        List<String> errors = Stream.of(SOURCE, RELAY)
                .map(server -> MysqlVersion.V5_7
                        .client("mysql", server.port(), Login.REPLICA, "--execute=SELECT 1")
                        .err())
                .toList();
        assertThat(errors.get(1).contains("ERROR 2026"))
                .as("%s", errors)
                .isEqualTo(errors.get(0).contains("ERROR 2026"));
    }

    @Test
    void tlsNeedsNoSetup() {
        assertThat(MysqlVersion.V9_6
                        .client(
                                "mysql",
                                RELAY.port(),
                                Login.REPLICA,
                                "--ssl-mode=REQUIRED",
                                NAMED_COMMANDS,
                                "--execute=status;")
                        .orFail())
                .contains("Cipher in use is");
    }

    @ParameterizedTest
    @ValueSource(strings = {"DISABLED", "REQUIRED"})
    void connectorJGetsTheSourcesAnswers(String sslMode) {
        try (Sql sql = Sql.connect(RELAY.port(), Login.REPLICA, "sslMode=" + sslMode)) {
            for (String statement : List.of(
                    "SHOW BINARY LOG STATUS",
                    "SHOW BINARY LOGS",
                    "SHOW VARIABLES LIKE 'binlog\\_row\\_%'",
                    "show /* any spelling */ global variables like 'GTID_MODE'",
                    "SELECT @@GLOBAL.binlog_checksum, @@binlog_format AS format, @@global.gtid_executed")) {
                assertThat(sql.rows(statement))
                        .as(statement)
                        .isNotEmpty()
                        .isEqualTo(SOURCE.sql().rows(statement));
            }
            assertThat(sql.number("SELECT @@server_id")).isEqualTo(RELAY.serverId());
            assertThat(sql.value("SELECT VERSION()")).startsWith(SOURCE.version() + ".");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"SELECT * FROM writer.entries", "DROP DATABASE writer", "no such statement", "SELECT 'open"})
    void unknownStatementGetsAnErrorAndTheConnectionLives(String statement) {
        try (DumpClient client = DumpClient.connect(RELAY.port())) {
            assertThatThrownBy(() -> client.query(statement)).isInstanceOf(ServerException.class);
            assertThat(client.query("SELECT @@GLOBAL.gtid_mode")).containsExactly(List.of("ON"));
        }
        assertThat(UPSTREAM.queries()).isNotEmpty().doesNotContain(statement);
    }

    @Test
    void wrongPasswordAndUnknownUserAreRefusedAsByMysql() {
        Login mistyped = new Login(Login.REPLICA.user(), "wrong");
        assertDenied(SOURCE, mistyped);
        assertDenied(RELAY, mistyped);
        // mysqld plays a random plugin to an unknown user, so its answer varies.
        assertDenied(RELAY, new Login("nobody", ""));
    }

    private static void assertDenied(Server server, Login login) {
        assertThatThrownBy(() -> DumpClient.connect(server.port(), login, Map.of()))
                .hasMessageStartingWith("ERROR 1045 (28000): Access denied for user '" + login.user() + "'");
    }
}
