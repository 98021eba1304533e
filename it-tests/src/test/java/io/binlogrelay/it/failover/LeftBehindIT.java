package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Alarms.SOURCE_IS_BEHIND;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.workload.RowWriter;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A source that stays writable while another candidate goes on. {@code GroupReplicationIT} has a real group do that. */
class LeftBehindIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    void isReportedUntilTheOldSourceIsMadeReadOnly() {
        Mysql old = lab.source();
        Replica promoted = lab.replica();
        RowWriter.write(old, 3);
        Cluster.demote(promoted, old);
        Relay relay = Cluster.eager(lab.relay(old.port(), promoted.port())).start();
        relay.awaitCaughtUp(old);

        Cluster.promote(promoted, old);
        RowWriter.write(promoted, 20);

        Alarms.awaitRaised(relay, SOURCE_IS_BEHIND);
        ReplicaStatus status =
                relay.awaitSyncer("streaming", promoted.address() + " has 2", "transactions that it lacks");
        assertThat(status.get("Seconds_Behind_Source")).isEqualTo("NULL");

        old.exec("SET GLOBAL read_only = ON");
        relay.awaitCaughtUp(promoted);
        Alarms.awaitCleared(relay, SOURCE_IS_BEHIND);
    }
}
