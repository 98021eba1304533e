package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.CutAtEveryEvent;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.TwoTeams;
import io.binlogrelay.it.workload.TwoTeams.Kind;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Debezium loses its link after every event of a filtered stream. One that reads the source itself is the oracle. */
class FilteredDebeziumIT {
    @AutoClose
    final Lab lab = new Lab();

    @ParameterizedTest
    @ValueSource(strings = {"ON", "OFF"})
    void endsExactForItsTables(String gtidMode) throws IOException {
        check(gtidMode, false, teams -> {
            teams.logText(true).write(Kind.MULTI_TABLE, Kind.XA_HIDDEN, Kind.ACCOUNTS, Kind.CREATE_SELECT);
            teams.use(true).compress(true).write(Kind.HIDDEN_ROWS, Kind.MIXED_ROWS);
        });
    }

    /** Each time the engine stops, and starts again from the offset that it has saved. */
    @Tag("soak")
    @Timeout(1800)
    @ParameterizedTest
    @ValueSource(strings = {"ON", "OFF"})
    void alsoIfItIsRestartedAtEachCut(String gtidMode) throws IOException {
        check(gtidMode, true, teams -> {
            teams.logText(true).write(Kind.values());
            teams.use(true).compress(true).write(Kind.HIDDEN_ROWS, Kind.MIXED_ROWS, Kind.MULTI_TABLE, Kind.XA_HIDDEN);
        });
    }

    private void check(String gtidMode, boolean restarts, Consumer<TwoTeams> workload) throws IOException {
        Mysql source = lab.source("--gtid-mode=" + gtidMode);
        Accounts.create(source, "RELOAD, REPLICATION CLIENT, SELECT");
        Map<String, Object> account = new HashMap<>(TwoTeams.FILTER);
        account.put("pass_through", true);
        Relay relay = lab.relay(source).account(Accounts.CDC, account).launch();
        try (TwoTeams teams = new TwoTeams(source, 1, 0).createTables()) {
            relay.awaitReady().awaitCaughtUp(source);
            FaultProxy link = lab.proxy(relay);
            // The snapshot is limited to the same tables. The stream is not, so a hidden row in it would show.
            String snapshot = "shop\\.orders,shop\\.order_items";
            Debezium direct = Debezium.reading(
                    lab,
                    source.port(),
                    Map.of(
                            "snapshot.include.collection.list",
                            snapshot,
                            "database.user",
                            Login.ADMIN.user(),
                            "database.password",
                            Login.ADMIN.password()));
            Debezium filtered = Debezium.reading(
                    lab,
                    link.port(),
                    Map.of(
                            "snapshot.include.collection.list",
                            snapshot,
                            "connect.keep.alive.interval.ms",
                            restarts ? "60000" : "10"));
            filtered.await("its dump request", () -> !link.dumps().isEmpty());
            direct.await("its snapshot", () -> direct.snapshot().size() == 2);
            Position start = source.position();
            CutAtEveryEvent cutter = new CutAtEveryEvent(link, event -> true);

            workload.accept(teams);
            teams.compress(false).write(Kind.SHOWN_ROWS);
            source.exec("INSERT INTO shop.orders VALUES (-1, 'last')");
            relay.awaitCaughtUp(source);
            List<Position> eventEnds = eventEnds(relay, start);
            direct.await("the last row", () -> direct.streamed().toString().contains("\"last\""));
            for (int cuts = 0;
                    restarts && cuts < eventEnds.size();
                    cuts = cutter.cuts().size()) {
                int before = cuts;
                lab.await("the next cut", () -> cutter.cuts().size() > before);
                filtered.abandon();
                filtered.start();
            }
            filtered.await(
                    "the last row",
                    () -> cutter.cuts().size() == eventEnds.size()
                            && filtered.streamed().toString().contains("\"last\""));

            assertThat(cutter.cuts()).containsExactlyInAnyOrderElementsOf(eventEnds);
            assertThat(link.dumps()).allMatch(dump -> dump.byGtid() == gtidMode.equals("ON"));
            List<String> all = changes(direct.streamed());
            List<String> allowed = all.stream()
                    .filter(change -> !change.contains(TwoTeams.MARKER))
                    .toList();
            assertThat(allowed).hasSizeBetween(5, all.size() - 5);
            // Unless it is restarted, it asks for a transaction from its start again after a cut, and so repeats rows.
            List<String> got = changes(filtered.streamed());
            assertThat(restarts ? got : got.stream().distinct().toList()).isEqualTo(allowed);
        }
    }

    private static List<Position> eventEnds(Relay relay, Position start) {
        try (DumpClient client = DumpClient.connect(relay.port(), Accounts.CDC, Map.of())) {
            return client.dump(Dump.from(start)).drain().transactions().stream()
                    .flatMap(transaction -> transaction.events().stream())
                    .map(Event::end)
                    .toList();
        }
    }

    /** With the place that Debezium gives each, which must be the source's too. */
    private static List<String> changes(List<JsonObject> records) {
        return records.stream()
                .map(change -> String.join(
                        " ",
                        Debezium.source(change, "db"),
                        Debezium.source(change, "table"),
                        Debezium.source(change, "pos"),
                        String.valueOf(change.get("before")),
                        String.valueOf(change.get("after"))))
                .toList();
    }
}
