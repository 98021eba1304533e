package io.binlogrelay.server.simulation;

import static io.binlogrelay.server.simulation.ScriptedSite.KEEP_NONE;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.bucket.FakeBucket.Verb;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.SealedJson;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A relay meets an archive that lacks something. */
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
    void anOutageOfTheBucketDoesNotCountAsWaitingForAGap() {
        Map<String, byte[]> late = hideEveryOtherFile(2);
        RelayMachine follower = site.addRelay(ArchiveSide.Role.FOLLOWS, Scenario.KEEP_ALL, null);
        site.pass(ScriptedSite.INTERVAL.multipliedBy(2));
        assertThat(follower.view.damaged()).hasSize(2);

        site.bucket.goDown(ScriptedSite.UPKEEP.toNanos(), null);
        site.pass(ScriptedSite.UPKEEP.plusSeconds(90));
        assertThat(follower.view.damaged()).allMatch(Segment::awaitsRepair);
        late.forEach(script.objects::replace);
        site.pass(Duration.ofMinutes(3));

        script.assertServesAll(follower);
    }

    @ParameterizedTest
    @CsvSource({"files/, 70, false", "files/, 70, true", "files/, 1, true", "parts/, 1, true"})
    void uploadsCountAsAnOutageOfTheBucketOnlyIfTheyFail(String folder, int seconds, boolean fails) {
        hideEveryOtherFile(1);
        while (script.source.log.files().size() > 1) {
            script.source.log.purgeOldest();
        }
        site.dropped.add(script.source.log.file("binlog.000002"));
        script.expectError("binlog.000002");
        site.bucket.uploadIn(folder, Duration.ofSeconds(seconds).toNanos(), fails);
        RelayMachine writer = site.addRelay(ArchiveSide.Role.WRITES, Scenario.KEEP_ALL, null);
        writer.heal();

        for (int i = 0; i < 8; i++) {
            script.commit();
            if (folder.equals("files/")) {
                script.source.log.rotate();
            }
            site.pass(Duration.ofMinutes(1));
        }
        site.bucket.uploadIn(folder, 0, false);
        site.pass(Duration.ofSeconds(100));

        assertThat(writer.view.damaged()).map(Segment::awaitsRepair).containsExactly(fails);
    }

    /** There are more gaps than turns within the wait. */
    @Test
    void eachGapIsLookedForOnceMoreBeforeItIsGivenUp() {
        Map<String, byte[]> late = hideEveryOtherFile(8);
        RelayMachine follower = site.addRelay(ArchiveSide.Role.FOLLOWS, Scenario.KEEP_ALL, null);
        site.pass(Duration.ofSeconds(110));
        assertThat(follower.view.damaged()).hasSize(8);

        late.forEach(script.objects::replace);
        for (int i = 0; i < 120 && !follower.view.damaged().isEmpty(); i++) {
            assertThat(follower.view.damaged()).allMatch(Segment::awaitsRepair);
            site.pass(ScriptedSite.INTERVAL);
        }

        script.assertServesAll(follower);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aFollowerTakesNoUnloggedGtidsFromAHistoryThatBeginsUnderALaterBaseName(boolean goesBack) {
        RelayMachine writer = script.writer(KEEP_NONE, null);
        RelayMachine follower = script.follower();
        follower.retire();
        script.closeFiles(2);
        script.source.log.restart("other");
        script.commit();
        if (goesBack) {
            script.source.log.restart("binlog");
            script.commit();
        }
        script.awaitLevel(writer);
        writer.retire();
        while (!script.source.log.files().get(0).name().startsWith("other")) {
            script.source.log.purgeOldest();
        }
        site.pass(Duration.ofMinutes(1));
        Map<String, byte[]> hidden = new HashMap<>();
        script.keys("").forEach(key -> hidden.put(key, script.objects.bytes(key)));
        hidden.keySet().forEach(script.objects::remove);
        script.writer(KEEP_NONE, null);
        hidden.forEach(script.objects::replace);

        Set<GtidSet> calledPurged = new HashSet<>();
        script.objects.hook(
                request -> Optional.ofNullable(follower.view).ifPresent(view -> calledPurged.add(view.purged())));
        follower.restartAfter(() -> {});
        site.scheduler.add(follower);
        script.assertServesAll(follower);

        assertThat(calledPurged).containsExactly(GtidSet.EMPTY);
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
    void aRestoreThatFindsOnlyDamageNoticesAGenerationThatHasComeMeanwhile() {
        script.commit();
        RelayMachine writer = script.writer(Scenario.KEEP_ALL, null);
        Map<String, byte[]> early = new HashMap<>();
        script.keys("").forEach(key -> early.put(key, script.objects.bytes(key)));
        String part = script.keys("parts/").get(0);
        early.get(part)[55] ^= 1;
        site.cluster.failOverToLast();
        script.awaitLevel(writer);
        writer.retire();
        Map<String, byte[]> late = new HashMap<>();
        script.keys("").stream()
                .filter(key -> !early.containsKey(key) && !key.contains(script.source.log.uuid() + "-0000/"))
                .forEach(key -> late.put(key, script.objects.bytes(key)));
        script.keys("").forEach(script.objects::remove);
        early.forEach(script.objects::replace);
        AtomicInteger historyListings = new AtomicInteger();
        script.objects.hook(request -> {
            // The restore lists the histories twice before it reads the binlog.
            if (request.key().equals("histories/")) {
                historyListings.incrementAndGet();
            } else if (historyListings.get() >= 2 && request.key().equals(part)) {
                late.forEach(script.objects::replace);
            }
        });

        RelayMachine follower = script.follower();

        assertThat(follower.view.active().generation().number()).isEqualTo(2);
    }

    /** The only sound record of that file is from after a failback, when the relay had no file before it. */
    @Test
    void aClientDoesNotSkipAGtidOfALostFileThatTheNextHeadOmits() {
        script.closeFiles(1);
        GtidSet committed = script.source.log.executed();
        script.commit();
        script.source.log.rotateOmitting(script.source.log.executed().minus(committed));
        script.commit();
        RelayMachine writer = script.writer(KEEP_NONE, null);
        site.cluster.failOver(site.cluster.servers.get(1));
        site.cluster.catchUp();
        site.cluster.commit();
        script.awaitLevel(writer);
        site.cluster.failOver(script.source);
        site.cluster.catchUp();
        script.closeFiles(2);
        script.awaitOnlyActiveFileOnDisk(writer);
        writer.retire();
        String origin = script.source.log.uuid() + "-0000/";
        script.objects.remove(script.keys("records/" + origin + "binlog.000003").get(0));
        script.keys("").stream()
                .filter(key -> key.contains(origin + "binlog.000002"))
                .forEach(script.objects::remove);
        site.dropped.add(script.source.log.file("binlog.000002"));
        script.expectError("binlog.000002");
        RelayMachine follower = site.addRelay(ArchiveSide.Role.FOLLOWS, Scenario.KEEP_ALL, null);
        site.pass(Duration.ofMinutes(5));

        ModelClient client = site.addClient(ModelClient.Kind.REPLICA_BY_GTID, List.of(follower));
        client.ledger.seed(new RetentionCheck.FileStart("binlog.000002", 1));
        client.calmDown();
        site.await(() -> site.lack(client));

        assertThat(site.scheduler.tally.reached).containsKey("refused for a gap in the archive");
    }

    @Test
    void aRestoreTakesNoHistoryThatOnlySeemsToLeadToTheNewestFile() {
        script.closeFiles(1);
        RelayMachine away = script.writer(KEEP_NONE, null);
        RelayMachine other = script.writer(KEEP_NONE, null);
        away.retire();
        site.cluster.failOver(site.cluster.servers.get(1));
        for (int i = 0; i < 4; i++) {
            site.cluster.commit();
            site.cluster.catchUp();
            script.source.log.rotate();
        }
        script.awaitLevel(other);
        List<String> beforeFailback = script.keys("histories/");
        site.cluster.failOver(script.source);
        script.commit();
        script.awaitLevel(other);
        other.retire();
        // The history with the failback lands after the restore has listed the histories, and before it lists the
        // files.
        Map<String, byte[]> late = new HashMap<>();
        for (String key : script.keys("histories/")) {
            if (!beforeFailback.contains(key)) {
                late.put(key, script.objects.bytes(key));
                script.objects.remove(key);
            }
        }
        script.objects.hook(request -> {
            if (request.key().startsWith("parts/")) {
                late.forEach(script.objects::replace);
                late.clear();
            }
        });

        site.wipe(away);
        site.scheduler.add(away);

        script.assertServesAll(away);
        assertThat(away.view.generations()).hasSize(3);
    }

    /** Otherwise a later revision, which the listing did not show, would stay the relay's newest. */
    @Test
    void aRestoredRelayWritesItsHistoryEvenIfTheListedOneIsTheSame() {
        script.closeFiles(2);
        RelayMachine relay = script.writer(KEEP_NONE, null);
        script.objects.clearRequests();
        script.restart(relay, () -> {});
        site.pass(Duration.ofMinutes(1));
        assertThat(script.requested(Verb.PUT)).noneMatch(key -> key.startsWith("histories/"));

        site.wipe(relay);
        site.pass(Duration.ofMinutes(1));

        assertThat(script.requested(Verb.PUT))
                .filteredOn(key -> key.startsWith("histories/"))
                .hasSize(1);
    }

    @Test
    void aFollowerSaysSoIfItsGenerationIsNoLongerInTheHistory() {
        script.closeFiles(1);
        RelayMachine writer = script.writer(KEEP_NONE, null);
        RelayMachine follower = script.follower();
        site.cluster.failOver(site.cluster.servers.get(1));
        site.cluster.catchUp();
        site.cluster.commit();
        script.awaitLevel(writer);
        script.awaitLevel(follower);

        // The writer comes back with an empty disk, finds nothing of generation 2, and goes on with the first source.
        script.restart(writer, () -> {
            script.keys("parts/" + site.cluster.servers.get(1).log.uuid()).forEach(script.objects::remove);
            writer.emptyDataFolder();
            site.cluster.failOver(script.source);
        });
        site.cluster.catchUp();
        site.cluster.commit();
        script.awaitLevel(writer);
        site.pass(Duration.ofMinutes(3));

        assertThat(follower.process.core.archiveStatus().reason())
                .contains("no way to it from this store's generation 2");
    }

    @Test
    void aRestoreGoesOnAlthoughAFullDiskHasCostItTheNotesOfTwoGenerations() {
        script.closeFiles(1);
        RelayMachine writer = script.writer(KEEP_NONE, null);
        RelayMachine follower = script.follower();
        Path notes = ArchiveSide.FOLDER.resolve("history.json");
        byte[] ofFirstGeneration = follower.disk.bytes(notes);
        for (ModelMysql next : site.cluster.servers.subList(1, 3)) {
            site.cluster.failOver(next);
            commitAndRotate();
            script.awaitLevel(writer);
            script.awaitLevel(follower);
        }

        script.restart(follower, () -> {
            follower.disk.tamper(notes, ofFirstGeneration);
            follower.disk.tamper(ArchiveSide.FOLDER.resolve("restoring"), new byte[0]);
        });
        commitAndRotate();

        script.assertServesAll(follower);
    }

    @Test
    void aFollowerDoesNotGoOnInAHistoryThatBeganAfterAnOmittedGtid() {
        script.closeFiles(1);
        RelayMachine writer = script.writer(KEEP_NONE, null);
        RelayMachine follower = script.follower();
        follower.retire();
        writer.retire();
        ModelMysql next = site.cluster.servers.get(1);
        site.cluster.failOver(next);
        site.cluster.catchUp();
        GtidSet before = next.log.executed();
        site.cluster.commit();
        GtidSet omitted = next.log.executed().minus(before);
        next.log.rotateOmitting(omitted).purgeOldest();
        site.cluster.commit();

        // The second relay has its first file from the source, as if its archive had been turned on later.
        Map<String, byte[]> hidden = new HashMap<>();
        script.keys("").forEach(key -> hidden.put(key, script.objects.bytes(key)));
        hidden.keySet().forEach(script.objects::remove);
        script.writer(KEEP_NONE, null);
        hidden.forEach(script.objects::replace);
        follower.restartAfter(() -> {});
        site.scheduler.add(follower);
        site.pass(Duration.ofMinutes(3));

        assertThat(follower.view.generations()).hasSize(1);
        assertThat(follower.process.core.archiveStatus().reason())
                .contains("after " + omitted + ", which this store lacks");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFileThatLiesAsideKeepsItsOmittedGtidsThroughAPowerCut(boolean fetched) {
        GtidSet omitted = rotateOmittingACommit(2);
        RelayMachine relay;
        if (fetched) {
            relay = writerThatLacks("binlog.000002");
            loseTheBucketOnceAFileLiesAside(relay);
        } else {
            script.closeFiles(2);
            script.writer(KEEP_NONE, null).retire();
            removeRecordOf("binlog.000002");
            relay = script.follower();
        }
        site.await(() -> relay.view != null && !relay.view.aside().isEmpty() ? null : "no file lies aside");

        relay.kill(true);
        site.await(() -> relay.process != null && !relay.view.aside().isEmpty() ? null : "it is not back");

        assertEachLaterFileFollows(omitted, relay);
    }

    @Test
    void aRelayStartsAlthoughTheLinkOfAFileThatLiesAsideCannotBeRead() {
        script.closeFiles(4);
        script.writer(KEEP_NONE, null).retire();
        removeRecordOf("binlog.000002");
        RelayMachine relay = script.follower();
        site.await(() -> relay.view.aside().isEmpty() ? "no file lies aside" : null);

        script.restart(relay, () -> relay.disk.spoil(RelayMachine.DIR.resolve("aside/0001/binlog.000002.link"), 0));

        script.assertServesAll(relay);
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

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void nothingCountsAsPurgedAfterTheDiskHasFailedOneReadDuringARestore(int failing) {
        script.closeFiles(3);
        script.writer(KEEP_NONE, null).retire();
        RelayMachine follower = site.addRelay(ArchiveSide.Role.FOLLOWS, Scenario.KEEP_ALL, null);
        AtomicInteger reads = new AtomicInteger();
        follower.disk.sabotageReads((operation, path) -> {
            if (path.endsWith("ledger") && reads.incrementAndGet() == failing) {
                throw new IOException("Input/output error");
            }
        });

        script.awaitLevel(follower);

        assertThat(reads).hasValueGreaterThan(failing);
        assertThat(follower.view.purged()).isEqualTo(GtidSet.EMPTY);
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void aClientWaitsForItsFileBehindOneThatIsLost(int lost) {
        RelayMachine writer = writerThatLacks("binlog.00000[" + lost + (lost + 1) + "]");
        for (int i = 0; i < lost; i++) {
            script.source.log.purgeOldest();
        }
        script.expectError("cannot be fetched again");
        ModelClient client = site.addClient(ModelClient.Kind.REPLICA_BY_GTID, List.of(writer));
        client.ledger.seed(new RetentionCheck.FileStart("binlog.00000" + (lost + 1), lost));
        client.calmDown();

        site.await(() -> site.lack(client));

        assertThat(writer.view.damaged()).extracting(Segment::name).containsExactly("binlog.00000" + lost);
        assertThat(site.scheduler.tally.reached).doesNotContainKey("refused for a gap in the archive");
    }

    @Test
    void aFetchedFileThatCannotBeUploadedCountsAsLag() {
        RelayMachine writer = writerThatLacks("binlog.000002");
        loseTheBucketOnceAFileLiesAside(writer);

        site.pass(Duration.ofMinutes(5));

        ArchiveStatus status = writer.process.core.archiveStatus();
        assertThat(status.lagBytes())
                .isEqualTo(writer.view.find("binlog.000002").size());
        assertThat(status.lag()).isGreaterThan(Duration.ofMinutes(2));
    }

    @Test
    void filesThatAreFetchedAgainKeepTheGtidsThatTheirHeadsOmit() {
        GtidSet omitted = rotateOmittingACommit(3);
        RelayMachine writer = writerThatLacks("binlog.00000[234]");

        script.site.await(() -> writer.view != null
                        && writer.view.segments().size() > 1
                        && writer.view.damaged().isEmpty()
                ? null
                : "it has a gap");

        script.assertServesAll(writer);
        assertEachLaterFileFollows(omitted, writer);
        assertEachLaterFileFollows(omitted, script.follower());
    }

    @Test
    void theRecordsOfARelayThatBeganLaterGetTheGtidsThatTheirHeadsOmit() throws IOException {
        GtidSet omitted = shipAsIfBegunAtTheSecondFile(1);

        assertEachLaterFileFollows(omitted, script.follower());
    }

    @Test
    void aClientStartsBeforeAnOmittedGtidEvenIfNoRecordShowsWhereItsWriterBegan() throws IOException {
        shipAsIfBegunAtTheSecondFile(2);

        script.assertServesAll(script.follower());
    }

    /** @param from the index of the first record that is the other relay's */
    private GtidSet shipAsIfBegunAtTheSecondFile(int from) throws IOException {
        GtidSet omitted = rotateOmittingACommit(2);
        script.closeFiles(1);
        script.writer(KEEP_NONE, null).retire();
        for (String key : script.keys("records/").subList(from, 3)) {
            FileRecord full = SealedJson.decode(script.objects.bytes(key), FileRecord.class);
            JsonObject record = new Gson().toJsonTree(full).getAsJsonObject();
            record.addProperty("omittedGtids", "");
            record.addProperty("previousGtids", "");
            if (key.contains("binlog.000002")) {
                record.remove("previousFile");
            }
            script.objects.replace(key, SealedJson.encode(new Gson().fromJson(record, FileRecord.class)));
        }
        return omitted;
    }

    /** The first file has it, and the heads of so many more lack it. */
    private GtidSet rotateOmittingACommit(int files) {
        script.commit();
        GtidSet omitted = script.source.log.executed();
        for (int i = 0; i < files; i++) {
            script.source.log.rotateOmitting(omitted);
        }
        return omitted;
    }

    private void assertEachLaterFileFollows(GtidSet omitted, RelayMachine relay) {
        assertThat(relay.view.segments().stream().skip(1))
                .allSatisfy(file -> assertThat(relay.process.store.reader().previousGtids(file))
                        .as(file.name())
                        .matches(set -> set.containsAll(omitted)));
    }

    /** It is about to start with an empty disk, and the bucket has no object of the files that the pattern names. */
    private RelayMachine writerThatLacks(String files) {
        script.closeFiles(5);
        RelayMachine writer = script.writer(KEEP_NONE, null);
        for (String key : script.objects.keys()) {
            if (key.matches(".*/" + files + "[./].*")) {
                site.bucket.check.onHarm(key);
                script.objects.remove(key);
            }
        }
        site.wipe(writer);
        return writer;
    }

    /** A relay takes no fetched file while the bucket is away, so that goes at the last moment. */
    private void loseTheBucketOnceAFileLiesAside(RelayMachine writer) {
        script.objects.hook(request -> {
            if (writer.view != null && !writer.view.aside().isEmpty() && request.verb() != FakeBucket.Verb.PUT) {
                throw new BucketException("the bucket is down", null);
            }
        });
    }

    private void commitAndRotate() {
        site.cluster.commit();
        site.cluster.catchUp();
        site.cluster.servers.forEach(ModelMysql::rotate);
    }

    /** Archives a history, and takes the objects of so many files out of the bucket again. */
    private Map<String, byte[]> hideEveryOtherFile(int count) {
        script.closeFiles(2 * count + 2);
        script.writer(KEEP_NONE, null).retire();
        Map<String, byte[]> hidden = new HashMap<>();
        for (String key : script.keys("")) {
            if (IntStream.rangeClosed(1, count).anyMatch(i -> key.contains("binlog.%06d".formatted(2 * i)))) {
                hidden.put(key, script.objects.bytes(key));
                script.objects.remove(key);
            }
        }
        return hidden;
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
