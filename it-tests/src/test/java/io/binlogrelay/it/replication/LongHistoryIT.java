package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A source with so many server uuids that a Previous_gtids event takes several blocks. */
@Tag("soak")
class LongHistoryIT {
    private static final int HEADER_BYTES = 19;
    private static final int LENGTH_AT = 9;

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void followsThirtyThousandUuids() throws IOException {
        follows(30_000);
    }

    @Test
    @Tag("soak")
    void followsAHundredThousandUuids() throws IOException {
        follows(100_000);
    }

    @Test
    @Tag("soak")
    void aHistoryPastTheLimitIsReplicatedDirectly() throws IOException {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        giveHistory(source, 105_000);
        replica.exec("SET GLOBAL gtid_purged = '" + source.gtidExecuted() + "'");
        lab.relay(source).launch().awaitListening().awaitSyncer("halted", "Point the relay's clients at the source");

        replica.followByGtid(source.port());

        RowWriter.write(source, 3);
        replica.awaitEqual(source);
    }

    private void follows(int uuids) throws IOException {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        giveHistory(source, uuids);
        replica.exec("SET GLOBAL gtid_purged = '" + source.gtidExecuted() + "'");
        Relay relay = lab.relay(source).start();
        replica.followByGtid(relay.port());
        RowWriter.write(source, 3);
        String large = source.rotate();
        assertThat(Files.size(source.binlog(large))).isGreaterThan(40L * uuids);
        replica.awaitEqual(source);

        relay.restart();
        Relay child = lab.relay(relay).set("source.start_at", large).start();
        RowWriter.write(source, 3);
        child.awaitCaughtUp(source);
        replica.followByGtid(child.port());
        source.rotate();
        RowWriter.write(source, 3);

        replica.awaitEqual(source);
        child.awaitCaughtUp(source);
        Mirror.assertSameBytes(source.binlog(large), relay.binlog(large));
        assertThat(child.gtidExecuted().equals(source.gtidExecuted())).isTrue();
        assertThat(relay.cli("verify", relay.dataDir().toString()).orFail()).contains("no faults");
    }

    /**
     * MySQL takes minutes to commit one transaction for each uuid. So its first file gets a Previous_gtids that has them
     * all, which it takes over when it starts, and is then purged.
     */
    private static void giveHistory(Mysql source, int uuids) throws IOException {
        source.awaitReady();
        source.stop();
        Path first = source.binlog(Position.FIRST.file());
        ByteBuffer old = ByteBuffer.wrap(Files.readAllBytes(first)).order(ByteOrder.LITTLE_ENDIAN);
        int start = 4 + old.getInt(4 + LENGTH_AT);
        int length = HEADER_BYTES + 8 + 40 * uuids + 4;
        ByteBuffer file = ByteBuffer.allocate(start + length).order(ByteOrder.LITTLE_ENDIAN);
        file.put(old.array(), 0, start + HEADER_BYTES).putLong(uuids);
        file.putInt(start + LENGTH_AT, length).putInt(start + LENGTH_AT + 4, start + length);
        for (int i = 1; i <= uuids; i++) {
            // A uuid, and one interval from 1 up to 2.
            file.putLong(7).putLong(Long.reverseBytes(i)).putLong(1).putLong(1).putLong(2);
        }
        CRC32 crc = new CRC32();
        crc.update(file.array(), start, length - 4);
        Files.write(first, file.putInt((int) crc.getValue()).array());
        source.start();
        source.exec("PURGE BINARY LOGS TO '" + source.position().file() + "'");
    }
}
