package io.binlogrelay.it.recovery;

import static io.binlogrelay.it.fixture.MysqlVersion.V8_4;

import io.binlogrelay.it.fixture.Lab;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The cheap case of {@link ExportSoakIT}. */
class ExportIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void aRestoredBackupEqualsTheSourceAtThatPointAcrossAFailover() {
        new ExportRun(lab, List.of(V8_4, V8_4)).write(2, false).check(0);
    }
}
