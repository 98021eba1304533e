package io.binlogrelay.server.simulation;

import java.io.IOException;

import static io.binlogrelay.server.simulation.ScriptedSite.KEEP_NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.status.ArchiveStatus;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A relay with no source meets an archive that lacks something. */
class ArchiveLossTest {
    private static final Duration TWO_HOURS = Duration.ofHours(2);

    @AutoClose
    private final ScriptedSite script = new ScriptedSite(true, true, Scenario.Renumbering.NEVER);

    private final ArchiveSite site = script.site;

    @Test
    void aFileWhoseRecordIsLostComesFromItsObject() {
        script.closeFiles(4);
        RelayMachine writer = script.writer(KEEP_NONE, null);
        script.skip(TWO_HOURS);
        writer.retire();
        assertThat(script.keys("parts/")).noneMatch(key -> key.contains("binlog.000002"));
        removeRecordOf("binlog.000002");

        assertServesAllOnceItHasLooked(script.follower());
    }

    @Test
    void aFileThatIsPutTogetherKeepsTheGtidsThatItsHeadOmits() {
        script.closeFiles(1);
        GtidSet committed = script.source.log.executed();
        script.commit();
        script.source.log.rotateOmitting(script.source.log.executed().minus(committed));
        script.commit();
        RelayMachine writer = script.writer(KEEP_NONE, null);
        site.cluster.failOverToLast();
        commitAndRotate();
        script.awaitOnlyActiveFileOnDisk(writer);
        writer.retire();
        removeRecordOf(script.source.log.uuid() + "-0000/binlog.000003");

        assertServesAllOnceItHasLooked(script.follower());
    }

    @Test
    void aFollowerHaltsIfTheWholeNextGenerationHasExpiredMeanwhile() {
        script.closeFiles(1);
        RelayMachine writer = script.writer(KEEP_NONE, Duration.ofHours(1));
        RelayMachine follower = script.follower();
        follower.retire();
        for (ModelMysql next : site.cluster.servers.subList(1, 3)) {
            site.cluster.failOver(next);
            for (int i = 0; i < 3; i++) {
                commitAndRotate();
            }
            script.awaitOnlyActiveFileOnDisk(writer);
        }
        script.skip(TWO_HOURS);
        script.skip(TWO_HOURS);
        assertThat(writer.view.generations()).hasSize(1);
        script.expectError("have expired");

        follower.restartAfter(() -> {});
        site.scheduler.add(follower);

        assertThat(script.awaitState(follower, ArchiveStatus.State.HALTED).reason())
                .endsWith("have expired. Empty data_dir");
    }

    @Test
    void nothingCountsAsPurgedAfterTheDiskHasFailedOneReadDuringARestore() {
        script.closeFiles(3);
        script.writer(KEEP_NONE, null).retire();
        RelayMachine follower = site.addRelay(ArchiveSide.Role.FOLLOWS, Scenario.KEEP_ALL, null);
        AtomicBoolean failed = new AtomicBoolean();
        follower.disk.sabotageReads((operation, path) -> {
            if (path.endsWith("ledger") && !failed.getAndSet(true)) {
                throw new IOException("Input/output error");
            }
        });

        script.awaitLevel(follower);

        assertThat(failed).isTrue();
        assertThat(follower.view.purged()).isEqualTo(GtidSet.EMPTY);
    }

    private void commitAndRotate() {
        site.cluster.commit();
        site.cluster.catchUp();
        site.cluster.servers.forEach(ModelMysql::rotate);
    }

    private void removeRecordOf(String file) {
        List<String> keys = script.keys("records/").stream()
                .filter(key -> key.contains(file))
                .toList();
        assertThat(keys).hasSize(1);
        script.objects.remove(keys.get(0));
    }

    private void assertServesAllOnceItHasLooked(RelayMachine relay) {
        site.pass(ScriptedSite.INTERVAL.multipliedBy(2));
        script.assertServesAll(relay);
    }
}
