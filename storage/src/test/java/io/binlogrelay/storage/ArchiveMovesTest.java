package io.binlogrelay.storage;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Archive;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashSet;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The store's side of the archive: where its files are, and from where each is read. */
class ArchiveMovesTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final Set<String> archived = new HashSet<>();

    @AutoClose
    private final ModelMirror mirror = new ModelMirror(disk);

    /** A second store stands in for the archive. */
    @AutoClose
    private final ModelMirror copies = new ModelMirror(new FakeDisk());

    private boolean away;
    private ArchiveMoves moves;
    private Segment first;
    private Segment second;

    @BeforeEach
    void storeThreeFiles() throws IOException {
        log.commitAny(3).rotate().commitAny(3).rotate().commitAny(3);
        copies.follow(log);
        moves = mirror.follow(log).store().archiveMoves();
        moves.attach(new Copies());
        first = mirror.segment("binlog.000001");
        second = mirror.segment("binlog.000002");
    }

    @Test
    void aFileThatLeavesTheDiskStaysListedAndIsReadFromTheArchive() throws IOException {
        archived.add(first.name());

        moves.moveOutBefore(second, file -> Place.ARCHIVE);

        assertThat(disk.size(ModelMirror.path(first.name()))).isNegative();
        assertThat(mirror.view().archivedSegments()).containsExactly(first);
        assertThat(mirror.view().purged()).isEqualTo(GtidSet.EMPTY);
        assertThat(mirror.read(first)).isEqualTo(log.file(first.name()).bytes());
    }

    @Test
    void anArchiveThatIsAwayMakesNoFileDamaged() throws IOException {
        archived.add(first.name());
        moves.moveOutBefore(second, file -> Place.ARCHIVE);
        away = true;

        assertThatThrownBy(() -> mirror.read(first)).isInstanceOf(ArchiveUnavailableException.class);
        assertThat(mirror.view().damaged()).isEmpty();
    }

    @Test
    void aDamagedLocalFileIsReadFromTheArchive() throws IOException {
        archived.add(first.name());
        disk.flipBit(ModelMirror.path(first.name()), 200);

        assertThat(mirror.read(first)).isEqualTo(log.file(first.name()).bytes());
    }

    @Test
    void aGapIsNotReadUntilTheArchiveHasIt() throws IOException {
        moves.moveOutBefore(second, file -> Place.MISSING);
        assertThatThrownBy(() -> mirror.read(first))
                .isInstanceOf(BinlogFault.class)
                .hasMessageContaining("neither on the disk nor in the archive");
        assertThat(mirror.view().purgedForGood()).isEqualTo(GtidSet.EMPTY);

        archive(first);

        assertThat(mirror.view().damaged()).isEmpty();
        assertThat(mirror.read(first)).isEqualTo(log.file(first.name()).bytes());
    }

    @Test
    void aFileThatIsFetchedAgainLiesAsideUntilItIsArchivedAndIsNeverCalledPurged() throws IOException {
        moves.moveOutBefore(second, file -> Place.MISSING);
        mirror.repair(first, log.file(first.name()), log.file(second.name()));
        assertThat(mirror.view().aside()).containsExactly(first);
        assertThat(mirror.read(first)).isEqualTo(log.file(first.name()).bytes());

        archive(first);

        assertThat(disk.files(ModelMirror.DIR))
                .noneMatch(path -> path.toString().contains(first.name()));
        assertThat(mirror.view().purged()).isEqualTo(GtidSet.EMPTY);
    }

    private void archive(Segment file) throws IOException {
        archived.add(file.name());
        moves.nowArchived(
                Map.of(file, new ArchivedFile(file.generation(), file.name(), null, file.size(), Place.ARCHIVE)));
    }

    private final class Copies implements Archive {
        @Override
        public boolean holds(Segment segment) {
            return archived.contains(segment.name());
        }

        @Override
        public FileFacts facts(Segment segment) throws IOException {
            return copies.store().reader().facts(copies.segment(segment.name()));
        }

        @Override
        public CommitTimes commitTimes(Segment segment) throws IOException {
            return CommitTimes.of(index(segment));
        }

        @Override
        public FileIndex index(Segment segment) throws IOException {
            if (away) {
                throw new ArchiveUnavailableException("the archive is away", null);
            }
            return copies.store().reader().index(copies.segment(segment.name()));
        }

        @Override
        public @Nullable FileIndex indexInMemory(Segment segment) {
            return null;
        }

        @Override
        public void read(Segment segment, Block block, ByteBuffer into) {
            into.clear()
                    .put(log.file(segment.name()).bytes(), (int) block.start(), block.length())
                    .flip();
        }

        @Override
        public boolean mayHaveEarlierFiles() {
            return false;
        }

        @Override
        public boolean takesRefetchedFile() {
            return true;
        }

        @Override
        public boolean mayYetGet(Segment segment) {
            return false;
        }
    }
}
