package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import java.util.function.IntUnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HeapWatchTest {
    @Test
    void onlyAHeapThatStaysFullWhileTheCollectorRunsIsHopeless() {
        assertThat(givesUp(second -> 98, 950)).as("thrashing").isTrue();
        assertThat(givesUp(second -> 98, 300)).as("full, but serving").isFalse();
        assertThat(givesUp(second -> 50, 950)).as("a concurrent collector").isFalse();
        assertThat(givesUp(second -> second % 10 == 0 ? 60 : 98, 950))
                .as("collections that free much")
                .isFalse();
    }

    /** The JVM itself would go on for ever, since each collection frees enough for the next few allocations. */
    @Test
    void aProcessThatThrashesExitsAndSaysWhy(@TempDir Path folder) throws Exception {
        Path output = folder.resolve("output");
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx64m",
                        "-XX:+UseG1GC",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Thrasher.class.getName())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            assertThat(process.waitFor(90, TimeUnit.SECONDS)).isTrue();
            assertThat(Files.readString(output)).contains("the heap is full for good");
            assertThat(process.exitValue()).isEqualTo(3);
        } finally {
            process.destroyForcibly();
        }
    }

    private static boolean givesUp(IntUnaryOperator usedPercent, long collectingMsPerSecond) {
        HeapWatch watch = new HeapWatch();
        for (int second = 0; second < 10 * HeapWatch.CHECKS; second++) {
            if (watch.isHopeless(1000L * second, usedPercent.applyAsInt(second), collectingMsPerSecond * second)) {
                return true;
            }
        }
        return false;
    }

    /** Fills most of the heap with small objects, and then keeps replacing them. */
    static final class Thrasher {
        private Thrasher() {}

        public static void main(String[] args) {
            HeapWatch watch = new HeapWatch();
            Object[][] live = new Object[1450][];
            for (int round = 0; ; round++) {
                Object[] batch = new Object[1000];
                for (int i = 0; i < batch.length; i++) {
                    batch[i] = new long[2];
                }
                live[round % live.length] = batch;
                if (round % 20 == 0) {
                    watch.check();
                }
            }
        }
    }
}
