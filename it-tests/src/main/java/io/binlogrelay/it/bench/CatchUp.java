package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Position;
import java.util.List;
import java.util.function.Supplier;

/** What a gigabyte costs the server when many streams read the same log from its start. */
final class CatchUp {
    private static final int STREAMS = 32;
    private static final int WARM_UP_ROUNDS = 3;
    private static final String BY_POSITION = Position.FIRST.toString();

    private final Rig rig;
    private final int transactions;

    private CatchUp(Rig rig) {
        this.rig = rig;
        transactions = rig.scale.transactions();
        rig.writeHistory(1, transactions);
    }

    static void plain(Rig rig) {
        CatchUp part = new CatchUp(rig);
        Relay relay = rig.caughtUp(rig.relay(rig.source));
        part.warmUp(relay, Load.Link.PLAIN, BY_POSITION);
        part.warmUp(relay, Load.Link.PLAIN, Load.BY_GTID);
        List<Rounds<Cost>> rounds = rig.alternate(List.of(
                part.contender(relay, Load.Link.PLAIN, BY_POSITION),
                part.contender(rig.source, Load.Link.PLAIN, BY_POSITION),
                part.contender(relay, Load.Link.PLAIN, Load.BY_GTID),
                part.contender(rig.source, Load.Link.PLAIN, Load.BY_GTID),
                part.limit()));
        rig.report.headline(
                Cost.compare(rig.report, "32 streams by position", rounds.get(0), "mysqld", rounds.get(1), 0.2));
        Cost.compare(rig.report, "32 streams by position", rounds.get(0), "limit", rounds.get(4), 1.25);
        Cost.compare(rig.report, "32 streams by GTID", rounds.get(2), "mysqld", rounds.get(3), 0.2);
    }

    static void overTls(Rig rig) {
        CatchUp part = new CatchUp(rig);
        Relay relay = rig.caughtUp(rig.relay(rig.source));
        Relay fallBack = rig.caughtUp(rig.relay(rig.source).jvmFlags("-Dio.netty.handler.ssl.noOpenSsl=true"));
        part.warmUp(relay, Load.Link.TLS, BY_POSITION);
        part.warmUp(fallBack, Load.Link.TLS, BY_POSITION);
        List<Rounds<Cost>> rounds = rig.alternate(List.of(
                part.contender(relay, Load.Link.TLS, BY_POSITION),
                part.contender(fallBack, Load.Link.TLS, BY_POSITION),
                part.contender(rig.source, Load.Link.TLS, BY_POSITION)));
        Cost.compare(rig.report, "32 TLS streams", rounds.get(0), "mysqld", rounds.get(2), 1);
        Cost.compare(rig.report, "32 TLS streams, JDK engine", rounds.get(1), "mysqld", rounds.get(2), 1);
    }

    /** Until the JIT is done, it costs more than the serving. */
    private void warmUp(Relay relay, Load.Link link, String start) {
        for (int i = 0; i < WARM_UP_ROUNDS; i++) {
            measure(relay.pid(), relay.port(), link, start);
        }
    }

    private Supplier<Cost> contender(Server server, Load.Link link, String start) {
        return () -> measure(server.pid(), server.port(), link, start);
    }

    private Supplier<Cost> limit() {
        Limit limit = Limit.serving(rig.lab, rig.tools, rig.source.binlog(Position.FIRST.file()));
        return () -> measure(limit.pid(), limit.port(), Load.Link.BARE, BY_POSITION);
    }

    private Cost measure(long pid, int port, Load.Link link, String start) {
        return Cost.of(pid, Load.once(rig.tools, port, link, STREAMS, start, transactions));
    }
}
