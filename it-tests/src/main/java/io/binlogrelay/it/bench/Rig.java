package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.Supplier;

/** One part's servers: a source whose log holds only the benchmark's transactions, and whatever the part adds. */
final class Rig implements AutoCloseable {
    /** Five events. BLACKHOLE leaves the processor to what is measured. */
    static final String COMMIT = "INSERT INTO bench.t VALUES (1, REPEAT(SHA(RAND()), 5))";

    static final int COMMIT_BYTES = 528;

    /** Of the same size. zstd shrinks a log of these threefold, as it does real ones, and one of {@link #COMMIT} fivefold. */
    private static final String NOISY_COMMIT = "INSERT INTO bench.t VALUES (1, HEX(RANDOM_BYTES(100)))";

    /** 1 MB, so that no compressor finds a transaction twice in what it is given at once. */
    private static final int SAMPLE_TRANSACTIONS = 2000;

    private static final int QUICKER_THAN_A_RESTART = 10_000;
    private static final long NANOS_PER_SECOND = 1_000_000_000;

    final Lab lab = new Lab();
    final Tools tools;
    final Scale scale;
    final Report report;
    final Mysql source;

    Rig(Tools tools, Scale scale, Report report) {
        this.tools = tools;
        this.scale = scale;
        this.report = report;
        source = lab.source("--sync-binlog=0", "--max-connections=2000");
        source.exec(
                "CREATE DATABASE bench",
                "CREATE TABLE bench.t (id INT, text VARCHAR(255)) ENGINE = BLACKHOLE",
                "CREATE TABLE bench.filler (zeros MEDIUMBLOB) ENGINE = BLACKHOLE",
                "CREATE PROCEDURE bench.fill(n INT) WHILE n > 0 DO " + COMMIT + "; SET n = n - 1; END WHILE",
                "CREATE PROCEDURE bench.noise(n INT) WHILE n > 0 DO " + NOISY_COMMIT + "; SET n = n - 1; END WHILE",
                "RESET BINARY LOGS AND GTIDS");
        cachePassword();
    }

    /** Commits at full speed. */
    void fill(int transactions) {
        source.exec("CALL bench.fill(" + transactions + ")");
    }

    /** The same with rows that compress less well. */
    void fillWithNoise(int transactions) {
        source.exec("CALL bench.noise(" + transactions + ")");
    }

    /** Adds closed files. */
    void fillFiles(int files, int transactionsEach) {
        for (int i = 0; i < files; i++) {
            fill(transactionsEach);
            source.rotate();
        }
    }

    /** Gives a source with an empty log that many closed files. It may restart the source. */
    void writeHistory(int files, int transactionsEach) {
        if (files * transactionsEach <= QUICKER_THAN_A_RESTART) {
            fillFiles(files, transactionsEach);
        } else {
            writeHistory(Collections.nCopies(files, new History.Contents(transactionsEach, 0)));
        }
    }

    void writeHistory(List<History.Contents> files) {
        writeHistory(this::fill, files);
    }

    /** @param sample commits as many transactions as it is told. The files repeat them */
    void writeHistory(IntConsumer sample, List<History.Contents> files) {
        sample.accept(SAMPLE_TRANSACTIONS);
        source.exec("INSERT INTO bench.filler VALUES (REPEAT(0x00, " + History.FILLER_BYTES + "))");
        source.rotate();
        History history = new History(source.binlog(Position.FIRST.file()));
        source.exec("RESET BINARY LOGS AND GTIDS");
        source.stop();
        history.write(source.dataDir(), files);
        source.start();
        cachePassword();
    }

    long logBytes() {
        return source.binlogNames().stream()
                .mapToLong(name -> source.binlog(name).toFile().length())
                .sum();
    }

    /** A value for {@code cache_size}. */
    String tenthOfTheLog() {
        return Math.max(1, logBytes() / (10 << 20)) + "MiB";
    }

    /** The load clients know only the login for a password that the server has cached. */
    void cachePassword() {
        DumpClient.connect(source.port()).close();
    }

    /** Commits at an even pace. */
    void commit(int transactions, int perSecond) {
        long began = System.nanoTime();
        for (int i = 0; i < transactions; i++) {
            long due = began + i * NANOS_PER_SECOND / perSecond;
            while (System.nanoTime() - due < 0) {
                LockSupport.parkNanos(due - System.nanoTime());
            }
            source.exec(COMMIT);
        }
    }

    /** Not yet started. Its link to the source is plain, like those of the clients that it is compared with. */
    Relay relay(Server upstream) {
        return lab.relay(upstream)
                .through(tools.launcher())
                // The tiny sizes are over before the optimising compiler is of use, and it would double their time.
                .jvmFlags(scale.isQuick() ? "-XX:TieredStopAtLevel=1" : "")
                .jvmFlags(System.getenv().getOrDefault("BINLOG_RELAY_OPTS", ""))
                .set("source.ssl_mode", "disabled");
    }

    Relay caughtUp(Relay relay) {
        relay.start().awaitCaughtUp(source);
        return relay;
    }

    /** Runs each contender once a round, so that a slow minute of the machine hits them all. */
    <T> List<Rounds<T>> alternate(List<Supplier<T>> contenders) {
        return alternate(scale.rounds(), contenders);
    }

    <T> List<Rounds<T>> alternate(int rounds, List<Supplier<T>> contenders) {
        List<Rounds<T>> results = contenders.stream()
                .map(each -> new Rounds<T>(new ArrayList<>()))
                .toList();
        for (int round = 0; round < rounds; round++) {
            for (int i = 0; i < contenders.size(); i++) {
                results.get(i).results().add(contenders.get(i).get());
            }
        }
        return results;
    }

    @Override
    public void close() {
        lab.close();
    }
}
