package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** From the statement that makes a standby writable to the end of its first commit, which waits for the relay. */
final class Switchover {
    private static final int SWITCHOVERS_PER_ROUND = 4;
    private static final String SEMI_SYNC = "SET GLOBAL rpl_semi_sync_source_enabled = ";

    /** The default of source.poll_interval. */
    private static final Duration POLL = Duration.ofMillis(200);

    private Switchover() {}

    static void run(Rig rig) {
        List<Replica> servers = List.of(rig.lab.replica(Mysql.semiSync()), rig.lab.replica(Mysql.semiSync()));
        Replica first = servers.get(0);
        first.exec("CREATE DATABASE bench", "CREATE TABLE bench.t (id INT, text VARCHAR(255))");
        servers.get(1).exec("SET GLOBAL read_only = ON");
        Relay relay = rig.relay(first)
                .source(first.port(), servers.get(1).port())
                .set("source.semi_sync", true)
                .start();
        first.exec(SEMI_SYNC + "ON", Rig.COMMIT);

        int count = SWITCHOVERS_PER_ROUND * rig.scale.rounds();
        List<Double> millis = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            Replica next = servers.get((i + 1) % 2);
            // The promotions are spread over the poll's period, so that none of its phases is favoured.
            millis.add(handOver(servers.get(i % 2), next, POLL.multipliedBy(i).dividedBy(count)));
            relay.awaitCaughtUp(next);
            if (next.globalStatus("Rpl_semi_sync_source_no_tx") != 0) {
                throw rig.lab.failure("a commit did not wait for an acknowledgement");
            }
        }
        Figure figure = new Rounds<>(millis).of(Double::doubleValue);
        rig.report.row(
                "Planned switchover, ms until the first semi-sync commit",
                figure,
                Report.verdict("each under 1000", figure.highest() < 1000));
    }

    /** Returns milliseconds. */
    private static double handOver(Replica primary, Replica standby, Duration pause) {
        standby.followByGtid(primary.port());
        primary.exec("SET GLOBAL super_read_only = ON");
        standby.awaitEqual(primary);
        standby.exec("STOP REPLICA", "RESET REPLICA ALL", SEMI_SYNC + "ON");
        LockSupport.parkNanos(pause.toNanos());
        long began = System.nanoTime();
        standby.exec("SET GLOBAL read_only = OFF", Rig.COMMIT);
        double millis = (System.nanoTime() - began) / 1e6;
        primary.exec(SEMI_SYNC + "OFF");
        return millis;
    }
}
