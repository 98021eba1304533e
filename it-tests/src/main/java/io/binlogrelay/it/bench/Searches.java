package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Position;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** {@code find} and {@code top} on 2 GB of 20 busy tables and a rare one, beside {@code mysqlbinlog -v | grep}. */
final class Searches {
    static final int FILES = 8;

    private static final int TABLES = 20;
    private static final int RARE_TRANSACTIONS = 20;
    private static final String FIND_RARE = "SHOW BINLOG TRANSACTIONS TABLE 'bench.rare'";

    private final Rig rig;
    private final Relay relay;

    private Searches(Rig rig) {
        this.rig = rig;
        writeLog(rig);
        // Each in another span of the summary.
        for (int i = 0; i < RARE_TRANSACTIONS; i++) {
            rig.source.exec(Rig.COMMIT.replace("bench.t", "bench.rare"));
            rig.fill(rig.scale.transactions() / 200);
        }
        // This part removes the summaries and times their making, so the relay must leave them alone.
        relay = rig.caughtUp(rig.relay(rig.source).jvmFlags(Ingest.NO_SUMMARIES));
    }

    /** The files are equal in size, and hold 2 GB in all unless the source compresses. */
    static void writeLog(Rig rig) {
        StringBuilder commits = new StringBuilder();
        for (int i = 0; i < TABLES; i++) {
            rig.source.exec("CREATE TABLE bench.t" + i + " LIKE bench.t");
            commits.append(Rig.COMMIT.replace("bench.t", "bench.t" + i)).append("; ");
        }
        rig.source.exec(
                "CREATE TABLE bench.rare LIKE bench.t",
                "CREATE PROCEDURE bench.fill_each(n INT) WHILE n > 0 DO " + commits + "SET n = n - 1; END WHILE",
                "RESET BINARY LOGS AND GTIDS");
        rig.writeHistory(
                sample -> rig.source.exec("CALL bench.fill_each(" + sample / TABLES + ")"),
                Collections.nCopies(FILES, new History.Contents(rig.scale.transactions() * 19 / FILES, 0)));
    }

    static void run(Rig rig) {
        Searches part = new Searches(rig);
        Figure grep = Figure.once(part.grep());
        List<Rounds<Double>> rounds = rig.alternate(List.of(
                part::findWithoutSummaries, part::find, () -> seconds(() -> part.command("top")), part::findBySql));
        List<Figure> times = rounds.stream().map(each -> each.of(time -> time)).toList();
        String of = " in " + Figure.format(rig.logBytes() / 1e9) + " GB, s";
        String peer = "mysqlbinlog -v and grep";
        rig.report.rowAtMost("find a rare table" + of, times.get(1), peer, grep, 1.0 / 50);
        rig.report.rowAtMost("The same with no summary yet, s", times.get(0), peer, grep, 1.0 / 5);
        rig.report.row("The same as a statement on the relay, s", times.get(3), peer, grep, "");
        rig.report.row("top" + of, times.get(2), "");
        long summaryBytes =
                part.summaries().mapToLong(file -> file.toFile().length()).sum();
        rig.report.row("The summaries, % of the binlog", Figure.once(100.0 * summaryBytes / rig.logBytes()), "");
    }

    /** One file is timed, and stands for its share of the log: all of them would take minutes. */
    private double grep() {
        Path file = relay.binlog(Position.FIRST.file());
        List<String> command = new ArrayList<>(List.of(
                "bash",
                "-c",
                "set -o pipefail; \"$@\" | { LC_ALL=C grep -c '^### .* `bench`.`rare`'; true; }",
                "bash"));
        command.addAll(rig.source.version().command("mysqlbinlog", "-v", file.toString()));
        return seconds(() -> Program.run(command).orFail())
                * rig.logBytes()
                / file.toFile().length();
    }

    private double findWithoutSummaries() {
        summaries().forEach(file -> Unchecked.run(() -> Files.delete(file)));
        return find();
    }

    private double find() {
        return seconds(() -> check(command("find", "--table=bench.rare")
                .lines()
                .filter(line -> line.contains("bench.rare"))
                .count()));
    }

    private double findBySql() {
        return seconds(() -> check(relay.sql().rows(FIND_RARE).size()));
    }

    private void check(long found) {
        if (found != RARE_TRANSACTIONS) {
            throw rig.lab.failure("the search found " + found + " transactions, not " + RARE_TRANSACTIONS);
        }
    }

    private String command(String... words) {
        return relay.cli(Stream.concat(
                                Stream.of(words), Stream.of(relay.dataDir().toString()))
                        .toArray(String[]::new))
                .orFail();
    }

    private Stream<Path> summaries() {
        return Folders.walk(relay.dataDir()).stream()
                .filter(file -> file.toString().endsWith(".tables.idx"));
    }

    private static double seconds(Runnable work) {
        long began = System.nanoTime();
        work.run();
        return (System.nanoTime() - began) / 1e9;
    }
}
