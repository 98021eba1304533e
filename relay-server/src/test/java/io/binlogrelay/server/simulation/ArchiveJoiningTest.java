package io.binlogrelay.server.simulation;

import static io.binlogrelay.server.simulation.ScriptedSite.KEEP_NONE;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.bucket.FakeBucket.Verb;
import io.binlogrelay.server.status.ArchiveStatus;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A relay whose data folder and bucket may not fit each other. */
class ArchiveJoiningTest {
    @AutoClose
    private final ScriptedSite script = new ScriptedSite();

    private final ArchiveSite site = script.site;

    @ParameterizedTest
    @CsvSource({
        "'', lost",
        "ledger, lost",
        "ledger, flipped",
        "ledger, cut",
        "history.json, lost",
        "history.json, flipped"
    })
    void getsBackFromTheBucketWhatItsArchiveFolderHasLost(String name, String fault) {
        script.closeFiles(6);
        RelayMachine relay = script.writer(KEEP_NONE, null);
        script.awaitOnlyActiveFileOnDisk(relay);
        script.objects.clearRequests();
        Path path = ArchiveSide.FOLDER.resolve(name);

        script.restart(relay, () -> {
            switch (fault) {
                case "lost" -> relay.disk.tamper(path, null);
                case "flipped" -> relay.disk.flipBit(path, (int) relay.disk.size(path) / 2);
                default -> relay.disk.tamper(path, Arrays.copyOf(relay.disk.bytes(path), 100));
            }
        });

        script.assertServesAll(relay);
        assertThat(relay.view.archivedSegments()).hasSize(6);
        assertThat(script.requested(Verb.PUT)).noneMatch(key -> key.startsWith("files/"));
    }

    @Test
    void aFollowerListsItsArchivedFilesAgainAfterItsArchiveFolderIsLost() {
        script.closeFiles(4);
        script.writer(KEEP_NONE, null);
        RelayMachine follower = script.follower();

        script.restart(follower, () -> follower.disk.tamper(ArchiveSide.FOLDER, null));
        script.closeFiles(1);

        script.assertServesAll(follower);
        assertThat(follower.view.archivedSegments()).hasSize(4);
    }

    @Test
    void aClientWaitsWhileTheArchiveFolderIsLostAndTheBucketIsDown() {
        script.closeFiles(6);
        RelayMachine relay = script.writer(KEEP_NONE, null);
        script.awaitOnlyActiveFileOnDisk(relay);
        site.bucket.goDown(Duration.ofMinutes(1).toNanos(), null);
        script.restart(relay, () -> relay.disk.tamper(ArchiveSide.FOLDER, null));

        for (ModelClient.Kind kind : ModelClient.Kind.values()) {
            site.addClient(kind, List.of(relay)).calmDown();
        }
        site.pass(Duration.ofSeconds(45));
        assertThat(site.clients).allMatch(client -> client.ledger.transactions == 0);

        site.clients.forEach(client -> site.await(() -> site.lack(client)));
    }

    @ParameterizedTest
    @CsvSource({"0, has other bytes from this relay's source", "1, shares no source and no GTID"})
    void anotherClustersArchiveHaltsTheArchiverAlone(int theirServer, String words) {
        FakeBucket theirs;
        try (ScriptedSite other = new ScriptedSite(true, true, Scenario.Renumbering.NEVER)) {
            if (theirServer > 0) {
                other.site.cluster.failOverToLast();
            }
            other.site.cluster.catchUp();
            other.site.cluster.commit();
            other.site.cluster.catchUp();
            other.site.addRelay(ArchiveSide.Role.FOLLOWS, KEEP_NONE, null).retire();
            other.writer(KEEP_NONE, null);
            theirs = other.objects;
        }
        for (int i = 0; i < 200; i++) {
            script.commit();
        }
        script.closeFiles(2);
        RelayMachine relay = script.writer(Scenario.KEEP_ALL, null);
        script.expectError("The archive is halted");

        script.restart(relay, () -> {
            relay.disk.tamper(ArchiveSide.FOLDER, null);
            script.objects.keys().forEach(script.objects::remove);
            theirs.keys().forEach(key -> script.objects.replace(key, theirs.bytes(key)));
        });

        assertThat(script.awaitState(relay, ArchiveStatus.State.HALTED).reason())
                .contains(words, script.source.log.uuid().toString());
        script.closeFiles(2);
        ModelClient client = site.addClient(ModelClient.Kind.REPLICA_BY_GTID, List.of(relay));
        site.await(() -> site.lack(client));
        relay.process.administer("PURGE BINARY LOGS TO 'binlog.000005'");
        site.pass(Duration.ofSeconds(5));
        assertThat(relay.view.localSegments()).hasSize(5);
        assertThat(script.objects.keys()).isEqualTo(theirs.keys());
    }
}
