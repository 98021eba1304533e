package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Position;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.xml.parsers.DocumentBuilderFactory;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.w3c.dom.Document;

/** Keeps the benchmark working. It asserts nothing about speed. */
class BenchIT {
    private static final String BESIDE_MYSQLD = " \\| [\\d.]+ \\| mysqld: [\\d.]+";

    @TempDir
    static Path installed;

    private static Tools tools;

    /** For the tests of the C programs. */
    @AutoClose
    private static Rig rig;

    @BeforeAll
    static void install() {
        tools = Tools.install(installed);
        rig = new Rig(tools, Scale.QUICK, new Report(System.out));
    }

    @Test
    void measuresAPartThroughTheLauncherAndWritesTheReport(@TempDir Path folder) {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();

        int exitCode = Bench.run(
                List.of("--quick", "--out=" + folder, "lone"), new PrintStream(printed, true, UTF_8), any -> tools);

        assertThat(exitCode).isZero();
        assertThat(printed.toString(UTF_8))
                .containsPattern("A lone reader by GTID, GB/s" + BESIDE_MYSQLD)
                .containsPattern("\\| lone \\| \\d+ \\|");
        assertThat(Headlines.read(folder).rows())
                .extracting(Row::measure)
                .containsExactly("A lone reader by position, CPU-s per GB", "A lone reader by GTID, CPU-s per GB");
    }

    /** They mostly wait for servers to start and stop, so they run at once. */
    @Test
    void measuresEachContender() {
        List<Consumer<Rig>> parts = List.of(BigFiles::run, Compressed::run, CatchUp::plain, Filtered::run, Storm::run);
        List<CompletableFuture<String>> running = parts.stream()
                .map(part -> CompletableFuture.supplyAsync(() -> rowsOf(part), task -> new Thread(task).start()))
                .toList();
        CompletableFuture.allOf(running.toArray(CompletableFuture[]::new)).join();

        assertThat(running.stream().map(CompletableFuture::join).collect(Collectors.joining()))
                .containsPattern("24 files .*, cold, GB/s" + BESIDE_MYSQLD)
                .containsPattern("bytes read per byte sent" + BESIDE_MYSQLD)
                .containsPattern("32 zstd streams, % of the bytes on the wire \\| [1-4]\\d\\b.* mysqld: [1-4]\\d\\b")
                .containsPattern("32 zlib streams, % of the bytes on the wire \\| [1-4]\\d\\b.* mysqld: [1-4]\\d\\b")
                .containsPattern("zlib clients that catch up, p50 ms \\| [\\d.]+ \\| plain ones: [\\d.]+")
                .containsPattern("by GTID, GB/s" + BESIDE_MYSQLD)
                .containsPattern("by position, GB/s \\| [\\d.]+ \\| limit: [\\d.]+")
                .containsPattern("one table in 20, % of the binlog sent \\| [34]\\d\\b.* mysqld: 10\\d\\b")
                .containsPattern("s until all stream" + BESIDE_MYSQLD + " \\| [\\d.]+ \\| ratio");
    }

    @Test
    void keepsTheWeakerRowOfTwoRunsAndDrawsIt(@TempDir Path folder) throws Exception {
        Row cheap = new Row("CPU", "1", "mysqld: 4", "0.25", "ratio ≤ 0.4: met");
        Row dear = new Row("CPU", "0.9", "mysqld: 3", "0.3", "ratio ≤ 0.4: met");
        Row fast = new Row("MB/s", "200", "mysqlbinlog: 100", "2", "ratio ≥ 1.5: met");
        Row slow = new Row("MB/s", "210", "mysqlbinlog: 120", "1.75", "ratio ≥ 1.5: met");
        new Headlines(List.of(cheap, slow)).write(folder.resolve("a"), "\n" + Row.table(List.of(dear, fast)));
        new Headlines(List.of(dear, fast)).write(folder.resolve("b"), "");

        Bench.run(
                List.of("--weaker=" + folder.resolve("a"), "--weaker=" + folder.resolve("b"), "--out=" + folder),
                new PrintStream(OutputStream.nullOutputStream(), true, UTF_8),
                any -> tools);

        assertThat(Headlines.read(folder).rows()).containsExactly(dear, slow);
        Document chart = DocumentBuilderFactory.newInstance()
                .newDocumentBuilder()
                .parse(folder.resolve("performance.svg").toFile());
        assertThat(chart.getDocumentElement().getTextContent()).contains("3.33× better", "1.75× better");
    }

    @Test
    void loadClientRejectsAChangedByteAndAMissingTransaction() throws IOException {
        rig.fill(3);
        Path log = rig.source.binlog(Position.FIRST.file());
        int transactions = BinlogFile.transactions(log).size();
        byte[] bytes = Files.readAllBytes(log);
        bytes[bytes.length - 6] ^= 1;
        Limit sound = Limit.serving(rig.lab, tools, log);
        Limit damaged = Limit.serving(
                rig.lab, tools, Files.write(rig.lab.folder("damaged").resolve("log"), bytes));

        assertThat(read(sound, transactions).gigabytes()).isPositive();
        assertThatThrownBy(() -> read(sound, transactions + 1)).hasMessageContaining("transactions came, not");
        assertThatThrownBy(() -> read(damaged, transactions)).hasMessageContaining("fails its checksum");
    }

    @Test
    void loadClientRejectsAnotherTableAndMissingRows() {
        rig.fill(3);
        Path log = rig.source.binlog(Position.FIRST.file());
        int transactions = BinlogFile.transactions(log).size();
        Limit server = Limit.serving(rig.lab, tools, log);
        BiFunction<String, Integer, Cost> read = (table, rowsEvents) -> Cost.of(
                server.pid(),
                Load.filtered(
                        tools,
                        server.port(),
                        Load.Link.BARE,
                        1,
                        new Load.OnlyTable(table, rowsEvents, List.of()),
                        transactions));

        assertThat(read.apply("bench.t", transactions).gigabytesPerSecond()).isPositive();
        assertThatThrownBy(() -> read.apply("bench.t", transactions + 1)).hasMessageContaining("rows events came, not");
        assertThatThrownBy(() -> read.apply("bench.a", transactions)).hasMessageContaining("names the table bench.t");
    }

    @Test
    void forwarderCopiesOneLiveStreamToEveryClientRoundAfterRound() {
        Limit limit = Limit.forwarding(rig.lab, tools, rig.source);
        for (int round = 0; round < 2; round++) {
            Position from = rig.source.position();
            try (Load load = Load.live(tools, limit.port(), Load.Link.FORWARDED, from, 10, 5)) {
                load.begin();
                rig.fill(5);
                assertThat(load.result().gigabytes() * 1e9)
                        .isGreaterThan(10.0 * (rig.source.position().offset() - from.offset()));
            }
        }
    }

    private static String rowsOf(Consumer<Rig> part) {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        try (Rig own = new Rig(tools, Scale.QUICK, new Report(new PrintStream(printed, true, UTF_8)))) {
            part.accept(own);
        }
        return printed.toString(UTF_8);
    }

    private static Load.Result read(Limit server, int transactions) {
        try (Load load = Load.once(tools, server.port(), Load.Link.BARE, 1, Position.FIRST.toString(), transactions)) {
            load.begin();
            return load.result();
        }
    }
}
