package io.binlogrelay.server.upstream.repair;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The first of three files has a changed byte, and the disk could not read the second. The clock is moved by hand. */
class RepairerTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final OperatorLog operatorLog = new OperatorLog(InstantSource.system());
    private long now;
    private Repairer repairer;
    private Segment changed;
    private Segment unreadable;

    @BeforeEach
    void damageTwoFiles() throws IOException {
        mirror.follow(new ModelLog(1, new Random(1))
                        .commitAny(2)
                        .rotate()
                        .commitAny(2)
                        .rotate())
                .close();
        changed = mirror.segment("binlog.000001");
        unreadable = mirror.segment("binlog.000002");
        disk.flipBit(mirror.store().pathOf(changed), 200);
        assertThatThrownBy(() -> mirror.read(changed)).isInstanceOf(BinlogFault.class);
        disk.sabotageReads((operation, path) -> {
            if (path.endsWith(unreadable.name())) {
                throw new IOException("Input/output error");
            }
        });
        assertThatThrownBy(() -> mirror.read(unreadable)).isInstanceOf(BinlogFault.class);
        repairer = new Repairer(mirror.store(), () -> now, new Counters(), operatorLog);
    }

    @Test
    void onlyTheSameRefusalThreeTimesInARowLosesAFile() {
        for (String why : new String[] {"a", "a", "b", "a", "c", "c"}) {
            repairer.refused(changed, why, Evidence.MAY_BE_THE_LINK);
        }
        assertThat(changed.awaitsRepair()).isTrue();

        repairer.refused(changed, "c", Evidence.MAY_BE_THE_LINK);
        assertThat(changed.damage().lost()).isTrue();
    }

    @Test
    void anotherFailureInBetweenStartsTheCountAnew() {
        for (int i = 0; i < 5; i++) {
            repairer.refused(changed, "a", Evidence.MAY_BE_THE_LINK);
            repairer.failed(changed, "cut");
        }

        assertThat(changed.awaitsRepair()).isTrue();
    }

    @Test
    void aSourceThatCannotOpenItsFileGetsTimeButNotForEver() {
        for (int i = 0; i < 5; i++) {
            repairer.refused(changed, "Could not open log file", Evidence.MAY_PASS);
        }
        assertThat(changed.awaitsRepair()).isTrue();

        pass(RepairAttempts.READ_ERROR_PATIENCE);
        repairer.refused(changed, "Could not open log file", Evidence.MAY_PASS);
        assertThat(changed.damage().lost()).isTrue();
    }

    @Test
    void failuresOfTheLinkOrTheDiskNeverLoseAFileAndFillNoLog() {
        for (int i = 0; i < 1000; i++) {
            repairer.failed(changed, "No space left on device");
        }

        assertThat(changed.awaitsRepair()).isTrue();
        assertThat(operatorLog.recent()).hasSize(10);
    }

    @Test
    void aDiskGetsTimeToComeBackBeforeItsFileIsLost() {
        repairer.refused(unreadable, "it came from an earlier source", Evidence.CERTAIN);
        assertThat(unreadable.awaitsRepair()).isTrue();

        pass(RepairAttempts.READ_ERROR_PATIENCE);
        repairer.refused(unreadable, "it came from an earlier source", Evidence.CERTAIN);
        assertThat(unreadable.damage().lost()).isTrue();
    }

    @Test
    void aDiskThatIsBackNeedsNoSource() throws IOException {
        repairer.rereadAwaitedFiles();
        assertThat(mirror.view().damaged()).containsExactly(changed, unreadable);

        disk.heal();
        repairer.rereadAwaitedFiles();
        assertThat(mirror.view().damaged()).containsExactly(changed);
    }

    @Test
    void filesTakeTurnsAndLostOnesComeLast() {
        assertThat(repairer.next(now)).isEqualTo(changed);
        repairer.failed(changed, "cut");
        pass(Duration.ofHours(1));
        assertThat(repairer.next(now)).isEqualTo(unreadable);

        repairer.refused(changed, "gone", Evidence.CERTAIN);
        pass(Duration.ofHours(1));
        repairer.failed(unreadable, "cut");
        pass(Duration.ofHours(1));
        assertThat(repairer.next(now)).isEqualTo(unreadable);

        repairer.failed(unreadable, "cut");
        assertThat(repairer.next(now)).isEqualTo(changed);
        repairer.refused(changed, "gone", Evidence.CERTAIN);
        assertThat(repairer.next(now)).isNull();
    }

    private void pass(Duration time) {
        now += time.toNanos();
    }
}
