package io.binlogrelay.storage.disk;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@EnabledOnOs(OS.LINUX)
class LinuxNoWaitFileTest {
    private final byte[] content = new byte[10_000];
    private final ByteBuffer into = ByteBuffer.allocateDirect(1000);
    private Path path;

    @BeforeEach
    void writeAFile(@TempDir Path folder) throws IOException {
        assumeTrue(Set.of("ext4", "xfs", "btrfs")
                .contains(Files.getFileStore(folder).type()));
        new Random(1).nextBytes(content);
        path = Files.write(folder.resolve("binlog.000001"), content);
    }

    @Test
    void fillsTheBufferFromItsPositionToItsLimitAndNoMore() {
        try (Disk.NoWaitFile file = open()) {
            assertThat(file.tryRead(5000, into.slice(100, 800).position(100).limit(700)))
                    .isTrue();
        }

        assertThat(into).isEqualTo(ByteBuffer.allocate(1000).put(200, content, 5000, 600));
    }

    @Test
    void refusesAReadThatEndsEarlyABufferOnTheHeapAndAMissingFile() {
        try (Disk.NoWaitFile file = open()) {
            assertThat(file.tryRead(9000, into)).isTrue();
            assertThat(file.tryRead(9001, into)).isFalse();
            assertThat(file.tryRead(0, ByteBuffer.allocate(1000))).isFalse();
        }
        assertThat(new LocalDisk().openNoWait(path.resolveSibling("binlog.000002")))
                .isNull();
    }

    @Test
    void aClosedFileNeitherReadsNorClosesTheOneThatGotItsDescriptor() {
        Disk.NoWaitFile closed = open();
        closed.close();

        try (Disk.NoWaitFile next = open()) {
            assertThat(closed.tryRead(0, into)).isFalse();
            closed.close();
            assertThat(next.tryRead(0, into)).isTrue();
        }
    }

    private Disk.NoWaitFile open() {
        return requireNonNull(new LocalDisk().openNoWait(path));
    }
}
