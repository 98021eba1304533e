package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.counter;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.workload.RowWriter;
import io.binlogrelay.it.workload.Swarm;
import io.binlogrelay.it.workload.Swarm.Manner;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Incident 8. How long a storm takes is left to the benchmark. Both this process and the relay need a hard limit of
 * 13,000 open files.
 */
@Tag("alone")
class ReconnectStormIT {
    private static final int CLIENTS = 5000;
    private static final int OF_EACH_NUISANCE = 250;

    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void allStreamAndNeitherRunningStreamsNorTheSourceNotice() throws IOException {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        // More than the sockets of a client that never reads can hold.
        RowWriter.write(source, 1);
        source.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 8000000) AS filler");
        FaultProxy upstream = lab.proxy(source);
        // The login timeout covers the wait for a greeting, so its default would limit how long a storm may take.
        Relay relay = lab.relay(upstream.port())
                .atFullSpeed()
                .jvmFlags("-Xmx512m")
                .set("listen.login_timeout", "5m")
                // The relay's own questions go by this clock, and would hide any that a client caused.
                .set("source.max_backoff", "1h")
                .start();
        FaultProxy running = lab.proxy(relay);
        // The replica gives its link up after 5 s of silence.
        replica.exec("SET GLOBAL replica_net_timeout = 5");
        replica.followByGtid(running.port(), "SOURCE_HEARTBEAT_PERIOD=1").awaitEqual(source);
        Follower follower = lab.own(new Follower(running.port()));
        follower.assertHasAllOf(source);
        int connections = upstream.connections();
        List<String> queries = upstream.queries();

        try (RowWriter writer = RowWriter.start(source, 1, Duration.ofMillis(500))) {
            storm(relay, source).close();
            // The second storm's connections stay open, as after a network failure, and the third fences them.
            Swarm second = storm(relay, source);
            long fenced = counter(relay, "fenced_dumps");
            storm(relay, source).close();
            assertThat(counter(relay, "fenced_dumps") - fenced).isGreaterThanOrEqualTo(CLIENTS);
            second.close();
            writer.awaitCommits(1);
        }

        replica.awaitEqual(source);
        follower.assertHasAllOf(source);
        assertThat(running.connections())
                .as("connections of the two running streams")
                .isEqualTo(2);
        assertThat(upstream.connections()).isEqualTo(connections);
        assertThat(upstream.queries()).isEqualTo(queries);
        assertThat(upstream.dumps()).hasSize(1);
        assertThat(relay.log()).doesNotContain("ERROR");
        lab.await("the storm's sessions to be gone", () -> counter(relay, "active_dumps") == 2);
    }

    private Swarm storm(Relay relay, Mysql source) throws IOException {
        Dump byGtid = Dump.excluding(source.gtidExecuted());
        Dump byPosition = Dump.from(source.position());
        source.exec("INSERT INTO " + RowWriter.TABLE + " VALUES (0, 0, 'for the storm')");
        Swarm swarm = lab.own(new Swarm(relay.port()));
        swarm.connect(CLIENTS, List.of(byGtid, byPosition));
        for (Manner manner : Manner.values()) {
            swarm.runUntilDone(manner);
        }
        assertThat(swarm.lastWaits(Manner.WRONG_PASSWORD))
                .as("all but the first few refusals are held back")
                .hasSize(OF_EACH_NUISANCE)
                .filteredOn(wait -> wait.toMillis() >= 3000)
                .hasSizeGreaterThan(OF_EACH_NUISANCE - 10);
        return swarm;
    }
}
