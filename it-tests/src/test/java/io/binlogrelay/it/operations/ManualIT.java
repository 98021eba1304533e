package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The procedures of docs/operations.md, step by step. */
class ManualIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Replica REPLICA = LAB.replica();
    static final Relay RELAY = LAB.relay(SOURCE);

    @BeforeAll
    static void start() {
        RELAY.start();
    }

    @BeforeEach
    void emptyTheReplica() {
        REPLICA.reset();
    }

    @Test
    void aReplicaMovesUnderTheRelayAndBackWhileTheSourceCommits() {
        REPLICA.followByPosition(
                SOURCE.port(), new Position(SOURCE.binlogNames().get(0), 4));
        try (RowWriter writer = RowWriter.start(SOURCE)) {
            for (Server next : List.of(RELAY, SOURCE, RELAY)) {
                writer.awaitCommits(20);
                Position passed = SOURCE.position();
                LAB.await(
                        "the replica to pass " + passed,
                        () -> REPLICA.status().applied().offset() >= passed.offset());
                REPLICA.stopReplica();
                ReplicaStatus stood = REPLICA.status();
                // The relay needs neither TLS nor its public key for a login; MySQL may.
                REPLICA.exec("""
                        CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = %d,
                        GET_SOURCE_PUBLIC_KEY = %d, SOURCE_LOG_FILE = '%s', SOURCE_LOG_POS = %s""".formatted(
                                next.port(),
                                next.equals(SOURCE) ? 1 : 0,
                                stood.get("Relay_Source_Log_File"),
                                stood.get("Exec_Source_Log_Pos")));
                REPLICA.startReplica();
            }
            writer.awaitCommits(20);
        }

        REPLICA.awaitEqual(SOURCE);
        assertThat(REPLICA.status().get("Source_Server_Id")).isEqualTo(Long.toString(RELAY.serverId()));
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
}
