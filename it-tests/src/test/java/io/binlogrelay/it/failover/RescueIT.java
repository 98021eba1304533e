package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Cluster.assertServesEachOnce;
import static io.binlogrelay.it.failover.Cluster.demote;
import static io.binlogrelay.it.failover.Cluster.eager;
import static io.binlogrelay.it.failover.Cluster.lose;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Source and relay die together under load; then the runbook in docs/tasks/fail-over.md brings every commit back. */
class RescueIT {

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void everyCommitThatAClientSawSurvives() {
        Mysql primary = lab.source(Mysql.semiSync());
        Replica standby = lab.replica(Mysql.semiSync());
        Replica byPosition = lab.replica(Mysql.semiSync());
        Relay relay = eager(lab.relay(primary)).set("source.semi_sync", true).start();
        primary.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        FaultProxy standbysLink = lab.proxy(primary);
        demote(standby, primary);
        standby.followByGtid(standbysLink.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);

        // The standby has the table before it loses its link.
        RowWriter.write(primary, 1);
        standby.awaitEqual(primary);
        RowWriter load = RowWriter.start(primary, 8, Duration.ZERO);
        load.awaitCommits(100);
        lose(standbysLink);
        load.awaitCommits(200);
        relay.kill();
        primary.kill();
        load.close();
        assertThat(ids(standby))
                .as("the standby lags")
                .hasSizeLessThan(load.acknowledged().size());

        relay.start();
        new FailoverRunbook(primary, standby, relay).run(FailoverRunbook.failOver("Rescue the last transactions"));
        assertThat(ids(standby)).containsAll(load.acknowledged());

        RowWriter.write(standby, 5);
        assertThat(standby.globalStatus("Rpl_semi_sync_source_yes_tx")).isEqualTo(5);
        byPosition.awaitEqual(standby);
        assertServesEachOnce(relay, standby);

        // One standby cannot be both behind the relay and ahead of it, so the other case takes a second failover.
        rescueWhatOnlyTheStandbyReceived(standby, byPosition, relay);
    }

    /** The last commits are only in the standby's relay log, which CHANGE REPLICATION SOURCE deletes. */
    private void rescueWhatOnlyTheStandbyReceived(Mysql primary, Replica standby, Relay relay) {
        primary.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF");
        standby.exec("SET GLOBAL super_read_only = ON");
        standby.followByGtid(primary.port());
        standby.exec("STOP REPLICA SQL_THREAD");
        relay.kill();
        RowWriter.write(primary, 5);
        List<Long> committed = ids(primary);
        String gtids = primary.gtidExecuted();
        Position end = primary.position();
        lab.await("the standby to receive " + end, () -> standby.status().read().equals(end));
        primary.kill();

        relay.start();
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_executed"))
                .isEqualToIgnoringWhitespace(standby.gtidExecuted());
        assertThat(ids(standby)).hasSize(committed.size() - 5);
        new FailoverRunbook(primary, standby, relay).run(FailoverRunbook.failOver("Rescue the last transactions"));
        assertThat(standby.gtidExecuted()).as("what the standby had received").isEqualTo(gtids);
        assertThat(ids(standby)).hasSameElementsAs(committed);
    }

    private static List<Long> ids(Mysql server) {
        return server.sql().column("SELECT DISTINCT id FROM " + RowWriter.TABLE).stream()
                .map(Long::valueOf)
                .toList();
    }
}
