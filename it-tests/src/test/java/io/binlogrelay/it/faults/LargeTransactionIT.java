package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.awaitSession;
import static io.binlogrelay.it.faults.Observe.commit;
import static io.binlogrelay.it.faults.Observe.sessionId;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Incident 10. */
@Tag("soak")
class LargeTransactionIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void aGigabytePassesThroughASmallHeapBesideAStalledReader() throws IOException {
        Mysql source = lab.source();
        Bulk.createTables(source);
        Relay relay = lab.relay(source).atFullSpeed().jvmFlags("-Xmx128m").set("listen.write_timeout", "10m");
        FaultyDisk disk = new FaultyDisk(relay);
        relay.start().awaitCaughtUp(source);
        Position start = source.position();
        DumpClient stalled =
                lab.own(DumpClient.connect(relay.port())).dump(Dump.from(start).blocking());
        DumpClient reader =
                lab.own(DumpClient.connect(relay.port())).dump(Dump.from(start).blocking());

        disk.begin(FaultyDisk.Fault.STALLED);
        // One event is larger than the heap.
        Bulk.commit(source, 150, 874);
        disk.awaitHit(FaultyDisk.Fault.STALLED);
        // Meanwhile the relay must leave the bytes with the source: it has no room for them.
        lab.await(
                "the lag to be unknown",
                () -> relay.status().get("Seconds_Behind_Source").equals("NULL"));
        disk.end(FaultyDisk.Fault.STALLED);
        Transaction after = commit(source, "INSERT INTO d.small VALUES (1)");

        long size = Bulk.read(reader, start);
        assertThat(size).isGreaterThan(1024 * Bulk.MIB);
        assertThat(Transaction.split(reader.readUntil(event -> event.is(EventType.XID))))
                .containsExactly(after);
        awaitSession(relay, stalled, "Waiting for the client to read");
        assertThat(Bulk.read(stalled, start))
                .as("the stalled reader has lost nothing")
                .isEqualTo(size);
        assertThat(Files.mismatch(relay.binlog(start.file()), source.binlog(start.file())))
                .isEqualTo(-1);
        long resident = Bulk.peakResidentMib(relay);
        System.out.printf("%d bytes passed with a peak of %d MiB resident%n", size, resident);
        assertThat(resident).isLessThan(600);
        assertThat(sessionId(relay)).isEqualTo(1);
    }
}
