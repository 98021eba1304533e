package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RandomTables;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;

/** Runs {@code undo} on a relay's store, and applies the result to its source as the command says. */
final class Undoing {
    private final Mysql source;
    private final Relay relay;
    private final Path file;

    Undoing(Mysql source, Relay relay) {
        this.source = source;
        this.relay = relay;
        this.file = relay.folder().resolve("undo.binlog");
    }

    Path file() {
        return file;
    }

    /** Returns how to name the first transaction that the statements log. */
    String commit(String... statements) {
        return first(() -> source.exec(statements));
    }

    /** With no earlier output in the way. */
    Program.Result run(String transaction, String... options) {
        Unchecked.run(() -> Files.deleteIfExists(file));
        relay.awaitCaughtUp(source);
        List<String> arguments = new ArrayList<>(List.of("undo", "data", transaction, "--output", file.toString()));
        arguments.addAll(List.of(options));
        return relay.cli(arguments.toArray(String[]::new));
    }

    /** Returns what it says. */
    String refusal(String transaction, String... options) {
        Program.Result result = run(transaction, options);
        assertThat(result.exitCode()).as(result.out() + result.err()).isOne();
        assertThat(relay.folder()).isDirectoryNotContaining("glob:**/{undo.binlog,.binlog-relay*}");
        return result.err();
    }

    void apply() {
        String print = String.join(" ", source.version().command("mysqlbinlog", file.toString()));
        String load = String.join(
                " ",
                source.version()
                        .command(
                                "mysql",
                                "--binary-mode",
                                "--host=127.0.0.1",
                                "--port=" + source.port(),
                                "--user=root",
                                "--ssl-mode=DISABLED"));
        Program.run("bash", "-o", "pipefail", "-c", print + " | " + load).orFail();
    }

    /** The property: after each undo the tables are as they were, by one new transaction. */
    void checkRandomTransactions(long seed, int rounds) {
        System.out.println("-Dundo.seed=" + seed);
        try (RandomTables tables = new RandomTables(source, seed)) {
            for (int round = 0; round < rounds; round++) {
                tables.commit(3);
                SortedMap<String, String> before = RandomTables.checksums(source);
                String transaction = first(tables::commitOne);
                assertThat(RandomTables.checksums(source)).isNotEqualTo(before);

                run(transaction).orFail();
                Position end = source.position();
                apply();

                assertThat(RandomTables.checksums(source)).isEqualTo(before);
                assertThat(BinlogFile.events(file))
                        .noneMatch(event -> event.type().startsTransaction());
                assertThat(DumpClient.fetch(source.port(), Dump.from(end)).transactions())
                        .hasSize(1);
            }
        }
    }

    private String first(Runnable work) {
        Position start = source.position();
        work.run();
        try (DumpClient client = DumpClient.connect(source.port()).dump(Dump.from(start))) {
            Transaction logged = Transaction.split(
                            client.readUntil(event -> event.type().startsTransaction()))
                    .get(0);
            return logged.gtid().isEmpty() ? logged.start().toString() : logged.gtid();
        }
    }
}
