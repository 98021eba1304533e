package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DebeziumIT {
    private static final String INSERT = """
            INSERT INTO shop.items VALUES (%d, 'Käse 🧀', 12.50, '2024-02-29 23:59:59.123', '2024-03-31 01:30:00',
                '{"a": [1, null]}', 'large', x'00ff')""";

    @AutoClose
    final Lab lab = new Lab();

    @ParameterizedTest
    @CsvSource({"V8_4, ON", "V8_0, OFF", "V9_6, ON", "V5_7, ON"})
    void snapshotsUnderWritesStreamsAndRestartsAsAgainstTheSource(MysqlVersion version, String gtidMode)
            throws IOException {
        Mysql source = lab.source(version, "--gtid-mode=" + gtidMode, "--default-time-zone=+02:00");
        Accounts.create(source, Accounts.READER_GRANTS);
        source.exec(
                "CREATE DATABASE shop CHARACTER SET utf8mb4",
                "CREATE TABLE shop.items (id INT PRIMARY KEY, name VARCHAR(20), price DECIMAL(6, 2), made DATETIME(3),"
                        + " sold TIMESTAMP NULL, notes JSON, size ENUM('small', 'large'), picture BLOB)",
                INSERT.formatted(1),
                INSERT.formatted(2));
        RowWriter.write(source, 1);
        Relay relay = Accounts.withPassThrough(lab.relay(source)).launch();
        Debezium direct = Debezium.reading(source);
        direct.awaitEachRowOnce(Debezium.writtenRows(source));
        relay.awaitReady().awaitCaughtUp(source);

        // The snapshot is taken ahead of the relay, in a file that it does not have yet, so the dump has to wait.
        relay.exec("STOP REPLICA");
        source.rotate();
        RowWriter writer = RowWriter.start(source);
        writer.awaitCommits(10);
        Debezium relayed = Debezium.reading(relay);
        relayed.await(
                "its dump request",
                () -> relay.sql().rows("SHOW PROCESSLIST").stream()
                        .anyMatch(row -> row.get("Command").startsWith("Binlog Dump")));
        writer.awaitCommits(10);
        relay.exec("START REPLICA");
        source.exec("UPDATE shop.items SET price = price * 2", "ALTER TABLE shop.items DROP picture");
        source.rotate();
        source.exec("DELETE FROM shop.items WHERE id = 1");
        writer.awaitCommits(10);
        writer.close();
        RowWriter.write(source, 1);
        relayed.awaitEachRowOnce(Debezium.writtenRows(source));

        // The source is gone when the engine starts again, and the relay has what it missed.
        relayed.close();
        RowWriter.write(source, 20);
        List<String> rows = Debezium.writtenRows(source);
        direct.awaitEachRowOnce(rows);
        direct.close();
        relay.awaitCaughtUp(source);
        source.kill();
        relayed.start().awaitEachRowOnce(rows);

        assertThat(items(relayed.snapshot())).hasSize(2).isEqualTo(items(direct.snapshot()));
        assertThat(items(relayed.streamed())).hasSize(3);
        List<JsonObject> all = direct.streamed();
        assertThat(relayed.streamed())
                .isEqualTo(all.subList(all.size() - relayed.streamed().size(), all.size()));
    }

    @Test
    void seesEachChangeOnceAcrossAFailover() throws IOException {
        Mysql old = lab.source();
        Replica next = lab.replica();
        Accounts.create(old, Accounts.READER_GRANTS);
        Accounts.create(next, Accounts.READER_GRANTS);
        RowWriter.write(old, 5);
        next.followByGtid(old.port());
        Relay relay = Accounts.withPassThrough(lab.relay(old)).start();
        Debezium connected = Debezium.reading(relay);
        Debezium offline = Debezium.reading(relay);
        connected.awaitEachRowOnce(Debezium.writtenRows(old));
        offline.awaitEachRowOnce(Debezium.writtenRows(old));
        RowWriter.write(old, 5);
        offline.awaitEachRowOnce(Debezium.writtenRows(old));
        offline.close();

        // The new source's file repeats what the relay has, and holds some of the old source's work that it lacks.
        RowWriter.write(old, 5);
        relay.awaitCaughtUp(old);
        relay.exec("STOP REPLICA");
        RowWriter.write(old, 5);
        next.awaitEqual(old);
        old.kill();
        next.stopReplica();
        RowWriter.write(next, 5);
        relay.exec("CHANGE REPLICATION SOURCE TO SOURCE_HOST='127.0.0.1', SOURCE_PORT=" + next.port(), "START REPLICA");
        connected.awaitEachRowOnce(Debezium.writtenRows(next));

        // An offset from before the failover, one from after it, and a snapshot of the new source.
        connected.close();
        RowWriter.write(next, 5);
        List<Debezium> engines = List.of(offline.start(), connected.start(), Debezium.reading(relay));
        engines.forEach(engine -> engine.awaitEachRowOnce(Debezium.writtenRows(next)));
        RowWriter.write(next, 5);
        engines.forEach(engine -> engine.awaitEachRowOnce(Debezium.writtenRows(next)));
        assertThat(Debezium.source(engines.get(2).snapshot().get(0), "file"))
                .isEqualTo(relay.position().file());
    }

    private static List<String> items(List<JsonObject> changes) {
        return changes.stream()
                .filter(change -> Debezium.source(change, "table").equals("items"))
                .map(change -> change.get("before") + " " + change.get("after"))
                .toList();
    }
}
