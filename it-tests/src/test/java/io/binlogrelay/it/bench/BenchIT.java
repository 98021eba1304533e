package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Keeps the benchmark working. It asserts nothing about speed. */
class BenchIT {
    @Test
    void measuresAllThreeContendersThroughTheLauncher() {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();

        int exitCode = Bench.run(List.of("--quick", "catch-up", "storm"), new PrintStream(printed, true, UTF_8));

        assertThat(exitCode).isZero();
        assertThat(printed.toString(UTF_8))
                .containsPattern("by GTID, GB/s \\| [\\d.]+ \\| mysqld: [\\d.]+")
                .containsPattern("by position, GB/s \\| [\\d.]+ \\| limit: [\\d.]+")
                .containsPattern("s until all stream \\| [\\d.]+ \\| mysqld: [\\d.]+ \\| [\\d.]+ \\| ratio");
    }

    @Test
    void loadClientRejectsAChangedByteAndAMissingTransaction() throws IOException {
        try (Lab lab = new Lab()) {
            Tools tools = Tools.install(lab.folder("tools"));
            Mysql source = lab.source();
            RowWriter.write(source, 3);
            Path log = source.binlog(Position.FIRST.file());
            int transactions = BinlogFile.transactions(log).size();
            byte[] bytes = Files.readAllBytes(log);
            bytes[bytes.length - 6] ^= 1;
            Limit sound = Limit.serving(lab, tools, log);
            Limit damaged =
                    Limit.serving(lab, tools, Files.write(lab.folder("damaged").resolve("log"), bytes));

            assertThat(read(tools, sound, transactions).gigabytes()).isPositive();
            assertThatThrownBy(() -> read(tools, sound, transactions + 1))
                    .hasMessageContaining("transactions came, not");
            assertThatThrownBy(() -> read(tools, damaged, transactions)).hasMessageContaining("fails its checksum");
        }
    }

    private static Load.Result read(Tools tools, Limit server, int transactions) {
        try (Load load = Load.once(tools, server.port(), Load.Link.BARE, 1, Position.FIRST.toString(), transactions)) {
            load.begin();
            return load.result();
        }
    }
}
