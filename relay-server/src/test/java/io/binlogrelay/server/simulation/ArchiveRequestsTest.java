package io.binlogrelay.server.simulation;

import static io.binlogrelay.server.simulation.ScriptedSite.KEEP_NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.server.archive.bucket.FakeBucket.Verb;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.Place;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** What the archive asks of the bucket, counted at the default interval. */
class ArchiveRequestsTest {
    @AutoClose
    private final ScriptedSite script = new ScriptedSite();

    private final ArchiveSite site = script.site;

    @Test
    void merges360PartsAndDeletesThemAnHourLater() {
        RelayMachine relay = script.writer(KEEP_NONE, null);
        while (script.keys("parts/").size() < 360) {
            script.commit();
            site.pass(ScriptedSite.INTERVAL);
        }
        assertThat(script.keys("parts/")).hasSize(361);

        script.skip(Duration.ofMinutes(55));
        assertThat(script.keys("parts/")).hasSize(361);

        script.skip(ScriptedSite.UPKEEP);
        assertThat(script.keys("parts/"))
                .singleElement()
                .asString()
                .contains("/%015d-%015d.".formatted(0, relay.view.active().size()));
        script.assertServesAll(script.follower());
    }

    @Test
    void anEmptyRelayReadsPagesOf500RecordsAndNoIndexOfAnOlderFile() {
        RelayMachine relay = script.writer(KEEP_NONE, null);
        for (int files : List.of(60, 1020)) {
            script.closeFiles(files);
            script.awaitOnlyActiveFileOnDisk(relay);
            script.skip(ScriptedSite.UPKEEP);
        }
        script.closeFiles(20);
        script.awaitOnlyActiveFileOnDisk(relay);
        assertThat(script.keys("pages/"))
                .extracting(key -> key.replaceAll(".*binlog.(\\d+-\\d+).*", "$1"))
                .hasSize(3)
                .startsWith("000001-000500", "000501-001000");
        relay.retire();
        script.objects.clearRequests();

        RelayMachine fresh = script.follower();

        assertThat(fresh.view.segments()).hasSize(1101);
        assertThat(fresh.view.damaged()).isEmpty();
        assertThat(script.requested(Verb.GET))
                .filteredOn(key -> key.startsWith("pages/"))
                .hasSize(3);
        assertThat(script.requested(Verb.GET))
                .filteredOn(key -> key.startsWith("records/"))
                .hasSizeLessThan(50);
        assertThat(script.requested(Verb.GET)).noneMatch(key -> key.startsWith("files/"));
        assertThat(script.objects.requests()).hasSizeLessThan(90);
    }

    @Test
    void aRestartListsItsFilesAndKnowsTheirGtidsWhileTheBucketIsDown() throws IOException {
        RelayMachine relay = script.writer(KEEP_NONE, null);
        script.closeFiles(5);
        script.awaitOnlyActiveFileOnDisk(relay);
        site.bucket.goDown(Duration.ofDays(1).toNanos(), null);

        script.restart(relay, () -> {});
        script.commit();
        site.await(() -> relay.view.executed().count() == 6 ? null : "the relay does not stream");

        assertThat(relay.view.archivedSegments()).hasSize(5).allMatch(file -> file.place() == Place.ARCHIVE);
        assertThat(relay.view.purged()).isEqualTo(GtidSet.EMPTY);
        assertThat(relay.process
                        .store
                        .reader()
                        .facts(relay.view.segments().get(2))
                        .gtids())
                .isEqualTo(GtidSet.of(site.cluster.history.get(2).gtid()));
    }

    @Test
    void anIdleHourCostsOneListingForEachPollAndTwoForEachUpkeep() {
        script.closeFiles(3);
        script.awaitOnlyActiveFileOnDisk(script.writer(KEEP_NONE, null));
        script.objects.clearRequests();

        site.pass(Duration.ofMinutes(59));

        assertThat(script.objects.requests()).hasSizeBetween(118, 132).allMatch(request -> request.verb() == Verb.LIST);
    }

    @Test
    void aLookupByGtidOrByTimeTouchesOneObject() throws IOException {
        RelayMachine relay = script.writer(KEEP_NONE, null);
        script.closeFiles(30);
        script.awaitOnlyActiveFileOnDisk(relay);
        script.restart(relay, () -> {});
        script.awaitLevel(relay);
        Lookup lookup = new Lookup(relay.process.store.reader());

        script.objects.clearRequests();
        assertThat(site.call(
                        relay,
                        () -> lookup.find(
                                relay.view, site.cluster.history.get(6).gtid())))
                .singleElement()
                .matches(found -> found.segment().name().equals("binlog.000007"));
        assertThat(script.requested(Verb.GET))
                .hasSizeBetween(1, 2)
                .allMatch(key -> key.matches("files/.*/binlog.000007.*"));

        script.objects.clearRequests();
        assertThat(site.call(relay, () -> lookup.firstAtOrAfter(relay.view, Instant.ofEpochSecond(Draft.TIME + 20)))
                        .segment()
                        .name())
                .isEqualTo("binlog.000021");
        assertThat(script.requested(Verb.GET))
                .hasSizeBetween(1, 2)
                .allMatch(key -> key.matches("files/.*/binlog.000021.*"));
    }
}
