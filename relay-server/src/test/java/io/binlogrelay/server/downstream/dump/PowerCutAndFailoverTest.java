package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** A client reads all by position, the relay loses power, and it comes back to a new source that has everything. */
class PowerCutAndFailoverTest {
    private static final String FILE = "binlog.000001";

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog old = new ModelLog(1, new Random(1));
    private final ModelLog successor = new ModelLog(2, new Random(2));

    @Test
    void withSyncBeforeServingItGoesOnAtTheFirstNewTransaction() throws IOException {
        mirror.store().writer().syncBeforePublishing();

        DumpRig.Client client = resumeAfterBoth();

        assertThat(client.received()).containsOnlyOnce("BEGIN").doesNotContain("HY000");
        assertThat(client.status().position()).isEqualTo(successor.active().size());
    }

    @Test
    void withoutSyncBeforeServingTheRelayNoLongerKnowsWhatTheClientHasAndSaysSo() throws IOException {
        assertThat(resumeAfterBoth().received())
                .contains("before the relay lost power. Replicate by GTID")
                .doesNotContain("BEGIN");
    }

    private DumpRig.Client resumeAfterBoth() throws IOException {
        mirror.follow(old);
        ModelFile.Placed read = old.commitRows(100);
        DumpRig.Client before = new DumpRig(mirror.follow(old).store()).from(FILE, 4);
        assertThat(before.received()).contains("BEGIN");
        String name = mirror.view().current().qualifiedName(FILE);

        Path path = ModelMirror.path(FILE);
        disk.tamper(path, disk.durableBytes(path));
        disk.restart();
        mirror.abandon();
        successor.commit(read.transaction());
        successor.commitRows(100);
        return new DumpRig(mirror.follow(successor).store())
                .from(name, before.status().position());
    }
}
