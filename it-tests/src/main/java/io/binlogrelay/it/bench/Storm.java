package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.workload.Swarm;
import io.binlogrelay.it.workload.Swarm.Manner;
import java.io.IOException;
import java.util.List;

/** Thousands of clients connect at once: how long until the last of them streams, and what that costs the server. */
final class Storm {
    /** Longer than any storm, so that a slow server gets a bad figure and refuses nobody. */
    private static final int LOGIN_TIMEOUT_SECONDS = 300;

    private record Round(double seconds, double cpuSeconds) {}

    private Storm() {}

    static void run(Rig rig) {
        prepareSource(rig);
        List<Relay> chain =
                List.of(rig.caughtUp(rig.relay(rig.source).set("listen.login_timeout", LOGIN_TIMEOUT_SECONDS + "s")));
        // Warms the relay up.
        round(rig, chain.get(0));
        // A round takes mysqld so long, and the two are so far apart, that there are fewer of them.
        List<Rounds<Round>> rounds = rig.alternate(
                (rig.scale.rounds() + 2) / 3,
                List.of(() -> round(rig, Live.through(rig, chain, 1)), () -> round(rig, Live.through(rig, chain, 0))));
        Rounds<Round> relay = rounds.get(0);
        Rounds<Round> mysqld = rounds.get(1);

        String work = "A storm of %,d clients, ".formatted(rig.scale.storm());
        Figure seconds = relay.of(Round::seconds);
        Figure theirSeconds = mysqld.of(Round::seconds);
        rig.report.row(
                work + "s until all stream",
                seconds,
                "mysqld",
                theirSeconds,
                Report.ratioAtMost(1, seconds, theirSeconds));
        rig.report.row(work + "CPU-s", relay.of(Round::cpuSeconds), "mysqld", mysqld.of(Round::cpuSeconds), "");
    }

    private static void prepareSource(Rig rig) {
        // The first file is more than the sockets of a client that never reads can hold. The restart closes it, so
        // mysqld need not read through it for each stream that starts by GTID.
        rig.source.exec(
                "CREATE TABLE bench.wide SELECT REPEAT('x', 8000000) AS filler", "CREATE TABLE bench.storms (n INT)");
        rig.source.restart("--max-connections=10000", "--connect-timeout=" + LOGIN_TIMEOUT_SECONDS);
        rig.cachePassword();
    }

    private static Round round(Rig rig, Server server) {
        List<Dump> requests = List.of(Dump.excluding(rig.source.gtidExecuted()), Dump.from(rig.source.position()));
        // A client waits for an Xid, which the BLACKHOLE table's transactions do not have.
        rig.source.exec("INSERT INTO bench.storms VALUES (1)");
        if (server instanceof Relay relay) {
            relay.awaitCaughtUp(rig.source);
        }
        int sessionsBefore = sessions(server);
        Round round = Unchecked.get(() -> time(server, rig.scale.storm(), requests));
        // mysqld notices a closed stream only when it writes to it.
        rig.lab.await(server.name() + " to drop the storm's sessions", () -> {
            rig.fill(1);
            return sessions(server) <= sessionsBefore;
        });
        return round;
    }

    private static Round time(Server server, int streams, List<Dump> requests) throws IOException {
        try (Swarm swarm = new Swarm(server.port())) {
            double cpuSeconds = Usage.cpuSeconds(server.pid());
            long began = System.nanoTime();
            swarm.connect(streams, requests);
            swarm.runUntilDone(Manner.STREAMS);
            Round round = new Round((System.nanoTime() - began) / 1e9, Usage.cpuSeconds(server.pid()) - cpuSeconds);
            swarm.runUntilDone(Manner.WRONG_PASSWORD);
            return round;
        }
    }

    private static int sessions(Server server) {
        return server.sql().rows("SHOW PROCESSLIST").size();
    }
}
