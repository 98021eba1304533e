package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** What it costs to give readers one of 20 equally busy tables, beside mysqld, which has to send them all. */
final class Filtered {
    /** The names are as long as that of the other parts' table, which is the last, so the transactions are too. */
    private static final List<String> TABLES = "abcdefghijklmnopqrst"
            .chars()
            .mapToObj(letter -> "bench." + (char) letter)
            .toList();

    private static final int STREAMS = 32;
    private static final int ACCOUNTS_PER_TABLE = 4;
    private static final int WARM_UP_ROUNDS = 4;

    /** Of a lone reader's round. One pass takes mysqld only about ten ticks of processor time. */
    private static final int PASSES = 4;

    private final Rig rig;
    private final Relay relay;
    private final int transactions;
    private final double logGigabytes;

    /** Each pass reads the next table, so that it gains nothing from what an earlier one has had filtered. */
    private int passes;

    private Filtered(Rig rig) {
        this.rig = rig;
        transactions = rig.scale.transactions();
        writeLog();
        logGigabytes = rig.logBytes() / 1e9;
        relay = rig.relay(rig.source);
        for (String table : TABLES) {
            for (String user : readersOf(table)) {
                relay.account(new Login(user, Login.REPLICA.password()), Map.of("tables", List.of(table)));
            }
        }
        rig.caughtUp(relay);
    }

    static void run(Rig rig) {
        Filtered part = new Filtered(rig);
        for (int i = 0; i < WARM_UP_ROUNDS; i++) {
            part.oneTable(STREAMS);
            mean(() -> part.oneTable(1));
        }
        List<Rounds<Cost>> rounds = rig.alternate(List.of(
                () -> part.oneTable(STREAMS),
                () -> part.everything(STREAMS),
                () -> mean(() -> part.oneTable(1)),
                () -> mean(() -> part.everything(1))));
        String many = "32 readers of one table in 20";
        rig.report.headline(Cost.compare(rig.report, many, rounds.get(0), "mysqld", rounds.get(1), 1));
        rig.report.row(
                many + ", % of the binlog sent",
                rounds.get(0).of(Cost::wirePercent),
                "mysqld",
                rounds.get(1).of(Cost::wirePercent),
                "");
        rig.report.row(
                "A lone reader of one table in 20, CPU-s per GB",
                rounds.get(2).of(Cost::cpuPerGigabyte),
                "mysqld",
                rounds.get(3).of(Cost::cpuPerGigabyte),
                "");
    }

    private void writeLog() {
        TABLES.subList(0, TABLES.size() - 1)
                .forEach(table -> rig.source.exec("CREATE TABLE " + table + " LIKE bench.t"));
        String commits = TABLES.stream()
                .map(table -> Rig.COMMIT.replace("bench.t", table) + "; ")
                .collect(Collectors.joining());
        rig.source.exec(
                "CREATE PROCEDURE bench.fill_each(n INT) WHILE n > 0 DO " + commits + "SET n = n - 1; END WHILE",
                "RESET BINARY LOGS AND GTIDS");
        rig.writeHistory(
                sample -> rig.source.exec("CALL bench.fill_each(" + sample / TABLES.size() + ")"),
                List.of(new History.Contents(transactions, 0)));
    }

    private static List<String> readersOf(String table) {
        return IntStream.range(0, ACCOUNTS_PER_TABLE)
                .mapToObj(number -> table + number)
                .toList();
    }

    private static Cost mean(Supplier<Cost> pass) {
        return Cost.mean(Stream.generate(pass).limit(PASSES).toList());
    }

    private Cost oneTable(int streams) {
        String name = TABLES.get(passes++ % TABLES.size());
        Load.OnlyTable table = new Load.OnlyTable(name, transactions / TABLES.size(), readersOf(name));
        Load load = Load.filtered(rig.tools, relay.port(), Load.Link.PLAIN, streams, table, transactions);
        return Cost.ofCovered(relay.pid(), load, streams * logGigabytes);
    }

    private Cost everything(int streams) {
        String start = Position.FIRST.toString();
        Load load = Load.once(rig.tools, rig.source.port(), Load.Link.PLAIN, streams, start, transactions);
        return Cost.ofCovered(rig.source.pid(), load, streams * logGigabytes);
    }
}
