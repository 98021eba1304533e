package io.binlogrelay.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.OptionalLong;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The active file has a changed byte in its first block, which is no longer in memory. */
class RepairsTest {
    private static final Path FIRST = ModelMirror.path("binlog.000001");

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final ModelFile file = log.active();
    private Segment segment;
    private Repairs repairs;
    private StoreWriter writer;

    @BeforeEach
    void damageTheActiveFile() throws IOException {
        log.commitRows(600_000);
        log.commitRows(10);
        mirror.follow(log).close();
        segment = mirror.view().active();
        repairs = mirror.store().repairs();
        writer = mirror.store().writer();
        writer.settle();
        disk.flipBit(FIRST, 1000);
        assertThatThrownBy(() -> mirror.read(segment)).isInstanceOf(BinlogFault.class);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCopyMadeBesideTheWriterGetsWhatWasAppendedMeanwhile(boolean rotates) throws IOException {
        assertThat(repairs.activeComesFirst()).isFalse();
        Repair copy = filled(segment, file.bytes());
        commit(300_000);
        assertThat(copy.check(null)).isEmpty();
        repairs.leaveReady(copy);
        commit(300_000);
        if (rotates) {
            int end = file.size();
            log.rotate();
            append(file, end);
            writer.beginFile(log.active().name(), true);
            append(log.active(), 4);
        }

        assertThat(repairs.installReadyCopy()).isEqualTo(segment);

        assertThat(disk.durableBytes(FIRST)).isEqualTo(file.bytes());
        assertThat(mirror.view().damaged()).isEmpty();
        int open = disk.openFiles();
        repairs.releaseReplacedFile();
        assertThat(disk.openFiles()).as("the writer left the old file open").isEqualTo(open - 1);
        mirror.follow(log.commitAny(2)).close();
        assertThat(mirror.read(mirror.view().active())).isEqualTo(log.active().bytes());
    }

    @Test
    void aCopyThatCannotCatchUpMakesTheWriterWaitForTheNext() throws IOException {
        repairs.leaveReady(filled(segment, file.bytes()));
        int end = file.size();
        commit(6_000_000);
        disk.spoil(FIRST, end + 10);

        assertThatThrownBy(repairs::installReadyCopy).hasMessageContaining("Input/output error");

        assertThat(repairs.activeComesFirst()).isTrue();
        assertThat(disk.files(FIRST.getParent()))
                .noneMatch(path -> path.toString().endsWith(".part"));
    }

    @Test
    void theActiveFilesRepairComesFirstOnceAFailedSyncHasLostBytes() throws IOException {
        commit(6_000_000);
        disk.sabotage((operation, path) -> {
            throw new IOException("Input/output error");
        });
        assertThatThrownBy(writer::sync).hasMessage("Input/output error");
        disk.evict(FIRST);
        disk.heal();
        writer.settle();

        assertThat(repairs.activeComesFirst()).isTrue();
    }

    @Test
    void noCopyIsBegunThatWouldFillTheDisk() {
        disk.leaveFree(segment.size());

        assertThatThrownBy(() -> repairs.begin(segment)).hasMessageContaining("free disk");
    }

    @Test
    void twoCopiesOfOneFileKeepApartAndOnlyTheFirstIsInstalled() throws IOException {
        Repair late = filled(segment, file.bytes());
        Repair abandoned = repairs.begin(segment);
        try (Repair first = filled(segment, file.bytes())) {
            abandoned.close();
            assertThat(first.install(null)).isTrue();
        }
        repairs.leaveReady(late);

        assertThat(repairs.installReadyCopy()).isNull();
        assertThat(disk.durableBytes(FIRST)).isEqualTo(file.bytes());
    }

    @Test
    void withoutChecksumsOnlyTheIndexVouchesForACopy() throws IOException {
        ModelFile plain = log.rotate(Checksum.NONE).active();
        log.commitRows(5000);
        Segment stored = mirror.follow(log.rotate()).segment(plain.name());
        byte[] changed = plain.bytes();
        changed[3000] ^= 1;

        try (Repair sound = filled(stored, plain.bytes());
                Repair flipped = filled(stored, changed)) {
            assertThat(sound.check(null)).isEmpty();
            assertThat(flipped.check(null)).isNotEqualTo(OptionalLong.empty());
        }
    }

    /** The changed byte lies in the first block, or in the last one, which the index holds in memory. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void withoutChecksumsACopyAlsoReplacesAnIndexThatWasMadeFromChangedBytes(boolean inLastBlock) throws IOException {
        ModelFile plain = log.rotate(Checksum.NONE).active();
        log.commitRows(600_000);
        log.commitRows(5000);
        mirror.follow(log).close();
        Path path = ModelMirror.path(plain.name());
        disk.flipBit(path, inLastBlock ? plain.size() - 1000 : 1000);
        Segment active = mirror.view().active();
        assertThat(mirror.read(active)).as("start-up cannot see the change").isEqualTo(disk.bytes(path));
        disk.flipBit(path, 300_000);
        assertThatThrownBy(() -> mirror.read(active)).isInstanceOf(BinlogFault.class);
        FileIndex old = active.activeIndex();

        mirror.follow(log);

        assertThat(mirror.read(active)).isEqualTo(plain.bytes());
        if (!inLastBlock) {
            assertThatThrownBy(() -> mirror.store().reader().read(active, old, 1000))
                    .isInstanceOf(BinlogFault.class);
            assertThat(active.damage())
                    .as("a reader with the old index marks nothing")
                    .isNull();
        }
        mirror.follow(log.commitAny(1).rotate()).close();
        assertThat(mirror.read(mirror.segment(plain.name()))).isEqualTo(plain.bytes());
    }

    @Test
    void withoutChecksumsTwoCopiesOfAGrowingFileCanAgree() throws IOException {
        ModelFile plain = log.rotate(Checksum.NONE).active();
        log.commitRows(600_000);
        mirror.follow(log).close();
        disk.flipBit(ModelMirror.path(plain.name()), 1000); // Start-up makes the index from this.
        Segment active = mirror.view().active();
        repairs = mirror.store().repairs();
        OptionalLong first = digestOf(active, plain.bytes());

        log.commitRows(400_000);
        mirror.follow(log);
        byte[] changed = plain.bytes();
        changed[400_000] ^= 1;

        assertThat(first).isPresent().isEqualTo(digestOf(active, plain.bytes()));
        assertThat(first).isNotEqualTo(digestOf(active, changed));
    }

    private OptionalLong digestOf(Segment of, byte[] bytes) throws IOException {
        try (Repair copy = filled(of, bytes)) {
            return copy.check(null);
        }
    }

    private Repair filled(Segment of, byte[] bytes) throws IOException {
        Repair copy = repairs.begin(of);
        copy.append(ByteBuffer.wrap(bytes).position(4));
        return copy;
    }

    private void commit(int rowBytes) throws IOException {
        append(file, log.commitRows(rowBytes).start());
    }

    private void append(ModelFile from, int offset) throws IOException {
        writer.append(ByteBuffer.wrap(from.bytes()).position(offset));
        writer.publish();
    }
}
