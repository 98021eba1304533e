package io.binlogrelay.server.simulation;

import static io.binlogrelay.server.simulation.ScriptedSite.KEEP_NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.archive.bucket.FakeBucket.Verb;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ArchiveExpiryTest {
    private static final Duration HOUR = Duration.ofHours(1);
    private static final Duration TWO_HOURS = Duration.ofHours(2);

    @AutoClose
    private final ScriptedSite script = new ScriptedSite();

    private final ArchiveSite site = script.site;

    @Test
    void writesAFloorThatSparesTheNewestFileAndDeletesAnHourLater() {
        script.closeFiles(4);
        RelayMachine relay = script.writer(KEEP_NONE, HOUR);
        script.skip(Duration.ofMinutes(50));
        assertThat(script.keys("floors/")).isEmpty();

        script.skip(Duration.ofMinutes(15));
        assertThat(script.keys("floors/")).singleElement().asString().endsWith("/binlog.000004");
        assertThat(relay.view.segments()).extracting(Segment::name).containsExactly("binlog.000004", "binlog.000005");
        script.skip(Duration.ofMinutes(50));
        assertThat(script.keys("files/")).hasSize(4);

        script.skip(Duration.ofMinutes(15));
        assertThat(script.keys("files/")).singleElement().asString().contains("binlog.000004");
        assertThat(script.keys("records/")).hasSize(1);
        assertThat(script.follower().view.purged().count()).isEqualTo(3);
    }

    @Test
    void obeysTheLongestAgeOfAnyRelay() {
        script.closeFiles(4);
        script.writer(KEEP_NONE, HOUR);
        script.writer(KEEP_NONE, Duration.ofHours(3));
        script.skip(TWO_HOURS);
        assertThat(script.keys("floors/")).isEmpty();

        script.skip(TWO_HOURS);
        assertThat(script.keys("floors/")).isNotEmpty();
    }

    @Test
    void obeysARelayThatKeepsAllUntilItHasBeenSilentForAWeek() {
        script.closeFiles(4);
        script.writer(KEEP_NONE, HOUR);
        script.writer(KEEP_NONE, null).retire();
        script.skip(Duration.ofDays(6));
        assertThat(script.keys("floors/")).isEmpty();

        script.skip(Duration.ofDays(2));
        assertThat(script.keys("floors/")).isNotEmpty();
    }

    @Test
    void keepsWhatAConsumerOfAnotherRelayNeeds() {
        script.closeFiles(4);
        script.writer(KEEP_NONE, HOUR);
        RelayMachine other = script.writer(new RelayConfig.Retention(null, null, null, Duration.ofHours(3)), HOUR);
        ModelClient client = site.addClient(ModelClient.Kind.REPLICA_BY_POSITION, List.of(other));
        client.calmDown();
        site.await(() -> site.lack(client));
        site.scheduler.remove(client);
        site.network.disconnect(client, false);
        site.pass(Duration.ofSeconds(5));
        script.closeFiles(4);
        script.awaitLevel(other);

        script.skip(ScriptedSite.UPKEEP);
        script.skip(TWO_HOURS);
        assertThat(other.view.find("binlog.000005"))
                .as("the file in which the consumer stands")
                .isNotNull();
        assertThat(script.keys("floors/")).allMatch(key -> key.matches(".*binlog.00000[1-5]"));

        for (int i = 0; i < 3; i++) {
            script.skip(TWO_HOURS);
        }
        assertThat(script.keys("floors/")).last().asString().endsWith("binlog.000008");
    }

    @Test
    void aRelayThatStillHasExpiredFilesDoesNotUploadThemAgain() {
        script.closeFiles(4);
        RelayMachine relay = script.writer(Scenario.KEEP_ALL, HOUR);
        script.skip(TWO_HOURS);
        script.skip(TWO_HOURS);
        assertThat(script.keys("files/")).hasSize(1);
        script.objects.clearRequests();

        script.restart(relay, () -> relay.disk.tamper(ArchiveSide.FOLDER, null));
        script.awaitLevel(relay);
        script.skip(ScriptedSite.UPKEEP);

        assertThat(relay.view.localSegments()).hasSize(5);
        assertThat(script.requested(Verb.PUT)).noneMatch(key -> key.matches(".*/binlog.00000[123].*"));
    }

    @Test
    void aRelayFindsItsHistoryAgainIfItsExpiredFilesHaveAnEarlierBaseName() {
        script.closeFiles(2);
        script.source.log.restart("other");
        script.closeFiles(3);
        RelayMachine relay = script.writer(Scenario.KEEP_ALL, HOUR);
        script.skip(TWO_HOURS);
        assertThat(script.keys("floors/")).anyMatch(key -> key.endsWith("/other.000003"));

        script.restart(relay, () -> relay.disk.tamper(ArchiveSide.FOLDER, null));
        script.closeFiles(1);

        script.assertServesAll(relay);
        assertThat(script.keys("records/")).anyMatch(key -> key.contains("/other.000004."));
    }
}
