package io.binlogrelay.it.cdc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.shyiko.mysql.binlog.network.SSLMode;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.ServerException;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Clients that need no pass-through, and the odd things that they do. */
class StreamClientsIT extends CdcSetup {
    private static final Duration WRITE_TIMEOUT = Duration.ofSeconds(2);
    private static final byte[] PING = {0x0e};

    @BeforeAll
    void start() {
        useSource(lab.source(), Accounts.READER_GRANTS);
        RowWriter.write(source, 10);
        relay = newRelay()
                .set("listen.write_timeout", WRITE_TIMEOUT.toSeconds() + "s")
                .start();
    }

    /** Each test has a small file to itself. */
    @BeforeEach
    void rotate() {
        source.rotate();
        RowWriter.write(source, 3);
        relay.awaitCaughtUp(source);
    }

    @Test
    void aHundredReadersCostTheSourceOneDump() throws Exception {
        int connections = link.connections();
        List<JavaReader> readers = new ArrayList<>();
        for (int i = 0; i < 100; i++) {
            JavaReader reader = lab.own(new JavaReader(relay.port(), i % 2 == 0 ? Login.REPLICA : Accounts.CDC));
            if (i % 4 < 2) {
                reader.from(source.position());
            } else {
                reader.client.setGtidSet(source.gtidExecuted());
            }
            reader.client.setSSLMode(i % 5 == 0 ? SSLMode.REQUIRED : SSLMode.DISABLED);
            readers.add(reader.connect());
        }
        JavaReader direct = new JavaReader(source.port(), Login.REPLICA).from(source.position());
        RowWriter.write(source, 50);

        lab.await(
                "every reader to have every row",
                () -> readers.stream().allMatch(reader -> reader.inserted.size() >= 100));
        assertThat(source.dumpThreads()).isOne();
        assertThat(link.dumps()).hasSize(1);
        // After a rotation the relay reads the source's settings again, on a connection of its own.
        assertThat(link.connections()).isLessThanOrEqualTo(connections + 1);
        direct.readToEnd();
        for (JavaReader reader : readers) {
            reader.close();
            assertThat(reader.inserted).isEqualTo(direct.inserted);
        }
    }

    @Test
    void aReaderWithNoPositionStartsAtTheHeadAndHoldsNoPlaceOnTheSource() throws Exception {
        try (JavaReader reader = new JavaReader(relay.port(), Accounts.CDC).connect()) {
            Accounts.awaitSessions(source, 0);
            RowWriter.write(source, 1);
            lab.await("the reader to reach the end", () -> reader.position().equals(source.position()));
            assertThat(reader.inserted).hasSize(2);
        }
    }

    /** It has no TLS by default, and asks for the head in words that an 8.4 source no longer knows. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void zendesksConnectorReadsFromTheHead(boolean byGtid) throws Exception {
        try (ZendeskReader reader = new ZendeskReader(relay.port(), byGtid ? source.gtidExecuted() : null)) {
            JavaReader direct = new JavaReader(source.port(), Login.REPLICA).from(source.position());
            RowWriter.write(source, 3);
            source.rotate();
            RowWriter.write(source, 3);
            direct.readToEnd();

            lab.await("every row", () -> reader.inserted.size() >= direct.inserted.size());
            assertThat(reader.inserted).hasSize(12).isEqualTo(direct.inserted);
        }
    }

    @Test
    void serverIdZeroEndsAtTheEndOfTheLog() {
        assertSameStream(
                server -> replay(server), Dump.from(startOfFile()).blocking().withServerId(0));
    }

    @Test
    void aPingInMidDumpIsNotAnswered() throws IOException {
        try (DumpClient client = DumpClient.connect(relay.port())) {
            client.dump(Dump.from(source.position()).blocking())
                    .readUntil(event -> event.is(EventType.FORMAT_DESCRIPTION));
            client.packets().interject(PING);
            RowWriter.write(source, 1);

            assertThat(client.readUntil(event -> event.is(EventType.XID)).get(0).type())
                    .isEqualTo(EventType.GTID);
        }
    }

    @Test
    void aReaderMayPauseForAsLongAsItsNetWriteTimeout() {
        Position start = source.position();
        source.exec(
                "CREATE TABLE writer.big (b LONGBLOB) ENGINE=BLACKHOLE",
                "INSERT INTO writer.big VALUES (REPEAT('x', 30000000))");
        relay.awaitCaughtUp(source);
        try (DumpClient patient = DumpClient.connect(relay.port());
                DumpClient ordinary = DumpClient.connect(relay.port())) {
            patient.query("set net_write_timeout=7200");
            patient.dump(Dump.from(start)).next();
            ordinary.dump(Dump.from(start));
            lab.await(
                    "the other reader to be dropped",
                    () -> !relay.sql().column("SHOW PROCESSLIST").contains(Long.toString(ordinary.connectionId())));

            assertThat(ordinary.drain().closed()).isTrue();
            assertThat(patient.drain().transactions()).hasSize(2);
        }
    }

    /** It declares no checksum although the events have one, and kills its previous connection when it reconnects. */
    @Test
    void goMysqlReplayed() {
        Function<Server, DumpClient> prepare = server -> replay(
                        server,
                        "SHOW GLOBAL VARIABLES LIKE 'BINLOG_CHECKSUM'",
                        "SET @master_binlog_checksum='NONE', @source_binlog_checksum='NONE'",
                        "SET @master_heartbeat_period = 60000000000, @source_heartbeat_period = 60000000000",
                        "SET @slave_uuid = '%1$s', @replica_uuid = '%1$s'".formatted(UUID.randomUUID()),
                        "SHOW VARIABLES WHERE Variable_name IN ('rpl_semi_sync_master_enabled', 'rpl_semi_sync_source_enabled')")
                .checksum("NONE")
                .register(101, "localhost", 0);
        assertSameStream(prepare, Dump.from(startOfFile()));

        try (DumpClient previous = prepare.apply(relay);
                DumpClient next = DumpClient.connect(relay.port());
                DumpClient otherAccount = DumpClient.connect(relay.port(), Accounts.CDC, Map.of())) {
            previous.dump(Dump.from(startOfFile()).blocking()).next();
            String kill = "KILL " + previous.connectionId();
            assertThatThrownBy(() -> otherAccount.query(kill)).isInstanceOf(ServerException.class);
            next.query(kill);
            assertThat(previous.drain().closed()).isTrue();
        }
    }

    @Test
    void maxwellReplayed() {
        List<String> statements = new ArrayList<>(List.of("select @@lower_case_table_names", "SHOW BINARY LOG STATUS"));
        Stream.of(
                        "log_bin",
                        "binlog_format",
                        "binlog_row_image",
                        "gtid_mode",
                        "log_slave_updates",
                        "enforce_gtid_consistency")
                .forEach(name -> statements.add("SHOW VARIABLES LIKE '" + name + "'"));
        assertSameStream(
                server -> replay(server, statements.toArray(String[]::new)),
                Dump.from(startOfFile()).withServerId(6379));
        assertThat(relay.sql().number("SELECT @@server_id as server_id")).isEqualTo(relay.serverId());
    }

    /** Its GTID request names a file of three NUL bytes, and a second connection logs in to information_schema. */
    @Test
    void pythonMysqlReplicationReplayed() {
        String executed = source.gtidExecuted();
        RowWriter.write(source, 3);
        relay.awaitCaughtUp(source);
        assertSameStream(
                server -> replay(
                        server,
                        "SHOW GLOBAL VARIABLES LIKE 'BINLOG_CHECKSUM'",
                        "set @master_binlog_checksum= @@global.binlog_checksum",
                        "SET @mariadb_slave_capability=4"),
                new Dump(Position.startOf("\0\0\0"), executed, 1 | 4, 102));

        assertThat(source.version()
                        .client(
                                "mysql",
                                relay.port(),
                                Login.REPLICA,
                                "information_schema",
                                "-NBe",
                                "SHOW VARIABLES LIKE 'BINLOG_ROW_METADATA'; SHOW MASTER STATUS")
                        .orFail())
                .startsWith("binlog_row_metadata\tMINIMAL\n" + source.position().file());
    }

    @Test
    void mysqldExporterScrapesWithoutErrors() throws Exception {
        String address = "127.0.0.1:" + Ports.claim();
        Path options = Files.writeString(
                lab.folder("exporter").resolve("my.cnf"),
                "[client]\nhost=127.0.0.1\nport=%d\nuser=%s\npassword=%s\n"
                        .formatted(relay.port(), Login.ADMIN.user(), Login.ADMIN.password()));
        lab.spawn(
                "exporter",
                List.of(
                        "prometheus-mysqld-exporter",
                        "--config.my-cnf=" + options,
                        "--web.listen-address=" + address,
                        "--collect.binlog_size",
                        "--collect.slave_hosts"));
        lab.await("the exporter to listen", () -> !scrape(address).isEmpty());

        assertThat(scrape(address))
                .contains("\nmysql_up 1\n", "\nmysql_exporter_last_scrape_error 0\n", "\nmysql_global_status_uptime ")
                .contains("\nmysql_binlog_files " + relay.binlogNames().size() + "\n")
                .containsPattern("\nmysql_slave_status_slave_io_running\\{.*} 1\n");
    }

    private String scrape(String address) {
        try (InputStream in = URI.create("http://" + address + "/metrics")
                .toURL()
                .openConnection(java.net.Proxy.NO_PROXY)
                .getInputStream()) {
            return new String(in.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Connects and sends the statements, each of which must be answered as by the source. */
    private DumpClient replay(Server server, String... statements) {
        DumpClient client = DumpClient.connect(server.port());
        try (DumpClient reference = DumpClient.connect(source.port())) {
            for (String statement : statements) {
                assertThat(client.query(statement)).as(statement).isEqualTo(reference.query(statement));
            }
        }
        return client;
    }

    private void assertSameStream(Function<Server, DumpClient> prepare, Dump request) {
        try (DumpClient relayed = prepare.apply(relay);
                DumpClient direct = prepare.apply(source)) {
            DumpResult result = relayed.dump(request).drain();
            assertThat(result.errorMessage()).isEmpty();
            assertThat(result.closed()).isFalse();
            assertThat(result.transactions()).hasSize(3);
            assertThat(comparable(result))
                    .isEqualTo(comparable(direct.dump(request).drain()));
        }
    }

    /** A fake Rotate differs in its server id; its length shows whether it has a checksum. */
    private List<Object> comparable(DumpResult result) {
        return result.events().stream()
                .filter(event -> !event.is(EventType.HEARTBEAT))
                .<Object>map(event -> event.isFakeRotate() ? List.of(event.target(), event.length()) : event)
                .toList();
    }

    private Position startOfFile() {
        return Position.startOf(source.position().file());
    }
}
