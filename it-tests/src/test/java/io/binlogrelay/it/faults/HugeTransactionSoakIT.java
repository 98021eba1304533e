package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.commit;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Incident 10, past 4 GiB, where the offsets in events and requests wrap. It needs 16 GiB of disk. */
@Tag("soak")
class HugeTransactionSoakIT {
    private static final long WRAP = 1L << 32;

    @AutoClose
    private final Lab lab = new Lab();

    @Test
    @Timeout(value = 1, unit = TimeUnit.HOURS)
    void fiveGibibytesPassAndClientsResumeByGtidAfterARestart() throws IOException {
        Mysql source = lab.source();
        Replica replica = lab.replica("--log-replica-updates=OFF", "--replica-parallel-workers=0");
        Bulk.createTables(source);
        FaultProxy link = lab.proxy(source);
        Relay relay = lab.relay(link.port()).atFullSpeed().jvmFlags("-Xmx128m").start();
        replica.followByGtid(relay.port()).awaitEqual(source);
        Position start = source.position();
        String before = source.gtidExecuted();

        // Without its Rotate the huge file stays the newest, so the restart has to resume beyond the wrap.
        Trigger beforeRotate = link.stall(At.before(event -> event.is(EventType.ROTATE)));
        Bulk.commit(source, 1, 5120);
        String withHuge = source.gtidExecuted();
        Duration slowDisk = Duration.ofMinutes(20);
        lab.await(
                "the relay to have it",
                slowDisk,
                () -> beforeRotate.fired() && relay.gtidExecuted().equals(withHuge));
        Position end = relay.position();
        assertThat(end.offset()).isGreaterThan(5 * 1024 * Bulk.MIB);
        lab.await(
                "the replica to have it",
                slowDisk,
                () -> replica.status().failed() || replica.gtidExecuted().equals(withHuge));
        replica.awaitEqual(source);
        assertThat(Bulk.peakResidentMib(relay)).isLessThan(600);

        relay.restart();
        link.cut();
        Transaction after = commit(source, "INSERT INTO d.small VALUES (1)");

        replica.awaitEqual(source);
        assertThat(DumpClient.fetch(relay.port(), Dump.excluding(withHuge)).transactions())
                .containsExactly(after);
        assertThat(DumpClient.fetch(relay.port(), Dump.from(end.plus(-WRAP))).transactions())
                .as("a wrapped position that has one reading")
                .containsExactly(after);
        try (DumpClient client = DumpClient.connect(relay.port()).dump(Dump.excluding(before))) {
            assertThat(Bulk.read(client, start)).isEqualTo(end.offset() - start.offset());
            assertThat(client.drain().transactions()).containsExactly(after);
        }
        assertThat(Files.mismatch(relay.binlog(start.file()), source.binlog(start.file())))
                .isEqualTo(-1);
        assertThat(Bulk.peakResidentMib(relay)).isLessThan(600);
    }
}
