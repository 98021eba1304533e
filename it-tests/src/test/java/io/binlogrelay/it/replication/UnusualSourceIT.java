package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RichWorkload;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Sources whose binlog is not a plain, complete run of small events. */
class UnusualSourceIT {
    private static final int MIB_16 = 1 << 24;

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void firstStartAfterAPurgeMirrorsWhatIsLeft() {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        RowWriter.write(source, 3);
        String purged = source.gtidExecuted();
        source.awaitReady();
        replica.followByGtid(source.port()).awaitEqual(source);
        replica.stopReplica();
        lab.await("the first dump to end", () -> {
            source.exec("PURGE BINARY LOGS TO '" + source.rotate() + "'");
            return source.binlogNames().size() == 1;
        });
        RowWriter.write(source, 3);
        source.rotate();

        Relay relay = lab.relay(source).start();

        Mirror.assertClosedFilesEqual(source, relay);
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(purged);
        replica.followByGtid(relay.port()).awaitEqual(source);
        replica.reset();
        ReplicaStatus empty = replica.followByGtid(relay.port()).awaitFailure();
        assertThat(empty.errors()).contains("1236", "purged");
    }

    @Test
    void encryptedBinlogIsStoredPlain() throws IOException {
        Mysql source = lab.source(
                MysqlVersion.V8_0,
                "--binlog-encryption=ON",
                "--early-plugin-load=keyring_file.so",
                "--keyring-file-data=" + lab.folder("keys").resolve("keyring"));
        Replica replica = lab.replica(MysqlVersion.V8_0);
        Relay relay = lab.relay(source).start();
        replica.followByPosition(relay.port(), Position.FIRST);
        RichWorkload.runWithout(source, RichWorkload.Part.LARGE_EVENT);
        relay.awaitCaughtUp(source);

        // An encrypted file is listed as 512 bytes longer than its events, which must not confuse a resume.
        relay.stop();
        source.rotate();
        RowWriter.write(source, 3);
        relay.start().awaitCaughtUp(source);

        replica.awaitEqual(source);
        String first = Position.FIRST.file();
        assertThat(Files.size(source.binlog(first))).isEqualTo(Files.size(relay.binlog(first)) + 512);
        assertThat(relay.cliWithConfig("check").orFail()).contains("stores the binlog unencrypted", "docs/security.md");
        assertThat(Mirror.events(relay)).isEqualTo(storedEvents(source));
    }

    /** The kinds that RichWorkload leaves out. An incident stops every replica, so it comes last. */
    @Test
    void rareKindsOfTransactionPassAsTheyAre() throws IOException {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        Relay relay = lab.relay(source).start();
        replica.followByGtid(relay.port());
        Path rows = Files.writeString(lab.folder("load").resolve("rows.txt"), "1\n2\n".repeat(50_000));
        source.exec(
                "CREATE DATABASE rare",
                "USE rare",
                "CREATE TABLE loaded (n INT)",
                "CREATE TABLE isam (body LONGBLOB) ENGINE=MyISAM",
                "CREATE TABLE docs (id INT PRIMARY KEY, doc JSON)",
                "INSERT INTO docs VALUES (1, JSON_OBJECT('n', 1, 'rest', REPEAT('x', 500)))",
                "SET binlog_row_value_options = PARTIAL_JSON",
                "UPDATE docs SET doc = JSON_SET(doc, '$.n', 2)",
                "CREATE PROCEDURE p() BEGIN COMMIT; END",
                "CREATE USER rare IDENTIFIED BY 'rare'",
                "SET gtid_next = 'aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:9223372036854775806'",
                "BEGIN",
                "COMMIT",
                "SET gtid_next = AUTOMATIC",
                "SET binlog_format = STATEMENT",
                "LOAD DATA INFILE '" + rows + "' INTO TABLE loaded",
                "CREATE TEMPORARY TABLE scratch (n INT)",
                "DROP TEMPORARY TABLE scratch",
                "SET binlog_format = ROW");
        replica.awaitEqual(source);

        source.exec("SET GLOBAL max_binlog_stmt_cache_size = 4096, GLOBAL binlog_stmt_cache_size = 4096");
        try (Sql sql = source.connect()) {
            assertThatThrownBy(
                            () -> sql.exec("INSERT INTO rare.isam SELECT REPEAT('x', 9000) FROM rare.loaded LIMIT 9"))
                    .hasMessageContaining("max_binlog_stmt_cache_size");
        }

        assertThat(replica.awaitFailure().errors()).contains("LOST_EVENTS");
        source.rotate();
        Mirror.assertClosedFilesEqual(source, relay);
        assertThat(relay.gtidExecuted()).isEqualTo(source.gtidExecuted());
        // Begin_load_query, Execute_load_query, Incident and Partial_update_rows.
        assertThat(Mirror.events(relay))
                .extracting(event -> (int) event.bytes()[4])
                .contains(17, 18, 26, 39);
    }

    @Test
    void gtidsAreTurnedOnWhileReplicating() {
        Mysql source = lab.source(Mysql.GTID_OFF);
        Replica replica = lab.replica(Mysql.GTID_OFF);
        Relay relay = lab.relay(source).start();
        replica.followByPosition(relay.port(), Position.FIRST);

        for (String step : List.of(
                "enforce_gtid_consistency = ON",
                "gtid_mode = OFF_PERMISSIVE",
                "gtid_mode = ON_PERMISSIVE",
                "gtid_mode = ON")) {
            RowWriter.write(source, 2);
            replica.awaitEqual(source);
            replica.exec("SET GLOBAL " + step);
            source.exec("SET GLOBAL " + step);
        }
        // The relay has the file that began with the change, and may still be reading the source's settings.
        relay.awaitCaughtUp(source);
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_mode")).isEqualTo("ON");
        replica.followByGtid(relay.port());
        RowWriter.write(source, 2);

        replica.awaitEqual(source);
        Mirror.assertClosedFilesEqual(source, relay);
        Dump anonymous = Dump.excluding("").at(Position.FIRST);
        for (Server server : List.of(source, relay)) {
            assertThat(DumpClient.fetch(server.port(), anonymous).errorMessage())
                    .contains("1236", "Cannot replicate anonymous transaction when AUTO_POSITION = 1");
        }
    }

    /** With its one-byte prefix, these events end one short of a full packet, fill it, and spill over. */
    @Test
    void eventsAroundThePacketLimitPassWhole() {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        Relay relay = lab.relay(source).start();
        replica.followByGtid(relay.port());
        source.exec("CREATE DATABASE big", "CREATE TABLE big.t (body LONGBLOB)", "INSERT INTO big.t VALUES ('')");
        long overhead = rowEventLengths(Mirror.events(source)).get(0);
        List<Long> lengths = List.of(overhead, MIB_16 - 3L, MIB_16 - 2L, MIB_16 - 1L, (long) MIB_16);

        for (long length : lengths.subList(1, lengths.size())) {
            source.exec("INSERT INTO big.t VALUES (REPEAT('x', " + (length - overhead) + "))");
        }

        replica.awaitEqual(source);
        source.rotate();
        Mirror.assertClosedFilesEqual(source, relay);
        assertThat(rowEventLengths(storedEvents(relay))).isEqualTo(lengths);
    }

    private static List<Event> storedEvents(Server server) {
        return DumpClient.fetch(server.port(), Dump.from(Position.FIRST)).events().stream()
                .filter(event -> !event.isFakeRotate())
                .toList();
    }

    private static List<Long> rowEventLengths(List<Event> events) {
        return events.stream()
                .filter(event -> event.type().isRows())
                .map(Event::length)
                .toList();
    }
}
