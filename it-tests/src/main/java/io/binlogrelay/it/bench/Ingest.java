package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** How fast a relay that has just been launched copies a source's files, beside mysqlbinlog. */
final class Ingest {
    static final String NO_SUMMARIES = "-Dbinlogrelay.summarise=false";

    private static final int FILES = 3;
    private static final int POLL_MILLIS = 5;

    private final Rig rig;
    private final Position end;
    private final long bytes;

    private Ingest(Rig rig) {
        this.rig = rig;
        end = rig.source.position();
        bytes = rig.logBytes();
    }

    static void run(Rig rig) {
        rig.writeHistory(FILES, rig.scale.transactions());
        Ingest part = new Ingest(rig);
        for (String sslMode : List.of("disabled", "required")) {
            List<Rounds<Double>> rounds =
                    rig.alternate(List.of(() -> part.relay(sslMode), () -> part.mysqlbinlog(sslMode)));
            Figure ours = rounds.get(0).of(speed -> speed);
            Figure theirs = rounds.get(1).of(speed -> speed);
            String measure = sslMode.equals("required") ? "Ingest over TLS, MB/s" : "Ingest, MB/s";
            Row row = rig.report.row(measure, ours, "mysqlbinlog", theirs, Report.ratioAtLeast(1.5, ours, theirs));
            if (sslMode.equals("disabled")) {
                rig.report.headline(row);
            }
        }
    }

    /** What keeping the summary of tables costs ingest. */
    static void withSummaries(Rig rig, boolean compressed) {
        rig.source.exec("SET binlog_transaction_compression = " + compressed);
        Searches.writeLog(rig);
        Ingest part = new Ingest(rig);
        List<Rounds<Double>> rounds =
                rig.alternate(List.of(() -> part.relay("disabled"), () -> part.relay("disabled", NO_SUMMARIES)));
        Figure with = rounds.get(0).of(speed -> speed);
        Figure without = rounds.get(1).of(speed -> speed);
        String measure = "Ingest of %s GB%s while the summariser rests, MB/s"
                .formatted(Figure.format(part.bytes / 1e9), compressed ? " of compressed transactions" : "");
        rig.report.row(measure, with, "without summaries", without, Report.ratioAtLeast(0.9, with, without));
    }

    private double relay(String sslMode, String... jvmFlags) {
        Relay relay = rig.relay(rig.source)
                .set("source.ssl_mode", sslMode)
                .jvmFlags(jvmFlags)
                .launch();
        double speed = megabytesPerSecond(relay::binlog);
        relay.stop();
        Folders.delete(relay.dataDir());
        return speed;
    }

    private double mysqlbinlog(String sslMode) {
        Path folder = rig.lab.folder("copies");
        CompletableFuture<String> copying = CompletableFuture.supplyAsync(() -> rig.source
                .version()
                .client(
                        "mysqlbinlog",
                        rig.source.port(),
                        Login.REPLICA,
                        "--read-from-remote-server",
                        "--raw",
                        "--to-last-log",
                        "--ssl-mode=" + sslMode,
                        "--result-file=" + folder + "/",
                        Position.FIRST.file())
                .orFail());
        double speed = megabytesPerSecond(folder::resolve);
        copying.join();
        Folders.delete(folder);
        return speed;
    }

    /** From the first copy's appearance to the last one's, which is nearly empty. Then compares the closed files. */
    private double megabytesPerSecond(Function<String, Path> copyOf) {
        long began = awaitFile(copyOf.apply(Position.FIRST.file()));
        long ended = awaitFile(copyOf.apply(end.file()));
        for (String name : rig.source.binlogNames().subList(0, FILES)) {
            if (Unchecked.get(() -> Files.mismatch(rig.source.binlog(name), copyOf.apply(name))) >= 0) {
                throw rig.lab.failure(copyOf.apply(name) + " differs from the source's file");
            }
        }
        return bytes * 1e3 / (ended - began);
    }

    /** {@link Lab#await} polls too slowly for this. */
    private long awaitFile(Path file) {
        long began = System.nanoTime();
        while (!Files.exists(file)) {
            if (System.nanoTime() - began > Lab.PATIENCE.toNanos()) {
                throw rig.lab.failure(file + " has not appeared");
            }
            Unchecked.run(() -> Thread.sleep(POLL_MILLIS));
        }
        return System.nanoTime();
    }
}
