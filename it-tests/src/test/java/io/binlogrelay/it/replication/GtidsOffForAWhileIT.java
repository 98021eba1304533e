package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A source that restarts with gtid_mode=OFF, takes writes, and restarts with ON. */
@Tag("soak")
class GtidsOffForAWhileIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void aReplicaThatWouldSkipTheWritesIsRefusedAndTheRemedyMakesItExact() {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        Relay relay = lab.relay(source).set("source.max_backoff", "100ms").start();
        RowWriter.write(source, 2);
        replica.followByGtid(relay.port()).awaitEqual(source);
        replica.stopReplica();
        String before = source.gtidExecuted();

        source.restart(Mysql.GTID_OFF);
        Position anonymous = source.position();
        RowWriter.write(source, 2);
        relay.awaitCaughtUp(source);
        source.restart("--gtid-mode=ON");
        RowWriter.write(source, 1);
        relay.awaitCaughtUp(source);

        DumpResult direct = DumpClient.fetch(source.port(), Dump.excluding(before));
        assertThat(direct.error()).isNull();
        assertThat(direct.transactions())
                .as("mysqld skips the writes")
                .hasSizeLessThan(DumpClient.fetch(relay.port(), Dump.from(anonymous))
                        .transactions()
                        .size());

        replica.startReplica();
        assertThat(replica.awaitFailure().toString())
                .contains("at file ./%s, position %d.".formatted(anonymous.file(), anonymous.offset()))
                .contains("Replicate by position", "gtid_mode=ON_PERMISSIVE meanwhile");
        assertThat(replica.gtidExecuted()).isEqualTo(before);

        replica.stopReplica();
        replica.exec("CHANGE REPLICATION SOURCE TO SOURCE_AUTO_POSITION = 0", "SET GLOBAL gtid_mode = ON_PERMISSIVE");
        replica.followByPosition(relay.port(), anonymous).awaitEqual(source);
        replica.stopReplica();
        replica.exec("SET GLOBAL gtid_mode = ON");
        replica.followByGtid(relay.port());
        RowWriter.write(source, 1);

        replica.awaitEqual(source);
    }
}
