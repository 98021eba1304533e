package io.binlogrelay.server.downstream.connection;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.storage.disk.LocalDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConnectionIdsTest {
    @Test
    void connectionIdsStayAheadAcrossRestartsAndWrapBelowTheSignBit(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("connection-ids");
        ConnectionIds ids = new ConnectionIds(new LocalDisk(), file.getParent(), Runnable::run);
        long last = Stream.generate(ids::next).limit(3 * ConnectionIds.STEP).reduce(0L, Math::max);
        assertThat(new ConnectionIds(new LocalDisk(), file.getParent(), Runnable::run).next())
                .isGreaterThan(last);

        Files.writeString(file, "2147483646");
        ids = new ConnectionIds(new LocalDisk(), file.getParent(), Runnable::run);
        assertThat(List.of(ids.next(), ids.next())).containsExactly(2147483647L, 1L);
    }
}
