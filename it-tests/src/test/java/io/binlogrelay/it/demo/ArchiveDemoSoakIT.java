package io.binlogrelay.it.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.workload.RowWriter;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("soak")
class ArchiveDemoSoakIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void rebuildsEveryRowAfterTheSourceAndTheRelayAreDestroyed() {
        ByteArrayOutputStream printed = new ByteArrayOutputStream();

        ArchiveDemo.Survivors survivors = ArchiveDemo.run(lab, new PrintStream(printed, true, UTF_8));

        assertThat(survivors.replica().sql().number("SELECT COUNT(*) FROM " + RowWriter.TABLE))
                .isEqualTo(1200);
        assertThat(printed.toString(UTF_8))
                .containsPattern("files/\\S+/binlog\\.000002\\.")
                .containsPattern("parts/\\S+/binlog\\.000003/")
                .contains("The new replica equals what the source had");
    }
}
