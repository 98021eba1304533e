package io.binlogrelay.storage.recovery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.RealBinlogs;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Random;
import java.util.TreeSet;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the store makes of a folder that is not as it was left. */
class RecoveryTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(3);

    @Property(tries = 6, seed = "1")
    void dropsTheLastTransactionWhereverItIsCut(@ForAll long seed) throws IOException {
        FakeDisk own = new FakeDisk();
        ModelMirror cut = new ModelMirror(own);
        Random random = new Random(seed);
        ModelLog source = new ModelLog(1, random)
                .rotate(seed % 2 == 0 ? Checksum.NONE : Checksum.CRC32)
                .commitAny(1);
        GtidSet before = source.executed();
        ModelFile.Placed last = source.commitRows(random.nextInt(8, 60), random.nextInt(8, 60));
        byte[] whole = source.active().bytes();
        cut.follow(source).close();

        for (int size = last.start(); size < last.end(); size++) {
            own.tamper(path(2), Arrays.copyOf(whole, size));

            assertThat(cut.view().end()).isEqualTo(new Position(name(2), last.start()));
            assertThat(cut.view().executed()).isEqualTo(before);
            assertThat(own.size(path(2))).isEqualTo(last.start());
            cut.follow(source).close();
            assertThat(own.bytes(path(2))).isEqualTo(whole);
        }
    }

    @Test
    void endsAtATransactionOfARealFileWhereverItIsCut() throws IOException {
        mirror.follow(log).close();
        byte[] real = RealBinlogs.bytes("5.7/binlog.000001");
        NavigableSet<Integer> ends = new TreeSet<>(List.of(154, 304, 497, 680, 933, 1375, 1932, 2149, 2361, 2405));

        for (int size = ends.first(); size <= real.length; size++) {
            disk.tamper(path(1), Arrays.copyOf(real, size));
            assertThat(mirror.view().active().size()).isEqualTo((long) ends.floor(size));
            mirror.close();
        }
    }

    @Test
    void syncsTheFilesThatAKilledFirstStartLeft() throws IOException {
        disk.sabotage((operation, path) -> {
            if (operation.equals("syncFolder") && disk.size(ModelMirror.DIR.resolve("seed")) > 0) {
                throw disk.kill();
            }
        });
        assertThatThrownBy(mirror::store).isInstanceOf(FakeDisk.Killed.class);
        disk.restart();
        disk.sabotage((operation, path) -> {});

        mirror.store();

        assertThat(disk.durableBytes(ModelMirror.DIR.resolve("seed"))).isNotEmpty();
    }

    @Test
    void goesBackAFileWhenTheNewestHasNoHead() throws IOException {
        mirror.follow(log.rotate()).close();

        for (int size = 0; size < log.active().size(); size++) {
            disk.tamper(path(2), Arrays.copyOf(log.active().bytes(), size));
            assertThat(mirror.view().active().name()).isEqualTo(name(1));
            assertHeals();
        }
    }

    @Test
    void keepsWhatItCutsFromADamagedActiveFile() throws IOException {
        ModelFile.Placed damaged = log.commitRows(100);
        mirror.follow(log.commitAny(2)).close();
        disk.flipBit(path(1), damaged.end() - 50);
        byte[] before = disk.bytes(path(1));

        assertThat(mirror.view().active().size()).isEqualTo(damaged.start());
        assertThat(disk.durableBytes(side(1, ".cut-at-" + damaged.start())))
                .isEqualTo(Arrays.copyOfRange(before, damaged.start(), before.length));
        assertHeals();
    }

    @Test
    void tellsAFileCutAtATransactionFromOneThatACrashedSourceLeft() throws IOException {
        int boundary = log.commitRows(10).start();
        mirror.follow(log.crash().commitAny(1)).close();
        assertThat(damaged()).isEmpty();
        mirror.close();

        disk.tamper(path(1), Arrays.copyOf(disk.bytes(path(1)), boundary));

        assertThat(damaged()).containsExactly(name(1));
        assertThatThrownBy(() -> mirror.read(mirror.segment(name(1)))).isInstanceOf(BinlogFault.class);
        assertHeals();
    }

    /** Each bit of the number takes away one file or link of the three in the middle, or the newest link. */
    @Test
    void neverReadsAcrossMissingFilesAndLinks() throws IOException {
        log.rotate()
                .commitAny(1)
                .crash()
                .commitAny(1)
                .restart("binlog")
                .commitAny(1)
                .rotate()
                .commitAny(1);
        List<Path> victims = List.of(
                path(2), path(3), path(4), side(2, ".link"), side(3, ".link"), side(4, ".link"), side(5, ".link"));
        mirror.follow(log).close();

        for (int bits = 1; bits < 1 << victims.size(); bits++) {
            Map<Path, byte[]> taken = new HashMap<>();
            for (int i = 0; i < victims.size(); i++) {
                if ((bits >> i & 1) != 0) {
                    taken.put(victims.get(i), disk.bytes(victims.get(i)));
                    disk.tamper(victims.get(i), null);
                }
            }
            assertNoSilentHole(mirror);
            assertHeals();
            taken.forEach(disk::tamper);
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void noticesThatTheFirstFileOfAGenerationIsMissing(boolean withTheNextLink) throws IOException {
        ModelLog promoted = new ModelLog(2, new Random(2));
        log.active().transactions().forEach(placed -> promoted.commit(placed.transaction()));
        mirror.follow(log).follow(promoted.commitAny(2).rotate().commitAny(1)).close();
        disk.tamper(ModelMirror.DIR.resolve("0002/binlog.000001"), null);
        if (withTheNextLink) {
            disk.tamper(ModelMirror.DIR.resolve("0002/binlog.000002.link"), null);
        }

        assertThat(damaged()).containsExactly(withTheNextLink ? name(1) : "zz-0002-22222222-binlog.000001");
        if (!withTheNextLink) {
            mirror.follow(promoted);
            assertThat(damaged()).isEmpty();
        }
    }

    @Test
    void noticesThatTheFirstFileOfAGenerationWithoutGtidsIsMissing() throws IOException {
        ModelLog next = new ModelLog(2, new Random(2));
        mirror.follow(log).follow(next).follow(next.rotate());
        mirror.store().writer().saveSource(mirror.view().current().manifest(), Map.of("gtid_mode", "OFF"));
        mirror.close();
        disk.tamper(ModelMirror.DIR.resolve("0002/binlog.000001"), null);
        disk.tamper(ModelMirror.DIR.resolve("0002/binlog.000002.link"), null);

        assertThat(damaged()).containsExactly(name(1));
    }

    @Test
    void takesALinkWithAnyChangedByteForMissing() throws IOException {
        mirror.follow(log.rotate().commitAny(1)).close();

        for (int at = 0; at < disk.size(side(2, ".link")); at++) {
            disk.flipBit(side(2, ".link"), at);
            assertThat(damaged()).as("byte %d", at).isEmpty();
            assertThat(mirror.view().active().name()).isEqualTo(name(2));
            mirror.close();
            disk.flipBit(side(2, ".link"), at);
        }
    }

    @Test
    void keepsTheOrderOfFilesWhenTheSourceChangesItsBaseName() throws IOException {
        mirror.follow(log.restart("zebra").restart("alpha").rotate()).close();
        disk.tamper(ModelMirror.DIR.resolve("0001/alpha.000002.link"), null);

        mirror.follow(log.rotate().restart("binlog")).close();

        assertThat(mirror.view().segments())
                .map(Segment::name)
                .isEqualTo(log.files().stream().map(ModelFile::name).toList());
    }

    @Test
    void keepsTheOrderOfFilesWhenABaseNameLosesItsOnlyLink() throws IOException {
        mirror.follow(log.restart("zebra").rotate().restart("middle").restart("alpha"))
                .close();
        List<String> names = log.files().stream().map(ModelFile::name).toList();

        for (String name : names) {
            Path link = ModelMirror.DIR.resolve("0001/" + name + ".link");
            byte[] good = disk.bytes(link);
            disk.tamper(link, null);

            assertThat(mirror.view().segments()).map(Segment::name).as(name).isEqualTo(names);
            mirror.close();
            disk.tamper(link, good);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"binlog.000001", "other.000001", "binlog.000002"})
    void keepsTheOrderOfFilesWhenABaseNameIsUsedTwice(String withoutLink) throws IOException {
        mirror.follow(log.restart("other").commitAny(1).restart("binlog").commitAny(1))
                .close();
        disk.tamper(DataFolder.linkOf(ModelMirror.path(withoutLink)), null);

        assertThat(mirror.view().segments())
                .extracting(Segment::name)
                .containsExactly("binlog.000001", "other.000001", "binlog.000002");
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
    }

    /** With the earlier base name purged, nothing showed the lost links' series, so those written since have another. */
    @Test
    void keepsTheOrderOfFilesWhenALostLinkComesBackFromABackup() throws IOException {
        mirror.follow(log.restart("other").commitAny(1).rotate().commitAny(1));
        mirror.store().purgeBefore(mirror.segment("other.000001"));
        log.purgeOldest();
        mirror.close();
        Path first = DataFolder.linkOf(ModelMirror.path("other.000001"));
        byte[] backup = disk.bytes(first);
        disk.tamper(first, null);
        disk.tamper(DataFolder.linkOf(ModelMirror.path("other.000002")), null);
        mirror.follow(log.rotate().commitAny(1).restart("third").commitAny(1)).close();

        disk.tamper(first, backup);
        mirror.follow(log.rotate().commitAny(1)).close();

        assertThat(mirror.view().segments())
                .extracting(Segment::name)
                .containsExactly("other.000001", "other.000002", "other.000003", "third.000001", "third.000002");
        assertThat(damaged()).isEmpty();
    }

    /** The oldest file's link names a purged file, and the newest has that name again. */
    @ParameterizedTest
    @ValueSource(longs = {-3600, 0, 3600})
    void keepsTheOrderOfFilesWhenAPurgedNameIsUsedAgain(long secondsLater) throws IOException {
        mirror.follow(log.restart("other").commitAny(1));
        mirror.store().purgeBefore(mirror.segment("other.000001"));
        // The first release did not record former names. Where they are known, a new generation begins.
        Generation generation = mirror.view().active().generation();
        mirror.store().writer().saveSource(generation.manifest().after(null), generation.variables());
        log.purgeOldest();
        log.dateFilesBy(() -> Draft.TIME + secondsLater);
        mirror.follow(log.goBackTo("binlog").commitAny(1)).close();

        assertThat(mirror.view().segments(generation))
                .map(Segment::name)
                .containsExactly("other.000001", "binlog.000001");
    }

    @Test
    void rebuildsAnIndexThatIsMissingDamagedOrAnotherFiles() throws IOException {
        mirror.follow(log.rotate().commitAny(1).rotate()).close();
        byte[] good = disk.bytes(side(1, ".idx"));
        List<byte[]> bad = new ArrayList<>(Arrays.asList(null, new byte[0], disk.bytes(side(2, ".idx"))));
        for (int at = 0; at < good.length; at += 7) {
            byte[] changed = good.clone();
            changed[at] ^= 1;
            bad.addAll(List.of(changed, Arrays.copyOf(good, at)));
        }

        for (byte[] index : bad) {
            disk.tamper(side(1, ".idx"), index);
            assertThat(mirror.read(mirror.segment(name(1))))
                    .isEqualTo(log.file(name(1)).bytes());
            assertThat(disk.bytes(side(1, ".idx"))).isEqualTo(good);
            mirror.close();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"CRC32", "NONE", "CRC32 without the index"})
    void handsOutNoChangedByteOfAClosedFile(String kind) throws IOException {
        log.rotate(Checksum.valueOf(kind.split(" ")[0])).commitRows(20);
        mirror.follow(log.rotate()).close();

        for (int at = 4; at < log.file(name(2)).size(); at += 3) {
            disk.flipBit(path(2), at);
            if (kind.endsWith("index")) {
                disk.tamper(side(2, ".idx"), null);
            }
            Segment segment = mirror.segment(name(2));
            assertThatThrownBy(() -> mirror.read(segment)).as("byte %d", at).isInstanceOf(BinlogFault.class);
            assertThat(damaged()).containsExactly(name(2));
            assertHeals();
        }
    }

    @Test
    void refusesARepairWithOtherBytesOfTheSameSize() throws IOException {
        ModelLog ours = new ModelLog(1, new Random(1));
        ModelLog restored = new ModelLog(1, new Random(2));
        ours.commitRows(100);
        restored.commitRows(100);
        mirror.follow(ours.rotate()).close();
        disk.flipBit(path(1), 300);
        Segment segment = mirror.segment(name(1));
        assertThatThrownBy(() -> mirror.read(segment)).isInstanceOf(BinlogFault.class);

        assertThatThrownBy(() -> mirror.follow(restored.rotate())).hasMessageContaining("not the one stored");

        mirror.store().repairs().giveUp(segment);
        assertThat(segment.damage().lost()).isTrue();
        assertThat(disk.size(side(1, ".part"))).isNegative();
    }

    @Test
    void refusesARepairWithALaterFileOfTheSameNameIfNothingIsLeftOfTheStoredOne() throws IOException {
        ModelLog source = new ModelLog(1, new Random(1)).commitAny(1).rotate().restart("other");
        mirror.follow(source).close();
        disk.tamper(path(1), new byte[0]);
        disk.tamper(side(1, ".idx"), null);
        disk.tamper(side(2, ".link"), null);
        source.dateFilesBy(() -> Draft.TIME + 1);
        source.goBackTo("binlog").commitAny(1).rotate();
        Segment segment = mirror.segment(name(1));

        assertThatThrownBy(() -> mirror.repair(segment, source.file(name(1)), source.file(name(2))))
                .hasMessageContaining("not the one stored");

        mirror.repair(segment, source.file(0, name(1)), source.file(0, name(2)));
        assertThat(mirror.read(segment)).isEqualTo(source.file(0, name(1)).bytes());
    }

    /** A delayed replica gives its files the times of the transactions that it applies, except after a restart. */
    @Test
    void repairsALostFileThatIsDatedAfterAllOthersIfItsLinkSaysSo() throws IOException {
        ModelLog source = new ModelLog(1, new Random(1));
        source.dateFilesBy(() -> Draft.TIME + 3600);
        source.rotate().dateFilesBy(() -> Draft.TIME);
        mirror.follow(source.rotate()).close();
        disk.tamper(path(2), null);
        disk.tamper(side(2, ".idx"), null);

        assertThat(mirror.follow(source).read(mirror.segment(name(2))))
                .isEqualTo(source.file(name(2)).bytes());
    }

    /** Like rsync: it lists the folder once, then reads each file at some later moment. */
    @Property(tries = 150, seed = "2")
    void opensACopyTakenWhileItWasWritten(@ForAll long seed) throws IOException {
        Random random = new Random(seed);
        FakeDisk live = new FakeDisk();
        FakeDisk copy = new FakeDisk();
        ModelLog source = new ModelLog(1, random).commitAny(2);
        ModelMirror writer = new ModelMirror(live).follow(source);
        source.commitAny(2).rotate().commitAny(2).crash().commitAny(2).rotate().commitAny(2);
        Map<Path, Integer> due = new HashMap<>();
        int listedAt = random.nextInt(1, 50);
        int[] now = {0};
        live.sabotage((operation, changed) -> {
            if (++now[0] >= listedAt && now[0] % 20 == listedAt % 20) {
                live.files(ModelMirror.DIR).forEach(path -> due.putIfAbsent(path, now[0] + random.nextInt(6)));
            }
            live.files(ModelMirror.DIR).stream()
                    .filter(path -> due.getOrDefault(path, 0) == now[0])
                    .forEach(path -> copy.tamper(path, live.bytes(path)));
        });
        writer.follow(source);

        ModelMirror restored = new ModelMirror(copy);
        assertNoSilentHole(restored, source);
        restored.follow(source);
        for (ModelFile file : source.files()) {
            assertThat(restored.read(restored.segment(file.name()))).isEqualTo(file.bytes());
        }
    }

    private void assertNoSilentHole(ModelMirror store) throws IOException {
        assertNoSilentHole(store, log);
    }

    /** A file that a reader may leave is whole, and leads to the one that follows it on the source. */
    private static void assertNoSilentHole(ModelMirror store, ModelLog source) throws IOException {
        for (Segment segment : store.view().segments()) {
            if (segment.next() != null && segment.damage() == null) {
                ModelFile file = source.file(segment.name());
                assertThat(store.read(segment)).isEqualTo(file.bytes());
                assertThat(segment.next().name()).isEqualTo(source.after(file).name());
            }
        }
    }

    /** Also after a restart. */
    private void assertHeals() throws IOException {
        mirror.follow(log);
        for (int start = 0; start < 2; start++) {
            for (ModelFile file : log.files()) {
                assertThat(mirror.read(mirror.segment(file.name()))).isEqualTo(file.bytes());
            }
            assertThat(damaged()).isEmpty();
            mirror.close();
        }
    }

    private List<String> damaged() throws IOException {
        return mirror.view().segments().stream()
                .filter(each -> each.damage() != null)
                .map(Segment::servedName)
                .toList();
    }

    private static String name(int number) {
        return "binlog.00000" + number;
    }

    private static Path path(int number) {
        return side(number, "");
    }

    private static Path side(int number, String suffix) {
        return ModelMirror.DIR.resolve("0001/" + name(number) + suffix);
    }
}
