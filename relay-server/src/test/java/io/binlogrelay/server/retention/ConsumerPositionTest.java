package io.binlogrelay.server.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.downstream.dump.DumpRig;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** How far back a consumer may stand if nothing that its real dump has written to the socket has arrived. */
class ConsumerPositionTest {
    private final ModelMirror mirror = new ModelMirror(new FakeDisk());
    private final ModelLog log = new ModelLog(1, new Random(1));

    @Test
    void atTheVeryEndOfTheFileWhereItStarted() throws IOException {
        long end = log.commitRows(100).end();
        mirror.follow(log.crash().rotate().rotate());

        assertThat(reachBackBytes(new DumpRig(mirror.store()).from("binlog.000001", end)))
                .isEqualTo(bytesBeforeActiveFile());
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void beforeTheRepeatsThatItsDumpHasSkippedAtAFailover(boolean byGtid) throws IOException {
        ModelLog successor = new ModelLog(2, new Random(2));
        successor.commit(log.commitRows(50_000).transaction());
        GtidSet has = log.executed();
        long start = log.rotate().active().headEnd();
        successor.commit(log.commitRows(100).transaction());
        successor.commitRows(100);
        mirror.follow(log).follow(successor.rotate());
        DumpRig rig = new DumpRig(mirror.store());

        assertThat(reachBackBytes(byGtid ? rig.excluding(has) : rig.from("binlog.000002", start)))
                .isEqualTo(bytesBeforeActiveFile() - log.file("binlog.000001").size());
    }

    @Test
    void notBeforeWhatItsDumpSkippedLongAgo() throws IOException {
        log.commitRows(3 << 20);
        GtidSet has = log.executed();
        for (int i = 0; i < 21; i++) {
            log.commitRows(1 << 20);
        }
        mirror.follow(log.rotate());

        assertThat(reachBackBytes(new DumpRig(mirror.store()).excluding(has))).isBetween(9L << 20, 10L << 20);
    }

    private long bytesBeforeActiveFile() throws IOException {
        return mirror.view().sizeBytes() - mirror.view().active().size();
    }

    private long reachBackBytes(DumpRig.Client client) throws IOException {
        client.received();
        ConsumerPosition position = ConsumerPosition.of("cdc", client.status(), false);
        assertThat(position.file()).isEqualTo(mirror.view().active().servedName());
        return position.reachBackBytes();
    }
}
