package io.binlogrelay.server.simulation;

import static io.binlogrelay.server.simulation.ScriptedSite.KEEP_NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.storage.segment.Segment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Sources whose files are not simply numbered on. */
class ArchiveSourcesTest {
    @ParameterizedTest
    @CsvSource({
        "other, 1, true",
        "other, 1, false",
        "late, 999998, true",
        "'mein binlög+%', 1, true",
        "binlog.000002, 1, true"
    })
    void followersAndEmptyRelaysGoOnAcrossANewBaseName(String base, long firstNumber, boolean gtids) {
        try (ScriptedSite script = new ScriptedSite(gtids, false, Scenario.Renumbering.NEVER)) {
            script.closeFiles(2);
            RelayMachine relay = script.writer(KEEP_NONE, null);
            RelayMachine early = script.follower();

            script.site.network.disconnect(script.source, false);
            script.source.log.restart(base, firstNumber);
            script.closeFiles(4);
            script.commit();
            script.awaitOnlyActiveFileOnDisk(relay);
            script.restart(relay, () -> {});

            for (RelayMachine each : List.of(relay, early, script.follower())) {
                script.awaitLevel(each);
                assertThat(script.site.unreadable(each)).isNull();
                assertThat(each.view.damaged()).isEmpty();
                assertThat(each.view.segments())
                        .extracting(Segment::name)
                        .isEqualTo(script.source.log.files().stream()
                                .map(ModelFile::name)
                                .toList());
            }
            assertThat(script.objects.keys()).allMatch(key -> key.matches("[\\w./-]+"));
        }
    }

    @Test
    void aResetSourceOverwritesNothingAndFollowersCrossTheAcceptedBreak() {
        try (ScriptedSite script = new ScriptedSite(true, false, Scenario.Renumbering.BY_RESTORE)) {
            script.closeFiles(2);
            RelayMachine relay = script.writer(KEEP_NONE, null);
            RelayMachine early = script.follower();
            script.expectError("The syncer has halted");

            acceptAnEmptySource(script, relay, 3);

            assertThat(script.keys("files/"))
                    .filteredOn(key -> key.contains("/binlog.000001."))
                    .extracting(key -> key.split("/", 3)[1])
                    .containsExactly(script.source.log.uuid() + "-0000", script.source.log.uuid() + "-0001");
            for (RelayMachine each : List.of(relay, early, script.follower())) {
                script.awaitLevel(each);
                assertThat(script.site.unreadable(each)).isNull();
                assertThat(each.view.segments()).hasSize(7);
                assertThat(each.view.executed()).isEqualTo(script.source.log.executed());
            }
        }
    }

    @Test
    void aFollowerWithoutGtidsSaysSoIfItCannotGetPastABreak() {
        try (ScriptedSite script = new ScriptedSite(false, false, Scenario.Renumbering.BY_RESTORE)) {
            script.closeFiles(5);
            RelayMachine relay = script.writer(KEEP_NONE, null);
            RelayMachine follower = script.follower();
            script.expectError("The syncer has halted");
            follower.retire();
            for (int files : List.of(3, 2)) {
                acceptAnEmptySource(script, relay, files);
            }
            relay.retire();
            script.objects.keys().stream()
                    .filter(key -> key.contains(script.source.log.uuid() + "-0001/"))
                    .toList()
                    .forEach(script.objects::remove);

            follower.restartAfter(() -> {});
            script.site.scheduler.add(follower);
            script.site.pass(Duration.ofMinutes(3));

            assertThat(follower.process.core.archiveStatus().reason())
                    .contains("no way to it from this store's generation 1");
        }
    }

    private static void acceptAnEmptySource(ScriptedSite script, RelayMachine relay, int files) {
        script.site.network.disconnect(script.source, false);
        script.source.log.restore(List.of());
        script.site.cluster.history.clear();
        script.source.applied = 0;
        script.closeFiles(files);
        script.site.pass(Duration.ofSeconds(10));
        relay.process.syncer.forceGeneration();
        script.awaitOnlyActiveFileOnDisk(relay);
    }

    @Test
    void aRelayKeepsItsArchivedFilesIfItCouldNotSaveItsHistoryAtAFailover() {
        try (ScriptedSite script = new ScriptedSite(true, true, Scenario.Renumbering.NEVER)) {
            script.closeFiles(2);
            script.commit();
            RelayMachine relay = script.writer(KEEP_NONE, null);
            Path history = ArchiveSide.FOLDER.resolve("history.json");
            byte[] outdated = relay.disk.bytes(history);
            script.site.cluster.failOverToLast();
            script.site.cluster.commit();
            script.site.cluster.catchUp();
            script.awaitOnlyActiveFileOnDisk(relay);
            script.site.bucket.goDown(Duration.ofSeconds(20).toNanos(), null);

            script.restart(relay, () -> relay.disk.tamper(history, outdated));

            assertThat(relay.view.archivedSegments()).hasSize(3);
            script.assertServesAll(relay);
        }
    }

    @Test
    void twoRelaysShareANewSourcesFolderEvenIfItsFirstPartLandsBetweenTwoListings() {
        try (ScriptedSite script = new ScriptedSite(true, true, Scenario.Renumbering.NEVER)) {
            ModelCluster cluster = script.site.cluster;
            script.closeFiles(1);
            RelayMachine ahead = script.writer(KEEP_NONE, null);
            RelayMachine behind = script.writer(KEEP_NONE, null);
            script.site.bucket.goDown(Duration.ofMinutes(5).toNanos(), behind);
            cluster.failOverToLast();
            script.site.await(() -> behind.view.generations().size() == 2 ? null : "it has not failed over");
            behind.retire();
            cluster.commit();
            cluster.catchUp();
            script.awaitLevel(ahead);
            String folder = ahead.view.active().generation().manifest().uuid() + "-0000/";
            ahead.retire();
            Map<String, byte[]> landing = script.keys("parts/" + folder).stream()
                    .collect(Collectors.toMap(key -> key, script.objects::bytes));
            landing.keySet().forEach(script.objects::remove);
            script.objects.hook(request -> {
                if (request.key().startsWith("records/" + folder)) {
                    landing.forEach(script.objects::replace);
                }
            });

            script.site.bucket.heal();
            behind.restartAfter(() -> {});
            script.site.scheduler.add(behind);
            script.awaitLevel(behind);

            assertThat(landing).isNotEmpty();
            assertThat(script.keys("parts/")).noneMatch(key -> key.contains("-0001/"));
        }
    }

    @Test
    void anOutdatedHistoryDoesNotLeadThroughFilesThatAFailbackLeftOut() {
        try (ScriptedSite script = new ScriptedSite(true, true, Scenario.Renumbering.NEVER)) {
            ModelCluster cluster = script.site.cluster;
            script.closeFiles(1);
            RelayMachine staying = script.writer(KEEP_NONE, null);
            RelayMachine away = script.writer(KEEP_NONE, null);
            away.retire();
            cluster.failOverToLast();
            script.closeFiles(3);
            script.commit();
            script.awaitLevel(staying);
            cluster.failOver(script.source);
            script.closeFiles(1);
            script.awaitLevel(staying);

            away.restartAfter(away::emptyDataFolder);
            script.site.scheduler.add(away);

            script.assertServesAll(away);
            assertThat(away.view.generations()).hasSize(3);
        }
    }

    @Test
    void anOutdatedHistoryTakesNoCreditForBytesThatAnotherRelayShippedAndThenLost() {
        try (ScriptedSite script = new ScriptedSite(true, true, Scenario.Renumbering.NEVER)) {
            ModelCluster cluster = script.site.cluster;
            script.closeFiles(1);
            RelayMachine staying = script.writer(KEEP_NONE, null);
            RelayMachine away = script.writer(KEEP_NONE, null);
            away.retire();
            cluster.failOverToLast();
            script.closeFiles(3);
            script.commit();
            script.awaitLevel(staying);
            cluster.failOver(script.source);
            script.commit();
            script.awaitLevel(staying);
            Path active = RelayMachine.path(staying.view.active());
            byte[] onDisk = staying.disk.bytes(active);
            script.commit();
            script.awaitLevel(staying);
            script.restart(staying, () -> {
                staying.loseTail(active, onDisk);
                cluster.failOverToLast();
            });
            script.awaitLevel(staying);

            away.restartAfter(away::emptyDataFolder);
            script.site.scheduler.add(away);

            script.assertServesAll(away);
        }
    }
}
