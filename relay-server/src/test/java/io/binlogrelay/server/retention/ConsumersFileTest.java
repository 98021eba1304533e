package io.binlogrelay.server.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.downstream.connection.ConnectionRegistry;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** How often the positions of consumers are written, with a clock moved by hand. */
class ConsumersFileTest {
    private Instant now = Instant.parse("2026-03-01T12:00:00Z");
    private Path file;
    private RetentionService retention;
    private int consumers;

    @BeforeEach
    void start(@TempDir Path dataDir) throws IOException {
        file = dataDir.resolve("consumers");
        BinlogStore store = new ModelMirror(new FakeDisk())
                .follow(new ModelLog(1, new Random(1)))
                .store();
        retention = new RetentionService(
                store,
                Offload.none(store),
                new ConnectionRegistry(),
                new OperatorLog(() -> now),
                () -> now,
                new LocalDisk(),
                dataDir,
                new Retention(null, null, null, Duration.ofDays(1)),
                ImmediateEventExecutor.INSTANCE);
    }

    @Test
    void aSmallFileFollowsEachChange() throws IOException {
        for (int second = 0; second < 5; second++) {
            assertThat(bytesWrittenInASecondWithANewConsumer()).isPositive();
        }
    }

    @Test
    void aLargeFileIsWrittenAt64KibASecondAndOnceMoreAtTheEnd() throws IOException {
        for (int i = 0; i < 10_000; i++) {
            addConsumer();
        }
        long sizeBytes = bytesWrittenInASecondWithANewConsumer();

        long written = 0;
        for (int second = 0; second < 60; second++) {
            written += bytesWrittenInASecondWithANewConsumer();
        }
        addConsumer();
        retention.consumers().saveAtShutdown();

        assertThat(written).isBetween(sizeBytes, 60 * 64 * 1024 + sizeBytes);
        assertThat(Files.readString(file).contains("(server id " + consumers + ")"))
                .isTrue();
    }

    private long bytesWrittenInASecondWithANewConsumer() throws IOException {
        addConsumer();
        now = now.plusSeconds(1);
        retention.pass();
        long bytes = Files.exists(file) ? Files.size(file) : 0;
        Files.deleteIfExists(file);
        return bytes;
    }

    private void addConsumer() {
        String identity = "cdc (server id " + ++consumers + ")";
        retention
                .consumers()
                .dumpEnded(new DumpStatus(
                        consumers,
                        new DumpStatus.Client(ConsumerName.UNKNOWN, "", "", false),
                        DumpStatus.State.CAUGHT_UP,
                        false,
                        7,
                        null,
                        identity,
                        "binlog.000001",
                        4,
                        0,
                        0,
                        null,
                        null,
                        Duration.ZERO,
                        ""));
    }
}
