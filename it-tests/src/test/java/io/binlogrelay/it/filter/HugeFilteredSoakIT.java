package io.binlogrelay.it.filter;

import static io.binlogrelay.it.filter.Streams.TEAM;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.workload.TwoTeams;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Single events that are larger than the relay's heap and its direct memory: kept, left out, edited and packed again. */
@Tag("soak")
class HugeFilteredSoakIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    @Timeout(1800)
    void areStreamedAndNotHeld() {
        Mysql source = lab.source("--max-allowed-packet=1G");
        Replica replica =
                lab.replica("--max-allowed-packet=1G", "--log-replica-updates=OFF", "--replica-parallel-workers=0");
        Relay relay = lab.relay(source)
                .account(TEAM, TwoTeams.FILTER)
                .atFullSpeed()
                .jvmFlags("-Xmx64m")
                .start();
        replica.followByGtid(relay.port(), FilteredReplica.login());

        try (TwoTeams teams = new TwoTeams(source, 1, 0).createTables()) {
            for (boolean compressed : new boolean[] {false, true}) {
                teams.compress(compressed).writeLarge(140_000_000);
                FilteredReplica.awaitExact(replica, source);
            }
        }
    }
}
