package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Position;
import java.util.List;

/** What a gigabyte costs the server when one stream reads files that nobody else reads. */
final class Lone {
    private static final int FILES = 4;
    private static final int WARM_UP_ROUNDS = 2;
    private static final double TARGET = 0.4;
    private static final String BY_POSITION = Position.FIRST.toString();

    private Lone() {}

    static void run(Rig rig) {
        rig.writeHistory(FILES, rig.scale.transactions());
        // With so small a cache, a round gains nothing from the one before.
        Relay relay = rig.caughtUp(rig.relay(rig.source).set("cache_size", rig.tenthOfTheLog()));
        for (int i = 0; i < WARM_UP_ROUNDS; i++) {
            read(rig, relay, BY_POSITION);
            read(rig, relay, Load.BY_GTID);
        }
        List<Rounds<Cost>> rounds = rig.alternate(List.of(
                () -> read(rig, relay, BY_POSITION),
                () -> read(rig, rig.source, BY_POSITION),
                () -> read(rig, relay, Load.BY_GTID),
                () -> read(rig, rig.source, Load.BY_GTID)));
        rig.report.headline(
                Cost.compare(rig.report, "A lone reader by position", rounds.get(0), "mysqld", rounds.get(1), TARGET));
        Cost.compare(rig.report, "A lone reader by GTID", rounds.get(2), "mysqld", rounds.get(3), TARGET);
    }

    private static Cost read(Rig rig, Server server, String start) {
        int transactions = FILES * rig.scale.transactions();
        return Cost.of(server.pid(), Load.once(rig.tools, server.port(), Load.Link.PLAIN, 1, start, transactions));
    }
}
