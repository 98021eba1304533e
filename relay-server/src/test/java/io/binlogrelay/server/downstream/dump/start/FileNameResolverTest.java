package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Placements;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FileNameResolverTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelLog old = Starts.twoFiles();
    private ModelMirror mirror = new ModelMirror(disk);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            replica | ''                             | 4   | Stored[file=binlog.000001]
            replica | binlog.000002                  | 198 | Stored[file=binlog.000002]
            replica | binlog.000001                  | 237 | Stored[file=binlog.000001]
            replica | zz-0001-11111111-binlog.000001 | 604 | Stored[file=binlog.000001]
            replica | zz-0002-22222222-binlog.000001 | 604 | Stored[file=zz-0002-22222222-binlog.000001]
            relay   | binlog.000001                  | 604 | Stored[file=binlog.000001]
            replica | binlog.000001                  | 604 | 1236: The requested position could mean zz-0001-11111111-binlog.000001:604 or zz-0002-22222222-binlog.000001:604. Ask for one of them by that name
            replica | zz-0002-99999999-binlog.000001 | 4   | 1236: Could not find first log file name in binary log index file; the relay has binlog.000001 to zz-0002-22222222-binlog.000001
            replica | other.000001                   | 4   | 1236: Could not find first log file name in binary log index file; the relay has binlog.000001 to zz-0002-22222222-binlog.000001
            """)
    void aPlainNameMeansGenerationOneUnlessALaterOneFitsToo(String client, String file, long offset, String expected)
            throws IOException {
        mirror.follow(old).follow(Starts.successorOf(old));

        assertThat(resolve(client, file, offset)).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            replica | binlog.000002 | 644 | GenerationEnd[nextFirst=zz-0002-22222222-binlog.000001]
            replica | binlog.000002 | 198 | 1236: Could not find first log file name in binary log index file; the relay has zz-0002-22222222-binlog.000001 to zz-0002-22222222-binlog.000001
            relay   | binlog.000002 | 644 | 1236: Could not find first log file name in binary log index file; the relay has zz-0002-22222222-binlog.000001 to zz-0002-22222222-binlog.000001
            replica | binlog.000001 | 604 | 1236: Could not find first log file name in binary log index file; a plain name means generation 1. For the later source's file ask for zz-0002-22222222-binlog.000001:604
            """)
    void ofAPurgedGenerationOnlyTheVeryEndLeadsOn(String client, String file, long offset, String expected)
            throws IOException {
        mirror.follow(old).follow(Starts.successorOf(old));
        mirror.store().purgeBefore(mirror.view().active());

        assertThat(resolve(client, file, offset)).isEqualTo(expected);
    }

    @Test
    void theEndOfAGenerationThatWasCutShortLeadsNowhereOnceItIsPurgedEither() throws IOException {
        // The second source has sent only its first file's head when the first one takes over again.
        mirror.follow(old).follow(new ModelLog(2, new Random(0)));
        Position end = mirror.view().end();
        mirror.follow(old.rotate()).store().purgeBefore(mirror.view().active());
        mirror.close();

        assertThat(resolve("replica", end.file(), end.offset()))
                .isEqualTo(
                        "1236: A second failover cut %s short, and a position does not show whether this client has A:1-2. Replicate by GTID",
                        end.file());
    }

    @Test
    void anEarlierReleasesManifestDoesNotHideThatAGenerationWasCutShort() throws IOException {
        ModelLog second = new ModelLog(2, new Random(0));
        mirror.follow(old).follow(second);
        second.rotate();
        StoreWriter writer = mirror.store().writer();
        writer.append(ByteBuffer.wrap(
                second.file("binlog.000001").events().lastEntry().getValue()));
        writer.publish();
        Manifest.Handover released = new Manifest.Handover(mirror.view().originEnd(), old.executed(), true);
        old.rotate();
        writer.beginGeneration(
                3,
                new Manifest(old.uuid(), old.serverId(), "8.4.2", GtidSet.EMPTY, released),
                Map.of("gtid_mode", "ON"),
                old.active().name());
        writer.append(ByteBuffer.wrap(old.active().bytes()).position(4));
        mirror.close();

        assertThat(resolve("replica", "zz-0002-22222222-binlog.000002", 4)).startsWith("1236: A second failover cut");
    }

    @Test
    void withoutGtidsTheEndOfAPurgedGenerationLeadsOnlyToTheNextOnesFirstFile() throws IOException {
        ModelLog empty = new ModelLog(2, new Random(0)).rotate();
        mirror.follow(old).follow(empty);
        mirror.store().writer().saveSource(mirror.view().current().manifest(), Map.of("gtid_mode", "OFF"));
        mirror.store()
                .purgeBefore(mirror.view().segments(mirror.view().current()).get(0));
        assertThat(resolve("replica", "binlog.000002", 644)).startsWith("GenerationEnd");

        mirror.follow(empty.rotate()).store().purgeBefore(mirror.view().active());

        assertThat(resolve("replica", "binlog.000002", 644)).startsWith("1236");
    }

    /** The parent had purged the file that holds those GTIDs, and the child knows them only as unlogged or pending. */
    @ParameterizedTest
    @CsvSource({
        "A:1, false, GenerationEnd",
        "A:1, true, GenerationEnd",
        "B:1, false, 1236",
        "B:1, true, BeforePendingGtids"
    })
    void aChildTakesAClientOverFromTheGenerationBeforeOnlyIfItsFirstFileOmitsNothingNew(
            String omitted, boolean pending, String expected) throws IOException {
        Manifest.Handover handover = new Manifest.Handover(new Position("binlog.000002", 644), old.executed(), true);
        ModelLog later = new ModelLog(2, new Random(0)).rotate();
        Manifest manifest = new Manifest(later.uuid(), later.serverId(), "8.4.2", GtidSet.EMPTY, handover.asCopied())
                .withPurged(Starts.gtids(omitted), pending ? Manifest.Pending.UNKNOWN_FILE : null);
        StoreWriter writer = mirror.store().writer();
        writer.beginGeneration(
                2, manifest, Map.of("gtid_mode", "ON"), later.active().name());
        writer.append(ByteBuffer.wrap(later.active().bytes()).position(4));
        mirror.close();

        assertThat(resolve("replica", "binlog.000002", 644)).startsWith(expected);
    }

    @Test
    void aChildTakesAClientOverOnceThePendingGtidsHaveArrived() throws IOException {
        Manifest.Handover handover = new Manifest.Handover(new Position("binlog.000002", 644), old.executed(), true);
        ModelLog later = new ModelLog(2, new Random(0)).rotate();
        int headEnd = later.active().bytes().length;
        later.commitRows(10);
        Manifest manifest = new Manifest(later.uuid(), later.serverId(), "8.4.2", GtidSet.EMPTY, handover.asCopied())
                .withPurged(later.executed(), Manifest.Pending.UNKNOWN_FILE);
        StoreWriter writer = mirror.store().writer();
        writer.beginGeneration(
                2, manifest, Map.of("gtid_mode", "ON"), later.active().name());
        writer.append(ByteBuffer.wrap(later.active().bytes(), 4, headEnd - 4));
        writer.publish();

        assertThat(resolve("replica", "binlog.000002", 644)).startsWith("BeforePendingGtids");

        writer.append(ByteBuffer.wrap(later.active().bytes()).position(headEnd));
        writer.publish();

        assertThat(resolve("replica", "binlog.000002", 644)).startsWith("GenerationEnd");
    }

    @Test
    void aChildRefusesTheClientOnceAPreviousGtidsNamesThePendingGtids() throws IOException {
        Manifest.Handover handover = new Manifest.Handover(new Position("binlog.000002", 644), old.executed(), true);
        ModelLog later = new ModelLog(2, new Random(0)).rotate();
        GtidSet pending = Starts.gtids("B:1");
        Manifest parent = new Manifest(later.uuid(), later.serverId(), "8.4.2", GtidSet.EMPTY, handover.asCopied())
                .withPurged(pending, Manifest.Pending.UNKNOWN_FILE);
        StoreWriter writer = mirror.store().writer();
        writer.beginGeneration(
                2, parent, Map.of("gtid_mode", "ON"), later.active().name());
        ModelFile first = later.active();
        later.claim(pending);
        writer.append(ByteBuffer.wrap(first.bytes()).position(4));
        writer.beginFile(later.active().name(), true);
        writer.append(ByteBuffer.wrap(later.active().bytes()).position(4));
        writer.publish();

        // The child asks its parent again, which still calls them pending.
        Generation current = mirror.view().current();
        writer.saveSource(current.manifest().withPurgedOf(parent, later.executed()), current.variables());

        assertThat(resolve("replica", "binlog.000002", 644)).startsWith("1236");
    }

    /** Its parent may have purged the generation's first files. */
    @ParameterizedTest
    @CsvSource({"binlog.000001, GenerationEnd", "binlog.000007, 1236"})
    void withoutGtidsAChildThatBeganInAGenerationTakesNobodyOverFromTheOneBefore(String first, String ifUnmarked)
            throws IOException {
        Manifest.Handover handover = new Manifest.Handover(new Position("binlog.000002", 644), GtidSet.EMPTY, true);
        ModelLog later = new ModelLog(2, new Random(0));
        Manifest manifest = new Manifest(later.uuid(), later.serverId(), "8.4.2", GtidSet.EMPTY, handover.asCopied());
        StoreWriter writer = mirror.store().writer();
        writer.beginGeneration(2, manifest, Map.of("gtid_mode", "OFF"), first);
        writer.append(ByteBuffer.wrap(later.active().bytes()).position(4));
        mirror.close();

        assertThat(resolve("replica", "binlog.000002", 644)).startsWith("1236");

        mirror.store().writer().saveSource(manifest.after(handover), Map.of("gtid_mode", "OFF"));
        assertThat(resolve("replica", "binlog.000002", 644)).startsWith(ifUnmarked);
    }

    @Test
    void theEndOfAPurgedGenerationLeadsOnOverNumbersThatWereLeftOut() throws IOException {
        mirror.follow(old).skipping(1).follow(Starts.successorOf(old));
        mirror.store().purgeBefore(mirror.view().active());
        mirror.close();

        assertThat(resolve("replica", "binlog.000002", 644))
                .isEqualTo("GenerationEnd[nextFirst=zz-0003-22222222-binlog.000001]");
        assertThat(resolve("replica", "zz-0002-33333333-binlog.000002", 644)).startsWith("1236");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            replica | 4   | Skipped[successor=binlog.000004]
            replica | 198 | 1236: Could not find first log file name in binary log index file; the relay has binlog.000001 to binlog.000004
            relay   | 4   | 1236: Could not find first log file name in binary log index file; the relay has binlog.000001 to binlog.000004
            """)
    void theStartOfAnEmptyFileThatWasNeverStoredLeadsToTheNext(String client, long offset, String expected)
            throws IOException {
        storeAllButAnEmptyThirdFile();

        assertThat(resolve(client, "binlog.000003", offset)).isEqualTo(expected);
    }

    @Test
    void theStartOfAFileThatWasNeverStoredWaitsForTheRepairOfTheOneBefore() throws IOException {
        storeAllButAnEmptyThirdFile();
        mirror.close();
        Path before = ModelMirror.path("binlog.000002");
        disk.tamper(before, Arrays.copyOf(disk.bytes(before), 300));

        assertThatThrownBy(() -> resolve("replica", "binlog.000003", 4))
                .isInstanceOf(BinlogFault.class)
                .hasMessageContaining("binlog.000002");
        assertThat(resolve("relay", "binlog.000003", 4)).startsWith("1236");
    }

    private void storeAllButAnEmptyThirdFile() throws IOException {
        old.rotate().rotate();
        StoreWriter writer = mirror.follow(Starts.twoFiles()).store().writer();
        writer.append(
                ByteBuffer.wrap(old.file("binlog.000002").events().lastEntry().getValue()));
        writer.publish();
        writer.beginFile("binlog.000004", false);
        for (byte[] event : old.active().events().values()) {
            writer.append(ByteBuffer.wrap(event));
        }
        writer.publish();
    }

    @ParameterizedTest
    @CsvSource({"binlog.000002, 645, position > file size", "binlog.000003, 4, Could not find first log file name"})
    void aPlacePastTheEndOfAnEarlierGenerationIsRefusedWithCauseAndRemedy(String file, long offset, String asMysql)
            throws IOException {
        mirror.follow(old).follow(Starts.successorOf(old));

        assertThat(resolve("replica", file, offset))
                .contains("1236", asMysql, "left that source at binlog.000002:644", "Replicate by GTID");
    }

    @Test
    void theEndOfAGenerationLeadsOnWhileItsLastFileIsDamaged() throws IOException {
        ModelFile last = old.active();
        int rotateAt = last.size();
        StoreWriter writer = mirror.follow(old).store().writer();
        old.rotate();
        writer.append(ByteBuffer.wrap(last.bytes()).position(rotateAt));
        writer.publish();
        mirror.follow(Starts.successorOf(old)).close();
        disk.flipBit(ModelMirror.DIR.resolve("0001/binlog.000002"), rotateAt - 10);
        disk.delete(ModelMirror.DIR.resolve("0001/binlog.000002.idx"));

        assertThat(resolve("replica", "binlog.000003", 4)).startsWith("GenerationEnd");
    }

    @Test
    void aNameInsideAHoleWaitsForTheRepair() throws IOException {
        mirror.follow(old.rotate().commitAny(1).rotate()).close();
        for (String lost : List.of("binlog.000002", "binlog.000003")) {
            for (String suffix : List.of("", ".link", ".idx")) {
                disk.delete(ModelMirror.DIR.resolve("0001").resolve(lost + suffix));
            }
        }
        mirror = new ModelMirror(disk);

        assertThat(resolve("replica", "binlog.000002", 4)).startsWith("BehindDamage");

        // A search may wait for a thread, and then still has the view from before the repair.
        StoreView before = mirror.view();
        mirror.repair(mirror.segment("binlog.000001"), old.file("binlog.000001"), old.file("binlog.000002"));

        assertThat(resolve(before, "replica", "binlog.000002", 4)).startsWith("BehindDamage");
    }

    private String resolve(String client, String file, long offset) throws IOException {
        return resolve(mirror.view(), client, file, offset);
    }

    private String resolve(StoreView view, String client, String file, long offset) throws IOException {
        FileNameResolver.Resolution resolution = FileNameResolver.resolve(
                view,
                new Position(file, offset),
                Starts.peer(client, Starts.request(file, offset)),
                new PositionStart.StoredContents(
                        mirror.store().reader(), new Placements(mirror.store().reader())));
        return resolution instanceof Refusal refusal ? Starts.describe(refusal) : resolution.toString();
    }
}
