package io.binlogrelay.it.archive;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.MysqlVersion;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Tag("soak")
class DisasterSoakIT {
    @AutoClose
    final Lab lab = new Lab();

    @ParameterizedTest
    @CsvSource({"V5_7, true", "V9_6, true", "V8_4, false"})
    void theBucketAloneBringsReplicasToTheArchivedEnd(MysqlVersion version, boolean hasGtids) {
        new DisasterRun(lab, version, hasGtids).run();
    }
}
