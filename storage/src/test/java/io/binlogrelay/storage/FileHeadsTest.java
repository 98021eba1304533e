package io.binlogrelay.storage;

import static io.binlogrelay.storage.testing.ModelMirror.path;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.LongHistory;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Files whose Previous_gtids omits GTIDs, is missing, is damaged or is very large. */
class FileHeadsTest {
    private static final GtidSet BACKUP = GtidSet.parse("bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:1-9");

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(2);

    @Test
    void anOmittedGtidOutlivesItsFileAndARestart() throws IOException {
        GtidSet omitted = commit();
        mirror.follow(log.rotateOmitting(omitted).rotateOmitting(omitted));
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
        assertThat(startFor(log.executed().minus(omitted))).isEqualTo("binlog.000001");

        for (String keep : new String[] {"binlog.000002", "binlog.000003"}) {
            mirror.store().purgeBefore(mirror.segment(keep));
            assertThat(mirror.view().purged()).isEqualTo(log.executed());
            mirror.close();
            assertThat(mirror.view().purged()).isEqualTo(log.executed());
        }
        mirror.follow(log.commitAny(1).rotate());
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
        assertThat(mirror.view().current().manifest().unlogged()).isEqualTo(GtidSet.EMPTY);
        assertMirrored();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anOmittedGtidIsFoundAgainWithoutItsLink(boolean fileBeforeIsLostToo) throws IOException {
        GtidSet omitted = commit();
        mirror.follow(log.rotate().commitAny(1).rotateOmitting(omitted).rotateOmitting(omitted))
                .close();
        disk.tamper(path("binlog.000003.link"), null);
        disk.tamper(path("binlog.000004.link"), null);
        if (fileBeforeIsLostToo) {
            disk.tamper(path("binlog.000003"), null);
        }

        mirror.follow(log.commitAny(1));

        assertThat(mirror.view().executed()).isEqualTo(log.executed());
        assertThat(startFor(log.executed().minus(omitted))).isEqualTo("binlog.000001");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aLaterLinkShowsWhatThePurgedFilesHeldIfTheOldestLinksAreLost(boolean indexesToo) throws IOException {
        GtidSet purged = log.executed();
        log.dieAtStart(false).crash().commitAny(1);
        mirror.follow(log.rotateOmitting(commit()));
        mirror.store().purgeBefore(mirror.segment("binlog.000002"));
        mirror.close();
        for (String file : new String[] {"binlog.000002", "binlog.000003"}) {
            disk.tamper(path(file + ".link"), null);
            if (indexesToo) {
                disk.tamper(path(file + ".idx"), null);
            }
        }

        assertThat(mirror.view().purged()).isEqualTo(purged);
        assertThat(mirror.follow(log).view().purgedForGood()).isEqualTo(purged);
        mirror.store().purgeBefore(mirror.segment("binlog.000003"));
        mirror.close();
        assertThat(mirror.view().purgedForGood()).isEqualTo(purged);
        assertMirrored();
    }

    @Test
    void aDamagedFileWithoutLinkAndIndexHasItsOwnGtidsBackAfterItsRepair() throws IOException {
        GtidSet purged = log.executed();
        int headEnd = log.rotateOmitting(purged).active().headEnd();
        mirror.follow(log.rotateOmitting(purged.union(commit())));
        mirror.store().purgeBefore(mirror.segment("binlog.000002"));
        mirror.close();
        disk.tamper(path("binlog.000002.link"), null);
        disk.tamper(path("binlog.000002.idx"), null);
        disk.tamper(
                path("binlog.000002"), Arrays.copyOf(log.file("binlog.000002").bytes(), headEnd));

        assertThat(mirror.view().purged().containsAll(purged)).isTrue();
        assertThat(mirror.follow(log).view().purgedForGood()).isEqualTo(purged);
    }

    @Test
    void aGtidInALostFileDoesNotCountAsOlderThanTheFileBefore() throws IOException {
        log.rotate();
        mirror.follow(log.rotateOmitting(commit())).close();
        for (String lost : List.of("000001.link", "000002", "000002.link", "000002.idx")) {
            disk.tamper(path("binlog." + lost), null);
        }

        assertThat(mirror.follow(log).view().purged()).isEqualTo(GtidSet.EMPTY);
    }

    @Test
    void aLinkThatWasWrittenAgainMakesNoGtidOlderThanItIs() throws IOException {
        mirror.follow(log.rotate().commitAny(2).rotate()).close();
        disk.tamper(path("binlog.000003.link"), null);
        assertThat(mirror.segment("binlog.000003").link().omitted()).isEqualTo(log.executed());
        mirror.close();
        for (String lost : List.of("000001.link", "000001.idx", "000002", "000002.link", "000002.idx")) {
            disk.tamper(path("binlog." + lost), null);
        }

        assertThat(mirror.follow(log).view().purged()).isEqualTo(GtidSet.EMPTY);
    }

    @Test
    void aLinkThatWasWrittenAgainShowsWhatTheSoundFileBeforeItOmits() throws IOException {
        GtidSet omitted = commit();
        GtidSet purged = log.executed();
        mirror.follow(log.rotateOmitting(omitted).commitAny(1).rotate()).close();
        disk.tamper(path("binlog.000003.link"), null);
        mirror.store().purgeBefore(mirror.segment("binlog.000002"));
        mirror.close();
        disk.tamper(path("binlog.000002.link"), null);
        disk.tamper(path("binlog.000002.idx"), null);

        assertThat(mirror.view().purged()).isEqualTo(purged);
    }

    @Test
    void aRebuiltIndexKeepsTheOmittedGtidsToo() throws IOException {
        GtidSet omitted = commit();
        GtidSet purged = log.executed();
        mirror.follow(log.rotateOmitting(omitted).commitAny(1).rotate());
        mirror.store().purgeBefore(mirror.segment("binlog.000002"));
        mirror.close();
        disk.tamper(path("binlog.000002.idx"), null);
        assertMirrored();
        mirror.close();
        disk.tamper(path("binlog.000002.link"), null);

        assertThat(mirror.view().purged()).isEqualTo(purged);
    }

    @Test
    void aRepairKeepsTheOmittedGtidThatOnlyTheFilesOwnIndexStillHad() throws IOException {
        GtidSet omitted = commit();
        GtidSet purged = log.executed();
        mirror.follow(log.rotateOmitting(omitted).commitAny(1).rotate());
        mirror.store().purgeBefore(mirror.segment("binlog.000002"));
        mirror.close();
        disk.tamper(path("binlog.000002.link"), null);
        disk.tamper(
                path("binlog.000002"), Arrays.copyOf(log.file("binlog.000002").bytes(), 30));

        assertThat(mirror.follow(log).view().purgedForGood()).isEqualTo(purged);
        mirror.close();
        assertThat(mirror.view().purgedForGood()).isEqualTo(purged);
    }

    @Test
    void filesWithoutPreviousGtidsAreStoredAndKeepTheHistory() throws IOException {
        GtidSet before = log.executed();
        mirror.follow(
                log.dieAtStart(false).dieAtStart(true).dieAtStart(false).crash().commitAny(2));
        assertMirrored();
        assertThat(startFor(GtidSet.EMPTY)).isEqualTo("binlog.000001");
        assertThat(startFor(before)).isEqualTo("binlog.000005");

        for (ModelFile oldest : log.files().subList(1, 5)) {
            mirror.store().purgeBefore(mirror.segment(oldest.name()));
            mirror.close();
            disk.tamper(path(oldest.name() + ".idx"), null);
            assertThat(mirror.view().purged()).isEqualTo(before);
            assertThat(mirror.view().executed()).isEqualTo(log.executed());
            assertMirrored();
        }
    }

    @Test
    void aGenerationDoesNotBeginWithAFileWithoutPreviousGtids() throws IOException {
        log.dieAtStart(false).dieAtStart(true).crash().commitAny(1).purgeOldest();

        assertThat(mirror.follow(log).view().segments()).map(Segment::name).containsExactly("binlog.000004");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aFileWithoutPreviousGtidsIsFetchedAgainIfItIsLostOrIsLeftAsTheNewest(boolean stop) throws IOException {
        mirror.follow(log.dieAtStart(stop).crash().commitAny(1)).close();
        disk.tamper(path("binlog.000002"), null);
        mirror.follow(log);
        assertMirrored();

        mirror.close();
        disk.tamper(path("binlog.000003"), null);
        mirror.follow(log);
        assertMirrored();
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
    }

    /** Cut just after its Format_description, a file looks like one that never had more. */
    @ParameterizedTest
    @ValueSource(strings = {"binlog.000002", "binlog.000003"})
    void aHeadThatIsCutAnywhereNeverPassesForAnEmptyHistory(String name) throws IOException {
        mirror.follow(log.rotate().commitAny(1).rotate().commitAny(1));
        ModelFile file = log.file(name);
        for (int length = 0; length < file.headEnd(); length++) {
            mirror.close();
            disk.tamper(path(name), Arrays.copyOf(file.bytes(), length));

            assertThat(startFor(GtidSet.EMPTY)).as("cut at %d", length).isEqualTo("binlog.000001");
            assertThat(mirror.follow(log).read(mirror.segment(name))).isEqualTo(file.bytes());
        }
    }

    @Test
    void theSourceMayNotLeaveAFileInsideAnEventOfItsHead() throws IOException {
        StoreWriter writer = mirror.follow(log).store().writer();
        ModelFile next = log.rotate().active();
        writer.beginFile(next.name(), true);
        writer.append(ByteBuffer.wrap(next.bytes(), 4, next.headEnd() - 5));

        assertThatThrownBy(() -> writer.beginFile("binlog.000003", true)).hasMessageContaining("middle of a file head");
    }

    @Test
    void gtidPurgedCoversTheOldestFileWhileItsHeadIsDamaged() throws IOException {
        GtidSet first = log.executed();
        mirror.follow(log.rotate().commitAny(1).rotate());
        mirror.store().purgeBefore(mirror.segment("binlog.000002"));
        mirror.close();
        disk.flipBit(path("binlog.000002"), 30);

        assertThat(mirror.view().purged()).isEqualTo(log.executed());
        assertThat(mirror.view().purgedForGood())
                .as("clients wait for the repair")
                .isEqualTo(GtidSet.EMPTY);
        assertThat(mirror.follow(log).view().purgedForGood()).isEqualTo(first);
    }

    @Test
    void gtidsThatTheSourceCallsPurgedCountSoOnlyIfTheyDoNotArrive() throws IOException {
        Generation generation = mirror.follow(log).view().current();
        GtidSet called = commit().union(BACKUP);
        log.dieAtStart(false).crash();
        mirror.store()
                .writer()
                .saveSource(
                        generation
                                .manifest()
                                .withPurged(called, "binlog.000003")
                                .withUnlogged(called),
                        generation.variables());
        mirror.close();
        assertThat(mirror.view().purged()).isEqualTo(GtidSet.EMPTY);
        assertThat(mirror.view().pending()).isEqualTo(called);

        mirror.follow(log);

        assertThat(mirror.view().purged()).isEqualTo(BACKUP);
        assertThat(mirror.view().pending()).isEqualTo(GtidSet.EMPTY);
    }

    @Test
    void aPendingGtidThatOnlyAPreviousGtidsHasIsPurgedAtOnce() throws IOException {
        Generation generation = mirror.follow(log).view().current();
        mirror.store()
                .writer()
                .saveSource(generation.manifest().withPurged(BACKUP, "binlog.000003"), generation.variables());

        assertThat(mirror.follow(log.claim(BACKUP)).view().purged()).isEqualTo(BACKUP);
        assertThat(mirror.view().pending()).isEqualTo(GtidSet.EMPTY);
    }

    @Test
    void withoutItsLinkAndItsFileAnOmittedGtidIsKnownFromTheIndexBeforeAnyRepair() throws IOException {
        int before = log.active().size();
        mirror.follow(log.rotateOmitting(commit())).close();
        disk.tamper(path("binlog.000002.link"), null);
        disk.tamper(
                path("binlog.000001"), Arrays.copyOf(log.file("binlog.000001").bytes(), before));

        assertThat(mirror.view().executed()).isEqualTo(log.executed());
    }

    @Test
    void aGtidThatAFileHoldsStopsCountingAsPurged() throws IOException {
        Generation generation = mirror.follow(log).view().current();
        mirror.store().writer().saveSource(generation.manifest().withUnlogged(commit()), generation.variables());

        assertThat(mirror.follow(log.rotate()).view().purged()).isEqualTo(GtidSet.EMPTY);
    }

    @Test
    void headsAreStillCheckedAfterAFileThatEndsInsideATransaction() throws IOException {
        StoreWriter writer = mirror.follow(log).store().writer();
        writer.checkHeadsWith(head -> {
            throw new IOException("checked");
        });
        int end = log.active().size();
        log.active().add(Draft.gtid(null, Draft.TIME * 1_000_000), Draft.query("XA START 'x'"));
        writer.append(ByteBuffer.wrap(log.active().bytes()).position(end));
        writer.beginFile(log.crash().active().name(), true);

        assertThatThrownBy(() ->
                        writer.append(ByteBuffer.wrap(log.active().bytes()).position(4)))
                .hasMessage("checked");
    }

    @Test
    void aFileThatEndsInsideATransactionIsRepairedWithoutItsSuccessorsLink() throws IOException {
        log.commitRows(100);
        ModelFile torn = log.active();
        long wholeBytes = torn.size();
        torn.add(Draft.gtid(null, Draft.TIME * 1_000_000), Draft.query("XA START 'x'"), Draft.tableMap(1));
        mirror.follow(log.crash()).close();
        disk.delete(path(log.active().name() + ".link"));
        assertThat(mirror.segment(torn.name()).awaitsRepair()).isTrue();

        mirror.follow(log);

        assertThat(mirror.view().damaged()).isEmpty();
        assertThat(disk.size(path(torn.name()))).isEqualTo(wholeBytes);
    }

    @Test
    void followsAHistoryUpToTheLimitAndNamesItBeyond() throws IOException {
        ModelLog large = new ModelLog(1, new Random(1)).claim(LongHistory.of(7, LongHistory.MAX_UUIDS - 1));
        large.purgeOldest();
        large.commitRows(10);
        mirror.follow(large.rotate()).close();
        disk.tamper(path("binlog.000002.idx"), null);

        assertThat(mirror.view().executed().equals(large.executed())).isTrue();
        for (ModelFile file : large.files()) {
            assertThat(Arrays.mismatch(mirror.read(mirror.segment(file.name())), file.bytes()))
                    .isEqualTo(-1);
        }
        StoreWriter writer = mirror.follow(large).store().writer();
        ModelFile over =
                new ModelFile("binlog.000004", 1, Checksum.CRC32, LongHistory.of(7, LongHistory.MAX_UUIDS + 1));
        writer.beginFile(over.name(), true);
        assertThatThrownBy(() -> writer.append(ByteBuffer.wrap(over.bytes(), 4, 200)))
                .isInstanceOf(BinlogFault.class)
                .hasMessageContaining("limit is " + GtidSet.MAX_ENCODED_BYTES);
    }

    private GtidSet commit() {
        return GtidSet.of(log.commitRows(10).transaction().gtid());
    }

    private String startFor(GtidSet has) throws IOException {
        return new Lookup(mirror.store().reader())
                .newestFileWithin(mirror.view().segments(), has)
                .name();
    }

    private void assertMirrored() throws IOException {
        assertThat(mirror.view().active().name()).isEqualTo(log.active().name());
        for (Segment segment : mirror.view().segments()) {
            assertThat(mirror.read(segment)).isEqualTo(log.file(segment.name()).bytes());
        }
        assertThat(Verifier.dataFolder(disk, ModelMirror.DIR, (file, done, total) -> {})
                        .faults())
                .isEmpty();
    }
}
