package io.binlogrelay.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A transaction that is too large to hold. It goes into a BLACKHOLE table, so that only the binlog takes room. */
final class Bulk {
    static final long MIB = 1 << 20;

    private Bulk() {}

    static void createTables(Mysql source) {
        source.exec(
                "CREATE DATABASE d",
                "CREATE TABLE d.bulk (filler LONGBLOB) ENGINE=BLACKHOLE",
                "CREATE TABLE d.small (n INT)");
    }

    /** One statement: a row of the first size, then that many rows of 1 MiB. */
    static void commit(Mysql source, int firstRowMib, int moreRows) {
        source.exec("SET cte_max_recursion_depth = " + (moreRows + 1), """
                INSERT INTO d.bulk WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM s WHERE n < %d)
                SELECT REPEAT(MD5(n), IF(n = 0, %d, 1) * 32768) FROM s""".formatted(moreRows, firstRowMib));
    }

    /** Reads one transaction, with every checksum and offset checked, and returns its size. */
    static long read(DumpClient client, Position start) {
        long offset = start.offset();
        Event event;
        do {
            event = client.next().orElseThrow();
            if (!event.type().isControl()) {
                offset += event.length();
                assertThat(event.logPos()).isEqualTo(offset & 0xffffffffL);
            }
        } while (!event.sql().equals("COMMIT") && !event.is(EventType.XID));
        return offset - start.offset();
    }

    static long peakResidentMib(Relay relay) throws IOException {
        return Files.readAllLines(Path.of("/proc", Long.toString(relay.pid()), "status")).stream()
                .filter(line -> line.startsWith("VmHWM:"))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) / 1024)
                .findFirst()
                .orElseThrow();
    }
}
