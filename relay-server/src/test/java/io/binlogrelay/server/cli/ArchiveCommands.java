package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.archive.offline.ShippedArchive;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.search.RowDrafts;
import java.io.Closeable;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;

/** Runs commands on a relay's folder and a fake bucket. File N of the first source holds its transactions 2N-1 and 2N. */
final class ArchiveCommands implements Closeable {
    final ModelLog log = new ModelLog(1, new Random(1));
    final List<ModelTransaction> committed = new ArrayList<>();
    final ShippedArchive archive;
    final Path data;
    final Path config;

    private final StringWriter out = new StringWriter();
    private final StringWriter err = new StringWriter();

    ArchiveCommands(Path folder) throws IOException {
        data = folder.resolve("data");
        archive = new ShippedArchive(data);
        config = Files.writeString(folder.resolve("relay.toml"), """
                data_dir = "%s"
                [archive]
                url = "%s"
                region = "us-east-1"
                endpoint = "http://127.0.0.1:1"
                access_key = "K"
                secret_key = "S"
                """.formatted(data, ShippedArchive.URL));
    }

    /** Transaction N commits N minutes after the model's time. */
    static String time(int transaction) {
        return Instant.ofEpochSecond(Draft.TIME + 60L * transaction).toString();
    }

    String gtid(int transaction) {
        return String.valueOf(committed.get(transaction - 1).gtid());
    }

    /** Adds files, of which the last stays open. */
    ArchiveCommands write(int files) {
        for (int i = 0; i < files; i++) {
            if (!committed.isEmpty()) {
                log.rotate();
            }
            commit(log);
            commit(log);
        }
        return this;
    }

    /** Each has a table of its own, so that any can be undone. */
    void commit(ModelLog server) {
        int number = committed.size() + 1;
        Gtid gtid = server.nextGtid("");
        List<Draft> events = new ArrayList<>(List.of(Draft.gtid(gtid, (Draft.TIME + 60L * number) * 1_000_000)));
        events.addAll(RowDrafts.transaction(RowDrafts.rows("shop.t" + number, Operation.DELETE, 2, 10)));
        committed.add(new ModelTransaction(gtid, events));
        server.commit(committed.get(number - 1));
    }

    /** With {@code --config}. */
    int run(String command, String... arguments) {
        return runAsGiven(Stream.concat(Stream.of(command, "--config", config.toString()), Stream.of(arguments))
                .toArray(String[]::new));
    }

    int runAsGiven(String... words) {
        out.getBuffer().setLength(0);
        err.getBuffer().setLength(0);
        return Main.run(archive::open, new PrintWriter(out), new PrintWriter(err), words);
    }

    /** Returns all that the command printed. */
    String expect(int exit, String command, String... arguments) {
        int actual = run(command, arguments);
        assertThat(actual).as(printed()).isEqualTo(exit);
        return printed();
    }

    String out() {
        return out.toString();
    }

    String printed() {
        return out + err.toString();
    }

    @Override
    public void close() throws IOException {
        archive.close();
    }
}
