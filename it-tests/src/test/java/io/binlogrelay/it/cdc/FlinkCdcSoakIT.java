package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Two Flink jobs, one on the source and one on the relay. Flink has a class path and processes of its own. */
@Tag("soak")
class FlinkCdcSoakIT extends CdcSetup {
    private static final int ROWS = 100;

    /** The first run also downloads Flink. */
    @Test
    @Timeout(value = 15, unit = TimeUnit.MINUTES)
    void aSnapshotInChunksAndTheStreamAfterItEqualTheSources() {
        List<String> job = job();
        useSource(lab.source(MysqlVersion.V8_0, "--default-time-zone=+00:00"), Accounts.READER_GRANTS);
        Shop.createItems(source, ROWS);
        relay = Accounts.withPassThrough(lab.relay(source)).start();
        RecordPrinter direct = new RecordPrinter(job, source, "5401");
        direct.await(ROWS);
        RecordPrinter relayed = new RecordPrinter(job, relay, "5402");
        relayed.await(ROWS);

        int all = ROWS + Shop.changeItems(source);

        List<JsonObject> expected = comparable(direct.await(all));
        List<JsonObject> found = comparable(relayed.await(all));
        // Flink gives the rows of a chunk in no fixed order.
        assertThat(found.subList(0, ROWS)).containsExactlyInAnyOrderElementsOf(expected.subList(0, ROWS));
        assertThat(found).hasSize(all).containsSequence(expected.subList(ROWS, all));
        assertThat(source.dumpThreads()).as("the direct job's and the relay's").isEqualTo(2);
    }

    /** Without the time at which Flink handled each. Files, positions, GTIDs and server ids stay. */
    private static List<JsonObject> comparable(List<JsonObject> records) {
        records.forEach(record -> record.remove("ts_ms"));
        return records;
    }

    private List<String> job() {
        Path folder = RecordPrinter.PROGRAMS.resolve("flink");
        Path classPath = lab.folder("flink").resolve("classpath");
        Program.run(
                        "mvn",
                        "-B",
                        "-q",
                        "-f",
                        folder.resolve("pom.xml").toString(),
                        "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath",
                        "-Dmdep.outputFile=" + classPath)
                .orFail();
        Path bin = Path.of(System.getProperty("java.home"), "bin");
        String jars = Program.text(classPath);
        Program.run(
                        bin.resolve("javac").toString(),
                        "-proc:none",
                        "-cp",
                        jars,
                        "-d",
                        classPath.getParent().toString(),
                        folder.resolve("FlinkJob.java").toString())
                .orFail();
        return List.of(
                bin.resolve("java").toString(),
                "-Xmx512m",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--add-opens=java.base/java.util=ALL-UNNAMED",
                "--add-opens=java.base/java.lang=ALL-UNNAMED",
                "-Djava.io.tmpdir=" + lab.folder("flink-tmp"),
                "-cp",
                classPath.getParent() + ":" + jars,
                "FlinkJob");
    }
}
