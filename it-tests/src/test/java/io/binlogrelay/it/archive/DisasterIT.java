package io.binlogrelay.it.archive;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.MysqlVersion;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class DisasterIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    void theBucketAloneBringsReplicasToTheArchivedEnd() {
        new DisasterRun(lab, MysqlVersion.V8_4, true).run();
    }
}
