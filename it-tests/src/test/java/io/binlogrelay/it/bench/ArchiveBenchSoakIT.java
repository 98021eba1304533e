package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keeps the archive's parts of the benchmark working. It asserts nothing about speed. */
@Tag("soak")
class ArchiveBenchSoakIT {
    @Test
    void measuresEveryPart(@TempDir Path folder) {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();

        int exitCode = Bench.run(
                List.of("--quick", "--out=" + folder, "archive"),
                new PrintStream(printed, true, UTF_8),
                Tools::install);

        assertThat(exitCode).isZero();
        assertThat(printed.toString(UTF_8))
                .containsPattern("per byte in the bucket \\| (2\\.[5-9]|3)")
                .containsPattern("bucket, encrypted, MB/s \\| [\\d.]+ \\| local files: [\\d.]+")
                .containsPattern("2,006 archived files, requests until then \\| \\d+ \\| 3 files: \\d+")
                .containsPattern("end to its record \\| [\\d.]+")
                .containsPattern("black hole, p99 ms \\| [\\d.]+ \\| no archive: [\\d.]+")
                .containsPattern("Idle, requests per hour.* \\| \\d+ LIST \\|")
                .containsPattern("commits/s, requests per hour.* \\d+ PUT \\|");
    }
}
