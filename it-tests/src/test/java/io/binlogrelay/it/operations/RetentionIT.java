package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Retention in a running relay, with real files and consumers. */
class RetentionIT {
    @AutoClose
    final Lab lab = new Lab();

    final Mysql source = lab.source();
    final Relay relay = lab.relay(source).set("retention.consumer_grace", "1h");

    @Test
    void ageSparesADisconnectedConsumerAcrossARestartUntilSizeCutsItOff() {
        List<String> files = writeFiles(6);
        relay.start().awaitCaughtUp(source);
        // The consumer stays for less than a pass, in what is then the last file.
        Position stood = relay.position();
        try (DumpClient brief = DumpClient.connect(relay.port())
                .dump(Dump.from(stood).blocking().withServerId(4242))) {
            brief.readUntil(event -> event.is(EventType.FORMAT_DESCRIPTION));
        }
        lab.await(
                "the dump to end",
                () -> !relay.sql().rows("SHOW PROCESSLIST").toString().contains("Binlog Dump"));
        List<String> later = writeFiles(3);
        relay.awaitCaughtUp(source);

        relay.set("retention.max_age", "1ms").restart();
        relay.awaitLog("to keep to max_age");

        assertThat(relay.binlogNames()).startsWith(stood.file()).containsAll(later);
        assertThat(relay.binlog(files.get(0))).doesNotExist();
        relay.awaitLog("keeps files past max_age for replica (server id 4242)");
        assertThat(DumpClient.fetch(relay.port(), Dump.from(stood).withServerId(0))
                        .transactions())
                .hasSameSizeAs(DumpClient.fetch(source.port(), Dump.from(stood)).transactions());

        relay.set("retention.max_size", "1B").reload();
        relay.awaitLog("cannot meet max_size");

        assertThat(relay.log()).containsPattern("WARN .*This cuts off .*4242");
        assertThat(relay.binlogNames()).containsExactly(source.position().file());
        assertThat(DumpClient.fetch(relay.port(), Dump.from(stood)).errorCode()).isEqualTo(1236);
    }

    @Test
    void ageSparesAStalledStreamAndTheDiskFloorEndsItWithoutAGap() {
        String needed = source.rotate();
        source.exec("CREATE DATABASE big", "CREATE TABLE big.t (v LONGBLOB)");
        source.exec("INSERT INTO big.t VALUES (REPEAT('x', 32000000))"); // More than the sockets hold.
        List<String> later = writeFiles(2);
        relay.start().awaitCaughtUp(source);

        try (DumpClient stalled = DumpClient.connect(relay.port())
                .dump(Dump.from(new Position(needed, 4)).withServerId(4343))) {
            stalled.readUntil(event -> event.is(EventType.TABLE_MAP));
            relay.set("retention.max_age", "1ms").reload();
            relay.awaitLog("to keep to max_age");
            assertThat(relay.binlogNames()).startsWith(needed).endsWith(later.get(1));

            relay.set("retention.min_free_disk", "1000000 TiB").reload();
            relay.awaitLog("cannot meet min_free_disk");
            assertThat(relay.log()).containsPattern("WARN .*This cuts off .*4343");
            assertThat(relay.binlogNames()).containsExactly(later.get(1));

            DumpResult rest = stalled.drain();
            assertThat(rest.events()).noneMatch(event -> event.is(EventType.GTID));
            assertThat(rest.errorCode() == 1236 || rest.closed())
                    .as("a loud end")
                    .isTrue();
        }
    }

    @Test
    void loginsAndAStreamGoOnThroughAPurgeOfHundredsOfFiles() {
        relay.start();
        for (int i = 0; i < 300; i++) {
            source.exec("FLUSH BINARY LOGS");
        }
        RowWriter.write(source, 1);
        relay.awaitCaughtUp(source);
        Position start = relay.position();
        List<Event> streamed = new ArrayList<>();

        try (DumpClient stream =
                DumpClient.connect(relay.port()).dump(Dump.from(start).blocking())) {
            relay.set("retention.max_age", "1ms").reload();
            // Each round is a login and a delivered commit. None may fail, however the purge falls among them.
            Instant limit = Instant.now().plus(Lab.PATIENCE);
            do {
                assertThat(Instant.now()).as("the purge ends").isBefore(limit);
                DumpClient.connect(relay.port()).close();
                RowWriter.write(source, 1);
                Position end = source.position();
                streamed.addAll(stream.readUntil(
                        event -> event.is(EventType.XID) && event.end().equals(end)));
            } while (!relay.log().contains("before " + start.file() + " to keep to max_age"));
        }

        assertThat(Transaction.split(streamed).stream().map(Transaction::gtid))
                .containsExactlyElementsOf(DumpClient.fetch(source.port(), Dump.from(start)).transactions().stream()
                        .map(Transaction::gtid)
                        .toList());
        assertThat(relay.binlogNames()).containsExactly(start.file());
        assertThat(Folders.walk(relay.dataDir().resolve("0001")).stream()
                        .map(path -> path.getFileName().toString()))
                .filteredOn(name -> name.startsWith("binlog."))
                .isNotEmpty()
                .allMatch(name -> name.startsWith(start.file()));
        assertThat(relay.log()).doesNotContain("cuts off");
    }

    private List<String> writeFiles(int count) {
        List<String> names = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            names.add(source.rotate());
            RowWriter.write(source, 2);
        }
        return names;
    }
}
