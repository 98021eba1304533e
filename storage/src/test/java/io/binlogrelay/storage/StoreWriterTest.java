package io.binlogrelay.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StoreWriterTest {
    private static final Path FIRST = ModelMirror.DIR.resolve("0001/binlog.000001");
    private static final GtidSet BACKUP = GtidSet.parse("bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:1-9");

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(2);
    private StoreWriter writer;

    @BeforeEach
    void mirrorTwoTransactions() throws IOException {
        writer = mirror.follow(log).store().writer();
        writer.sync();
    }

    @Test
    void keepsWrittenVisibleAndDurableApart() throws IOException {
        ModelFile.Placed whole = log.commitRows(10);
        ModelFile.Placed open = log.commitRows(900_000);
        append(log.active(), whole.start(), open.end() - 1);

        assertThat(mirror.view().end().offset()).isEqualTo(whole.start());
        writer.publish();
        assertThat(disk.size(FIRST))
                .as("a large transaction goes to disk as it comes")
                .isGreaterThan(700_000);
        assertThat(mirror.view().end().offset()).isEqualTo(whole.end());
        assertThat(writer.isDurable()).isFalse();
        assertThat(writer.sync()).isEqualTo(new Position("binlog.000001", whole.end()));

        writer.settle();
        assertThat(disk.durableBytes(FIRST))
                .isEqualTo(Arrays.copyOf(log.active().bytes(), whole.end()));
        assertThat(writer.writtenEnd()).isEqualTo(whole.end());
    }

    @Test
    void servesOnWithAFullDiskAndResumesWhenThereIsRoom() throws IOException {
        byte[] before = log.active().bytes();
        log.commitRows(5000);
        disk.leaveFree(1000);

        for (int attempt = 0; attempt < 2; attempt++) {
            assertThatThrownBy(() -> mirror.follow(log)).hasMessageContaining("No space");
            assertThat(mirror.read(mirror.view().active())).isEqualTo(before);
        }
        disk.heal();
        mirror.follow(log);
        assertThat(disk.bytes(FIRST)).isEqualTo(log.active().bytes());
    }

    @Test
    void writesAgainWhatAFailedFsyncMayHaveLost() throws IOException {
        failSyncOf(log.commitRows(300_000));
        disk.heal();

        writer.settle();

        assertThat(Arrays.mismatch(disk.durableBytes(FIRST), log.active().bytes()))
                .isEqualTo(-1);
    }

    /** An operator's likely answer to a failing disk. The new process reads sound bytes from the kernel's cache. */
    @Test
    void leavesNoLostPagesLookingWrittenForTheNextProcess() throws IOException {
        failSyncOf(log.commitRows(3000));
        assertThatThrownBy(writer::settle).hasMessage("Input/output error");
        disk.heal();
        disk.restart();
        mirror.abandon();

        mirror.store().writer().settle();

        assertThat(disk.durableBytes(FIRST)).isEqualTo(log.active().bytes());
    }

    @Test
    void fetchesTheActiveFileAgainIfLostPagesAreInNoMemory() throws IOException {
        ModelFile.Placed placed = log.commitRows(5_000_000);
        append(log.active(), placed.start(), placed.end());
        writer.publish();
        disk.sabotage((operation, path) -> {
            throw new IOException("Input/output error");
        });
        assertThatThrownBy(writer::sync).hasMessage("Input/output error");
        disk.evict(FIRST);
        disk.heal();

        writer.settle();
        assertThat(mirror.view().active().damage()).isNotNull();

        mirror.follow(log.commitAny(1));
        writer.sync();
        assertThat(mirror.view().active().damage()).isNull();
        assertThat(Arrays.mismatch(disk.durableBytes(FIRST), log.active().bytes()))
                .isEqualTo(-1);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "../binlog.000002",
                "/etc/x.000002",
                "binlog",
                "binlog.000002.idx",
                "a\nb.000002",
                "",
                "binlog.000001"
            })
    void makesNoFileOfANameThatIsNoNewBinlog(String name) {
        assertThatThrownBy(() -> writer.beginFile(name, true)).isInstanceOf(BinlogFault.class);
    }

    @Test
    void refusesToLeaveAFileInsideATransaction() throws IOException {
        ModelFile.Placed placed = log.commitRows(10);
        append(log.active(), placed.start(), placed.end() - 31);

        assertThatThrownBy(() -> begin(log.executed(), true))
                .hasMessageContainingAll(
                        "in the middle of a transaction", placed.transaction().toString());
    }

    @Test
    void beginsAGenerationWhenAnEarlierBaseNameIsNumberedAnew() throws IOException {
        mirror.follow(log.restart("other").commitAny(1));
        Position end = mirror.view().originEnd();
        ModelFile again = new ModelFile("binlog.000001", 1, Checksum.CRC32, log.executed());

        writer.beginFile(again.name(), true);
        append(again, 4, again.size());
        mirror.close();

        assertThat(mirror.view().damaged()).isEmpty();
        assertThat(mirror.view().segments())
                .extracting(Segment::servedName)
                .containsExactly("binlog.000001", "other.000001", "zz-0002-11111111-binlog.000001");
        assertThat(mirror.view().current().manifest().handover())
                .isEqualTo(new Manifest.Handover(end, log.executed(), true));
    }

    /** A parent relay's generation can end with such a file, so no next one shows that it is whole. */
    @Test
    void storesAFileWithoutPreviousGtidsWhenToldThatItHasEnded() throws IOException {
        ModelFile died = log.dieAtStart(false).file("binlog.000002");
        writer.beginFile(died.name(), true);
        append(died, 4, died.size());
        assertThat(mirror.view().active().name()).isEqualTo("binlog.000001");

        writer.endFile();

        assertThat(mirror.view().originEnd()).isEqualTo(new Position(died.name(), died.size()));
    }

    @Test
    void aFileWhoseBeginningIsDamagedDoesNotStopAPurge() throws IOException {
        mirror.follow(log.rotate().commitAny(1).rotate().commitAny(3000));
        ModelFile died = log.dieAtStart(false).file("binlog.000004");
        writer.beginFile(died.name(), true);
        append(died, 4, died.size());
        writer.endFile();
        // A read error that passes makes the store read the file's index again, and find the changed bit.
        Segment damaged = mirror.segment("binlog.000003");
        Path path = ModelMirror.path(damaged.name());
        disk.spoil(path, 30);
        assertThatThrownBy(() -> mirror.read(damaged)).isInstanceOf(BinlogFault.class);
        disk.heal();
        disk.flipBit(path, 30);
        disk.tamper(DataFolder.indexOf(path), null);
        assertThat(mirror.store().repairs().readsAgain(damaged)).isFalse();

        assertThat(mirror.store().purgeBefore(mirror.view().active()))
                .map(Segment::name)
                .containsExactly("binlog.000001");
    }

    @Test
    void aPurgeLeavesAFileThatStartUpKeeps() throws IOException {
        mirror.follow(log.rotate().commitAny(1));
        ModelFile died = log.dieAtStart(false).file("binlog.000003");
        writer.beginFile(died.name(), true);
        append(died, 4, died.size());
        writer.endFile();

        assertThat(mirror.store().purgeBefore(mirror.view().active()))
                .map(Segment::name)
                .containsExactly("binlog.000001");
        mirror.close();

        assertThat(mirror.view().executed()).isEqualTo(log.executed());
    }

    @Test
    void refusesToJumpOverGtidsThatTheSourcePurged() {
        assertThatThrownBy(() -> begin(log.executed().union(BACKUP), false)).hasMessageContaining("purged " + BACKUP);
        assertThat(disk.files(FIRST.getParent()))
                .noneMatch(path -> path.toString().contains("000002"));
    }

    @Test
    void countsGtidsThatNoFileHoldsAsExecutedAndPurged() throws IOException {
        mirror.follow(log.claim(BACKUP).commitAny(1)).close();

        assertThat(mirror.view().purged()).isEqualTo(BACKUP);
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
    }

    @Test
    void purgesUnderAReaderWithoutCallingItDamage() throws IOException {
        mirror.follow(log.rotate().commitAny(1).rotate()).close();
        Segment old = mirror.segment("binlog.000002");

        assertThat(mirror.store().purgeBefore(mirror.view().active())).hasSize(2);

        assertThatThrownBy(() -> mirror.read(old)).isInstanceOf(PurgedException.class);
        assertThat(old.damage()).isNull();
        assertThat(mirror.view().purged()).isEqualTo(log.executed());
        assertThat(disk.list(FIRST.getParent()))
                .containsExactly("binlog.000003", "binlog.000003.link", "source.properties", "source.variables");
    }

    @Test
    void refusesASecondThread() {
        assertThatThrownBy(CompletableFuture.supplyAsync(writer::isDurable)::join)
                .hasCauseInstanceOf(AssertionError.class);
    }

    @Test
    void refusesToWriteBeforeItHasSettled() throws IOException {
        mirror.close();
        StoreWriter fresh = mirror.store().writer();

        assertThatThrownBy(() -> fresh.append(ByteBuffer.allocate(1))).isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> fresh.beginFile("binlog.000002", true)).isInstanceOf(IllegalStateException.class);
    }

    private void failSyncOf(ModelFile.Placed placed) throws IOException {
        append(log.active(), placed.start(), placed.end());
        writer.publish();
        disk.sabotage((operation, path) -> {
            if (operation.equals("sync")) {
                throw new IOException("Input/output error");
            }
        });
        assertThatThrownBy(writer::sync).hasMessage("Input/output error");
        assertThat(writer.isDurable()).isFalse();
    }

    private void begin(GtidSet previous, boolean adjacent) throws IOException {
        ModelFile file = new ModelFile("binlog.000002", 1, Checksum.CRC32, previous);
        writer.beginFile(file.name(), adjacent);
        append(file, 4, file.size());
    }

    private void append(ModelFile file, int from, int to) throws IOException {
        writer.append(ByteBuffer.wrap(file.bytes(), from, to - from));
    }
}
