package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A source with so many server uuids that a Previous_gtids event takes several blocks. */
class LongHistoryIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    void followsEightThousandUuids() throws IOException {
        follows(8_000);
    }

    @Test
    @Tag("soak")
    void followsAHundredThousandUuids() throws IOException {
        follows(100_000);
    }

    private void follows(int uuids) throws IOException {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        Relay relay = lab.relay(source).start();
        replica.followByGtid(relay.port());
        // One empty transaction for each uuid.
        for (int from = 0; from < uuids; from += 1000) {
            source.exec(IntStream.range(from, from + 1000)
                    .mapToObj(i -> new String[] {"SET gtid_next = '" + new UUID(7, i) + ":1'", "BEGIN", "COMMIT"})
                    .flatMap(Stream::of)
                    .toArray(String[]::new));
        }
        source.exec("SET gtid_next = AUTOMATIC");
        String large = source.rotate();
        assertThat(Files.size(source.binlog(large))).isGreaterThan(40L * uuids);
        RowWriter.write(source, 3);
        source.rotate();
        replica.awaitEqual(source);

        relay.restart();
        Relay child = lab.relay(relay).set("source.start_at", large).start();
        RowWriter.write(source, 3);
        child.awaitCaughtUp(source);
        replica.followByGtid(child.port());
        RowWriter.write(source, 3);

        replica.awaitEqual(source);
        Mirror.assertClosedFilesEqual(source, relay);
        assertThat(child.gtidExecuted().equals(source.gtidExecuted())).isTrue();
        assertThat(relay.cli("verify", relay.dataDir().toString()).orFail()).contains("no faults");
    }
}
