package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.time.Duration;
import java.util.Random;

/** Kills a relay again and again while its source, which waits for the relay's acknowledgements, is under load. */
final class KillRun {
    private static final int LONGEST_LIFE_MS = 600;

    private KillRun() {}

    static void run(Lab lab, int kills) throws InterruptedException {
        long seed = Long.getLong("it.seed", System.nanoTime());
        System.out.println("To choose the same moments again: -Dit.seed=" + seed);
        Random random = new Random(seed);
        Mysql source = lab.source(Mysql.semiSync());
        Replica byGtid = lab.replica();
        Replica byPosition = lab.replica();
        source.exec("SET GLOBAL max_binlog_size = 65536");
        FaultProxy link = lab.proxy(source);
        Relay relay = lab.relay(link.port()).set("source.semi_sync", true).set("source.max_backoff", "50ms");
        source.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        relay.start();
        byGtid.followByGtid(relay.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);
        Follower follower = lab.own(new Follower(relay.port()));

        try (RowWriter writer = RowWriter.start(source, 4, Duration.ofMillis(10))) {
            for (int i = 1; i <= kills; i++) {
                // Every fourth kill hits the reconnect; the others hit the stream.
                if (i % 4 != 0) {
                    writer.awaitCommits(10);
                }
                Thread.sleep(random.nextInt(i % 4 != 0 ? LONGEST_LIFE_MS : LONGEST_LIFE_MS / 4));
                relay.kill();

                link.refuse();
                String committed = source.gtidExecuted();
                String stored = relay.start().gtidExecuted();
                assertThat(source.sql().value("SELECT GTID_SUBTRACT('%s', '%s')".formatted(committed, stored)))
                        .as("acknowledged, and gone after kill " + i)
                        .isEmpty();
                link.resume();
            }
        }

        follower.assertHasAllOf(source);
        byGtid.awaitEqual(source);
        byPosition.awaitEqual(source);
        assertMirrors(relay, source);
        assertThat(relay.log()).doesNotContain("ERROR");
        relay.cli("verify", relay.dataDir().toString()).orFail();
    }
}
