package io.binlogrelay.storage.recovery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.IndexFile;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Start-up from the active file's checkpoint must come to what a scan of the whole file would, and read less. */
class CheckpointTest {
    private static final int MIB = 1 << 20;

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1));

    @ParameterizedTest
    @ValueSource(ints = {8, 32})
    void readsAFewBlocksAfterAKillWhateverTheFilesSize(int mebibytes) throws IOException {
        follow(mebibytes);
        disk.restart();
        mirror.abandon();

        assertStartsFromCheckpoint();
    }

    @Test
    void goesOnWithTheJournalAfterARestart() throws IOException {
        follow(3).close();
        byte[] before = disk.bytes(journal());
        follow(8).close();

        assertThat(disk.bytes(journal())).startsWith(before);
        assertStartsFromCheckpoint();
    }

    @Test
    void makesOneForAFileThatAnEarlierReleaseWrote() throws IOException {
        follow(8).close();
        disk.tamper(journal(), null);

        assertThat(readsAtStart()).isGreaterThan(32);
        mirror.follow(log).close();
        assertStartsFromCheckpoint();
    }

    /** The first release removes every such name that is not a stored file's own index. */
    @Test
    void hasANameThatAnEarlierReleaseTakesForALeftover() {
        assertThat(journal().toString()).endsWith(".idx");
        assertThat(journal()).isNotEqualTo(DataFolder.indexOf(binlog()));
    }

    @Test
    void coversOnlyWhatIsSynced() throws IOException {
        StoreWriter writer = follow(2).store().writer();
        int syncedEnd = (int) writer.sync().offset();
        commit(3);
        writer.append(ByteBuffer.wrap(log.active().bytes()).position(syncedEnd));
        writer.publish();

        assertThat(checkpointEnd()).isLessThanOrEqualTo(syncedEnd);

        disk.sabotage((operation, path) -> {
            if (operation.equals("sync")) {
                throw new IOException("Input/output error");
            }
        });
        assertThatThrownBy(writer::sync).isInstanceOf(IOException.class);
        assertThat(checkpointEnd()).isLessThanOrEqualTo(syncedEnd);
    }

    @Test
    void takesWhatIsLeftOfAJournalThatIsCutOrChanged() throws IOException {
        follow(3).close();
        byte[] whole = disk.bytes(journal());

        for (int at = 0; at < whole.length; at++) {
            byte[] changed = whole.clone();
            changed[at] ^= 1;
            for (byte[] bad : new byte[][] {Arrays.copyOf(whole, at), changed}) {
                Checkpoint left = Checkpoint.newest(bad, Long.MAX_VALUE);
                assertThat(left == null ? 0 : left.journalBytes()).isLessThanOrEqualTo(at);
                if (at % 200 == 0) {
                    disk.tamper(journal(), bad);
                    assertAsScanned();
                    mirror.close();
                }
            }
        }
    }

    /** As in a backup whose journal was copied later than its binlog. */
    @Test
    void forgetsForGoodTheEntriesPastTheEndOfAShorterFile() throws IOException {
        follow(6).close();
        disk.tamper(binlog(), Arrays.copyOf(disk.bytes(binlog()), 4 * MIB));

        assertAsScanned();
        assertThat(Checkpoint.newest(disk.durableBytes(journal()), Long.MAX_VALUE)
                        .last()
                        .end())
                .isBetween(2L * MIB, 4L * MIB);
    }

    @Test
    void removesTheJournalOfAnotherFileOfThatName() throws IOException {
        log.rotate(Checksum.NONE);
        follow(3).close();
        byte[] stale = disk.bytes(journal());
        FakeDisk otherDisk = new FakeDisk();
        ModelLog other = new ModelLog(1, new Random(1)).rotate(Checksum.NONE).commitAny(1);
        for (int i = 0; i < 4; i++) {
            other.commitRows(MIB);
        }
        new ModelMirror(otherDisk).follow(other).close();
        disk.tamper(binlog(), otherDisk.bytes(binlog()));
        disk.tamper(journal(), stale);

        assertThat(verify()).isEmpty();
        assertAsScanned();
        assertThat(mirror.view().executed()).isEqualTo(other.executed());
        assertNoJournal();
    }

    @Test
    void findsAChangedByteBeforeTheCheckpointWhenItIsReadEvenWithoutEventChecksums() throws IOException {
        log.rotate(Checksum.NONE);
        follow(4).close();
        disk.flipBit(binlog(), MIB);

        assertThat(verify()).hasSize(1);
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
        assertThatThrownBy(() -> mirror.read(mirror.view().active())).isInstanceOf(BinlogFault.class);

        mirror.follow(log);
        assertThat(mirror.read(mirror.view().active())).isEqualTo(log.active().bytes());
    }

    @Test
    void cutsTheFileIfTheEventThatProvesTheSourceIsDamaged() throws IOException {
        follow(2);
        ModelFile.Placed large = stopWithCheckpointAfterLargeEvent();
        disk.flipBit(binlog(), large.start() + MIB);

        assertThat(mirror.view().active().size()).isEqualTo(large.start());
        assertNoJournal();
    }

    @Test
    void scansTheWholeFileIfTheJournalCannotBeRead() throws IOException {
        follow(2).close();
        disk.spoil(journal(), 10);

        assertAsScanned();
    }

    @Test
    void storesAllTheSameIfTheJournalCannotBeWritten() throws IOException {
        disk.sabotage((operation, path) -> {
            if (path.equals(journal())) {
                throw new IOException("No space left on device");
            }
        });

        assertThat(follow(3).view().executed()).isEqualTo(log.executed());
    }

    @Test
    void coversTheLastBatchIfThatWasSyncedBeforeItWasServed() throws IOException {
        StoreWriter writer = follow(2).store().writer();
        writer.syncBeforePublishing();
        int end = (int) writer.sync().offset();
        commit(3);
        writer.append(ByteBuffer.wrap(log.active().bytes()).position(end));
        writer.publish();

        assertThat(checkpointEnd()).isEqualTo(log.active().bytes().length);
    }

    @ParameterizedTest
    @EnumSource(Checksum.class)
    void goesOnAfterARepair(Checksum checksum) throws IOException {
        log.rotate(checksum);
        follow(4).close();
        disk.flipBit(binlog(), MIB);
        assertThatThrownBy(() -> mirror.read(mirror.view().active())).isInstanceOf(BinlogFault.class);
        mirror.follow(log);
        assertThat(mirror.view().active().repairs()).isOne();
        byte[] afterRepair = disk.bytes(journal());

        follow(4).close();

        assertThat(disk.bytes(journal())).startsWith(afterRepair);
        assertStartsFromCheckpoint();
    }

    @Test
    void fetchesAgainAChangedByteInItsLastBlockEvenWithoutEventChecksums() throws IOException {
        log.rotate(Checksum.NONE);
        follow(3).close();
        ModelFile.Placed large = stopWithCheckpointAfterLargeEvent();
        flipBitUnseenByAScan(large.end() - 100);

        assertThat(verify()).hasSize(1);
        assertThat(mirror.view().active().size()).isEqualTo(large.start());
        assertThat(mirror.follow(log).read(mirror.view().active()))
                .isEqualTo(log.active().bytes());
    }

    @Test
    void reportsAChangedByteInTheFirstBlockEvenWithoutEventChecksums() throws IOException {
        log.rotate(Checksum.NONE).commitRows(MIB / 10);
        follow(3).close();
        assertThat(warningsAtStart()).isEmpty();
        flipBitUnseenByAScan(5000);

        assertThat(verify()).singleElement().extracting(BinlogFault::offset).isEqualTo(4L);
        assertThat(warningsAtStart()).singleElement().asString().contains("set aside", "from offset 4 to");
    }

    @Test
    void goesWhenTheFileIsClosed() throws IOException {
        follow(2);
        Path journal = journal();
        assertThat(disk.size(journal)).isPositive();

        mirror.follow(log.rotate());

        assertThat(disk.size(journal)).isNegative();
    }

    private ModelMirror follow(int mebibytes) throws IOException {
        commit(mebibytes);
        return mirror.follow(log);
    }

    private void commit(int mebibytes) {
        for (int i = 0; i < 10 * mebibytes; i++) {
            log.commitAny(1).commitRows(MIB / 10);
        }
    }

    private ModelFile.Placed stopWithCheckpointAfterLargeEvent() throws IOException {
        Gtid gtid = log.nextGtid("");
        ModelFile.Placed large = log.commit(new ModelTransaction(
                gtid, List.of(Draft.gtid(gtid, 1), Draft.query("CREATE TABLE t" + "x".repeat(2 * MIB)))));
        mirror.follow(log).store().writer().sync();
        mirror.close();
        assertThat(checkpointEnd()).isEqualTo(large.end());
        return large;
    }

    private void flipBitUnseenByAScan(int offset) throws IOException {
        disk.flipBit(binlog(), offset);
        assertThat(FileScan.of(disk, binlog(), "scanned", count -> {}).fault()).isNull();
    }

    /** No read of the binlog is larger than a block. */
    private int readsAtStart() throws IOException {
        AtomicInteger reads = new AtomicInteger();
        disk.sabotageReads((operation, path) -> {
            if (operation.equals("read") && path.equals(binlog())) {
                reads.incrementAndGet();
            }
        });
        mirror.store();
        return reads.get();
    }

    private void assertStartsFromCheckpoint() throws IOException {
        assertThat(readsAtStart()).isLessThanOrEqualTo(14);
        assertAsScanned();
    }

    private void assertNoJournal() throws IOException {
        assertThat(disk.size(journal())).isNegative();
    }

    private void assertAsScanned() throws IOException {
        FileIndex scanned = FileScan.of(disk, binlog(), "scanned", count -> {}).index();
        FileIndex opened = mirror.view().active().activeIndex();
        assertThat(IndexFile.encode(opened.sealed())).isEqualTo(IndexFile.encode(scanned.sealed()));
    }

    private List<BinlogFault> verify() throws IOException {
        return Verifier.dataFolder(disk, ModelMirror.DIR, (file, done, total) -> {})
                .faults();
    }

    private List<String> warningsAtStart() throws IOException {
        return new StoreLoader(new DataFolder(disk, ModelMirror.DIR)).load().warnings();
    }

    private long checkpointEnd() {
        return Checkpoint.newest(disk.bytes(journal()), Long.MAX_VALUE).last().end();
    }

    private Path binlog() {
        return ModelMirror.path(log.active().name());
    }

    private Path journal() {
        return DataFolder.checkpointOf(binlog());
    }
}
