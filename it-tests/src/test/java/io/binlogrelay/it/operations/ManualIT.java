package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.ManualPage;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.ServerException;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Runs the blocks of the manual's pages on installing, moving replicas and adding one, and the procedures of
 * docs/operations.md. The shared relay runs on the config that the manual gives.
 */
class ManualIT {
    private static final ManualPage INSTALL = ManualPage.read("tasks/install.md");
    private static final ManualPage MOVE = ManualPage.read("tasks/move-replicas.md");
    private static final ManualPage ADD = ManualPage.read("tasks/add-replica.md");
    private static final ManualPage MYSQLDUMP = ADD.section("Copy the data with mysqldump");
    private static final Pattern DUMP_POSITION = Pattern.compile("_FILE='(.+)', \\w+_POS=(\\d+)");
    private static final int NOT_SUPERVISED = 3707;

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Replica REPLICA = LAB.replica();
    static final Relay RELAY = LAB.relay(SOURCE);

    private final Dba dba = dba(SOURCE, RELAY, REPLICA);

    @BeforeAll
    static void start() throws IOException {
        Dba installer = dba(SOURCE, RELAY, REPLICA);
        // Outside the binlog, since the replica has the account repl already.
        SOURCE.exec("SET sql_log_bin = 0", "DROP USER repl");
        installer.sql(SOURCE, INSTALL.block("sql"));
        installer.sql(SOURCE, MYSQLDUMP.block("sql"));
        SOURCE.exec("SET sql_log_bin = 1");
        install(SOURCE, RELAY);
    }

    @BeforeEach
    void emptyTheReplica() {
        REPLICA.reset();
    }

    @Test
    void theInstalledRelayPassesCheckAndStreams() {
        RELAY.awaitCaughtUp(SOURCE);

        assertThat(RELAY.cliWithConfig("check").orFail()).contains("0 faults").doesNotContain("disk is full");
        assertThat(RELAY.cliWithConfig("status").orFail()).contains("relay-9001", "streaming");
        assertThatCode(() -> RELAY.exec("RELOAD CONFIG"))
                .as("an admin's statement")
                .doesNotThrowAnyException();
    }

    @Test
    void aReplicaMovesByGtidAndBackWhileTheSourceCommits() {
        REPLICA.followByGtid(SOURCE.port());
        try (RowWriter writer = RowWriter.start(SOURCE)) {
            awaitNewCommits(writer);
            forgetLogin();
            dba.sql(REPLICA, MOVE.section("By GTID").block("sql"));
            awaitNewCommits(writer);
            assertThat(dba.sql(REPLICA, MOVE.section("See that it worked").block("sql")))
                    .containsEntry("Source_Server_Id", "9001");

            forgetLogin();
            dba.sql(REPLICA, MOVE.section("Move a replica back").blocks("sql").get(0));
            writer.awaitCommits(10);
        }
        assertFollows(REPLICA, SOURCE, SOURCE);
    }

    @Test
    void aReplicaMovesByPositionAndBackAndKeepsItsPlace() {
        List<String> steps = MOVE.section("By position").blocks("sql");
        String back = MOVE.section("Move a replica back").blocks("sql").get(1);
        REPLICA.followByPosition(SOURCE.port(), Position.FIRST);
        try (RowWriter writer = RowWriter.start(SOURCE)) {
            for (String change : List.of(steps.get(1), back, steps.get(1))) {
                awaitNewCommits(writer);
                dba.sql(REPLICA, steps.get(0));
                forgetLogin();
                startAt(REPLICA.status().applied(), dba, REPLICA, change);
            }
            writer.awaitCommits(10);
        }
        assertFollows(REPLICA, RELAY, SOURCE);
    }

    @Test
    @Tag("soak")
    void aReplicaOf57MovesByPositionAndByGtid() throws IOException {
        List<String> blocks = MOVE.section("MySQL 5.7").blocks("sql");
        try (Lab lab = new Lab()) {
            Mysql source = lab.source(MysqlVersion.V5_7);
            Replica replica = lab.replica(MysqlVersion.V5_7);
            Relay relay = install(source, lab.relay(source));
            Dba dba57 = dba(source, relay, replica);
            replica.followByPosition(source.port(), Position.FIRST);
            RowWriter.write(source, 5);
            replica.awaitEqual(source);

            dba57.sql(replica, blocks.get(1));
            startAt(replica.status().applied(), dba57, replica, blocks.get(2));
            RowWriter.write(source, 5);
            assertFollows(replica, relay, source);

            replica.followByGtid(source.port());
            dba57.sql(replica, blocks.get(0));
            RowWriter.write(source, 5);
            assertFollows(replica, relay, source);
        }
    }

    /** One dump serves both starts. If it had not set the GTIDs, the second start would repeat old transactions. */
    @Test
    void mysqldumpThroughTheRelaySeedsAReplica() {
        RowWriter.write(SOURCE, 5);
        Position start = dumpAndLoad(dba, true);

        RowWriter.write(SOURCE, 5);
        startByPosition(start, dba, REPLICA);
        assertFollows(REPLICA, RELAY, SOURCE);

        dba.sql(REPLICA, ADD.section("By GTID").block("sql"));
        RowWriter.write(SOURCE, 5);
        assertFollows(REPLICA, RELAY, SOURCE);
    }

    @Test
    @Tag("soak")
    void afterAFailoverOnlyADumpFromThePrimaryNeedsThePrefix() throws IOException {
        try (Lab lab = new Lab()) {
            Mysql old = lab.source();
            Replica promoted = lab.replica();
            Replica fresh = lab.replica();
            Relay relay = install(old, lab.relay(old));
            Dba after = dba(promoted, relay, fresh);
            after.sql(old, MYSQLDUMP.block("sql"));
            RowWriter.write(old, 5);
            promoted.followByGtid(old.port()).awaitEqual(old);
            promoted.stopReplica();
            relay.repoint(promoted.port());
            RowWriter.write(promoted, 5);
            relay.awaitCaughtUp(promoted);

            Position throughTheRelay = dumpAndLoad(after, true);
            Position plain = dumpAndLoad(after, false);
            List<String> listed = after.shell(ADD.section("After a failover").block("sh"))
                    .lines()
                    .map(line -> line.split("\t", -1)[0])
                    .filter(name -> name.endsWith(plain.file()))
                    .toList();
            Position prefixed = new Position(listed.get(listed.size() - 1), plain.offset());
            assertThat(prefixed).isEqualTo(throughTheRelay).isNotEqualTo(plain);

            RowWriter.write(promoted, 5);
            startByPosition(prefixed, after, fresh);
            assertFollows(fresh, relay, promoted);
        }
    }

    /** Without GTIDs, a wrong position shows as lost or doubled rows. */
    @ParameterizedTest
    @Tag("soak")
    @CsvSource({"ON, false", "ON, true", "OFF, false"})
    void cloneSeedsAReplica(String gtidMode, boolean donorIsAReplica) throws IOException {
        List<String> steps = ADD.section("Copy the data with CLONE").blocks("sql");
        String[] options = {"--gtid-mode=" + gtidMode, Mysql.PERFORMANCE_SCHEMA};
        try (Lab lab = new Lab()) {
            Mysql source = lab.source(options);
            Replica fresh = lab.replica(options);
            Relay relay = install(source, lab.relay(source));
            Mysql donor = donorIsAReplica ? lab.replica(options).followByGtid(relay.port()) : source;
            Dba cloning = dba(donor, relay, fresh);
            cloning.sql(source, steps.get(0));
            if (donor instanceof Replica replica) {
                replica.exec(cloning.statements(steps.get(0)).get(0));
                replica.awaitEqual(source);
            }

            try (RowWriter writer = RowWriter.start(source)) {
                writer.awaitCommits(10);
                assertThatThrownBy(() -> cloning.sql(fresh, steps.get(1)))
                        .isInstanceOfSatisfying(
                                ServerException.class,
                                error -> assertThat(error.code())
                                        .as(error.getMessage())
                                        .isEqualTo(NOT_SUPERVISED));
                fresh.awaitExit();
                fresh.start();
                Map<String, String> copy = cloning.sql(fresh, steps.get(2));
                assertThat(copy).containsEntry("STATE", "Completed");
                if (gtidMode.equals("ON")) {
                    cloning.sql(fresh, ADD.section("By GTID").block("sql"));
                } else {
                    startByPosition(
                            new Position(copy.get("BINLOG_FILE"), Long.parseLong(copy.get("BINLOG_POSITION"))),
                            cloning,
                            fresh);
                }
                writer.awaitCommits(10);
            }
            assertFollows(fresh, relay, source);
        }
    }

    @Test
    void aCopyOfARunningRelaysFolderSeedsAnother() {
        Relay second = LAB.relay(SOURCE);
        try (RowWriter writer = RowWriter.start(SOURCE)) {
            writer.awaitCommits(20);
            Program.Result copied = Program.run("rsync", "-a", RELAY.dataDir() + "/", second.dataDir() + "/");
            assertThat(copied.exitCode()).as("24 means that a file vanished").isIn(0, 24);
            writer.awaitCommits(20);
        }
        assertThat(second.cli("verify", "data").orFail()).contains("no faults");

        second.start().awaitCaughtUp(SOURCE);
        REPLICA.followByGtid(second.port()).awaitEqual(SOURCE);
        assertThat(second.uuid()).isNotEqualTo(RELAY.uuid());
        assertThat(second.log()).doesNotContain("the store is empty");
    }

    @Test
    void mysqlbinlogReplaysTheStoreUpToWhatLocateFinds() {
        RowWriter.write(SOURCE, 5);
        SOURCE.exec("CREATE TABLE writer.precious (kept INT)", "INSERT INTO writer.precious VALUES (1)");
        Map<String, String> wanted = SOURCE.tables();
        Instant accident = Instant.now();
        SOURCE.exec("DROP TABLE writer.precious");
        RowWriter.write(SOURCE, 5);
        RELAY.awaitCaughtUp(SOURCE);

        JsonObject place = JsonParser.parseString(RELAY.cli("locate", "--json", "data", accident.toString())
                        .orFail())
                .getAsJsonObject()
                .getAsJsonArray("places")
                .get(0)
                .getAsJsonObject();
        Path script = LAB.folder("recovery").resolve("replay.sql");
        Program.run(SOURCE.version()
                        .command(
                                "mysqlbinlog",
                                "--result-file=" + script,
                                "--stop-position=" + place.get("position"),
                                RELAY.folder()
                                        .resolve(place.get("path").getAsString())
                                        .toString()))
                .orFail();
        REPLICA.version()
                .client("mysql", REPLICA.port(), Login.ADMIN, "-e", "source " + script)
                .orFail();

        assertThat(REPLICA.tables()).containsKey("`writer`.`precious`").isEqualTo(wanted);
    }

    private static Dba dba(Mysql source, Relay relay, Replica replica) {
        return new Dba(Map.of("db1", source, "relay1", relay, "replica1", replica), replica.folder());
    }

    /** Starts the relay on the config of install.md, with the account that add-replica.md adds. */
    private static Relay install(Mysql source, Relay relay) throws IOException {
        Dba installer = new Dba(Map.of("db1", source), relay.folder());
        Map<String, String> owners = Map.of("source", "repl", "replica", "replica", "admin", "admin", "dump", "dump");
        for (Map.Entry<String, String> file : owners.entrySet()) {
            Files.writeString(
                    relay.folder().resolve(file.getKey() + ".password"),
                    installer.fill("<" + file.getValue() + " password>\n"));
        }
        String config = installer
                .fill(INSTALL.block("toml") + MYSQLDUMP.block("toml"))
                .replace("/var/lib/binlog-relay", relay.dataDir().toString())
                .replace("0.0.0.0:3307", relay.address())
                .replace("127.0.0.1:9307", "127.0.0.1:" + relay.httpPort());
        assertThat(config).contains(source.address(), relay.address(), ":" + relay.httpPort());
        return relay.withConfigText(config).start();
    }

    /** Returns the position that the dump names. */
    private static Position dumpAndLoad(Dba dba, boolean throughTheRelay) {
        List<String> steps = MYSQLDUMP.blocks("sh");
        dba.shell(steps.get(throughTheRelay ? 0 : 1));
        dba.shell(steps.get(2));
        Matcher start = DUMP_POSITION.matcher(dba.shell(steps.get(3)));
        assertThat(start.find()).isTrue();
        return new Position(start.group(1), Long.parseLong(start.group(2)));
    }

    private static void startByPosition(Position start, Dba dba, Replica replica) {
        dba.note("file", start.file());
        dba.note("position", Long.toString(start.offset()));
        startAt(start, dba, replica, ADD.section("By position").block("sql"));
    }

    /** Looks before the block's last statement: with GTIDs on, a replica that forgot its place would still end up right. */
    private static void startAt(Position expected, Dba dba, Replica replica, String block) {
        List<String> statements = dba.statements(block);
        statements.subList(0, statements.size() - 1).forEach(replica::exec);
        assertThat(replica.status().read()).isEqualTo(expected);
        replica.exec(statements.get(statements.size() - 1));
    }

    private static void awaitNewCommits(RowWriter writer) {
        writer.awaitCommits(10);
        Position passed = SOURCE.position();
        LAB.await(
                "the replica to pass " + passed,
                () -> REPLICA.status().applied().offset() >= passed.offset());
    }

    private static void assertFollows(Replica replica, Server upstream, Mysql origin) {
        replica.awaitEqual(origin);
        String serverId = upstream.sql().value("SELECT @@server_id");
        upstream.lab()
                .await(
                        "the replica to follow " + upstream.name(),
                        () -> replica.status().get("Source_Server_Id").equals(serverId));
    }

    /** A replica keeps what a statement does not name, so the fixture's login would hide one that the page leaves out. */
    private static void forgetLogin() {
        REPLICA.exec(
                "STOP REPLICA",
                "CHANGE REPLICATION SOURCE TO SOURCE_USER = 'nobody', SOURCE_PASSWORD = '', GET_SOURCE_PUBLIC_KEY = 0");
    }
}
