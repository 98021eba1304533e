package io.binlogrelay.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Twenty clients resume inside one transaction of 256 MiB. It judges the bytes read, and only prints the times. */
@Tag("soak")
class SlowStartSoakIT {
    private static final int CLIENTS = 20;
    private static final int MIB = 256;
    private static final int ROW_BYTES = 8192;
    private static final int WARM_UP_DUMPS = 100;

    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void theTransactionIsReadOnce() {
        Mysql source = lab.source();
        source.exec(
                "CREATE DATABASE d",
                "CREATE TABLE d.t (text TEXT) ENGINE = BLACKHOLE",
                "SET cte_max_recursion_depth = 100000",
                """
                INSERT INTO d.t WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
                SELECT REPEAT('x', %d) FROM n""".formatted((MIB << 20) / ROW_BYTES, ROW_BYTES));
        // Near the end, so that the dumps themselves have little to read.
        List<Position> places = source.sql().rows("SHOW BINLOG EVENTS LIMIT 32700, " + CLIENTS).stream()
                .map(row -> new Position(row.get("Log_name"), Long.parseLong(row.get("Pos"))))
                .toList();
        Position ordinary = Position.startOf(source.rotate());
        source.exec("INSERT INTO d.t VALUES ('small')");
        Relay relay = lab.relay(source).atFullSpeed().start();
        relay.awaitCaughtUp(source);
        IntStream.range(0, WARM_UP_DUMPS).forEach(i -> millisToFirstTransaction(relay, ordinary));
        double alone = millisToFirstTransaction(relay, ordinary);
        List<DumpClient> clients = places.stream()
                .map(place -> lab.own(DumpClient.connect(relay.port())))
                .toList();
        long readBefore = bytesRead(relay);
        long began = System.nanoTime();

        for (int i = 0; i < CLIENTS; i++) {
            clients.get(i).dump(Dump.from(places.get(i)).withServerId(100 + i));
        }
        double beside = millisToFirstTransaction(relay, ordinary);

        assertThat(places).hasSize(CLIENTS);
        for (int i = 0; i < CLIENTS; i++) {
            List<Event> events = clients.get(i).readUntil(event -> event.is(EventType.WRITE_ROWS));
            assertThat(events.get(events.size() - 2).type()).isEqualTo(EventType.TABLE_MAP);
            assertThat(events.get(events.size() - 1).start()).isEqualTo(places.get(i));
        }
        long readMib = (bytesRead(relay) - readBefore) >> 20;
        System.out.printf(
                "Read %d MiB. All had started after %.0f ms. An ordinary dump took %.1f ms, and %.1f ms alone.%n",
                readMib, (System.nanoTime() - began) / 1e6, beside, alone);
        assertThat(readMib).isLessThan(MIB * 3 / 2);
    }

    private static double millisToFirstTransaction(Relay relay, Position start) {
        try (DumpClient client = DumpClient.connect(relay.port())) {
            long began = System.nanoTime();
            client.dump(Dump.from(start)).readUntil(event -> event.type().startsTransaction());
            return (System.nanoTime() - began) / 1e6;
        }
    }

    private static long bytesRead(Relay relay) {
        return Long.parseLong(
                Program.text(Path.of("/proc/" + relay.pid(), "io")).replaceAll("(?s)rchar: (\\d+).*", "$1"));
    }
}
