package io.binlogrelay.storage;

import static io.binlogrelay.storage.testing.ModelMirror.path;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.channels.ClosedChannelException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A store of five files, the last two of several blocks each, that has just been closed so that none is in memory. */
class ReadErrorTest {
    private static final String CLOSED = "binlog.000004";
    private static final String ACTIVE = "binlog.000005";
    private static final int IN_THE_MIDDLE = 400_000;

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1));

    @BeforeEach
    void storeFiveFiles() throws IOException {
        log.commitAny(1).rotate().rotate();
        for (int file = 0; file < 2; file++) {
            log.rotate();
            for (int i = 0; i < 8; i++) {
                log.commitRows(100_000);
            }
        }
        mirror.follow(log).close();
    }

    @ParameterizedTest
    @ValueSource(strings = {CLOSED, ACTIVE})
    void aBadSectorIsDamageAndARepairMendsIt(String name) throws IOException {
        Segment segment = mirror.segment(name);
        disk.spoil(path(name), IN_THE_MIDDLE);

        assertThatThrownBy(() -> mirror.read(segment))
                .isInstanceOf(BinlogFault.class)
                .hasMessageContainingAll(name, "Input/output error");
        assertThat(mirror.view().damaged()).containsExactly(segment);
        assertThat(mirror.store().repairs().readsAgain(segment)).isFalse();

        assertWholeAfterFollowing();
    }

    @Test
    void anIndexThatEndsAtABadSectorDoesNotCallTheRestMissing() throws IOException {
        Segment segment = mirror.segment(CLOSED);
        disk.delete(path(CLOSED + ".idx"));
        disk.spoil(path(CLOSED), IN_THE_MIDDLE);

        assertThatThrownBy(() -> mirror.store().reader().wholeIndex(segment))
                .isInstanceOfSatisfying(
                        BinlogFault.class,
                        fault -> assertThat(ReadFaults.includes(fault)).isTrue())
                .hasMessageContaining("Input/output error");
    }

    static List<IOException> faultsOfTheFile() {
        return List.of(
                new FileSystemException("f", null, "Input/output error"),
                new FileSystemException("f", null, "Structure needs cleaning"),
                new IOException("Eingabe-/Ausgabefehler"),
                new AccessDeniedException("f"));
    }

    @ParameterizedTest
    @MethodSource("faultsOfTheFile")
    void aFileThatReadsAgainIsSoundEvenIfItWasLost(IOException failure) throws IOException {
        Segment segment = mirror.segment(CLOSED);
        failReads(CLOSED, failure);
        assertThatThrownBy(() -> mirror.read(segment)).isInstanceOf(BinlogFault.class);
        mirror.store().repairs().giveUp(segment);

        disk.heal();

        assertThat(mirror.store().repairs().readsAgain(segment)).isTrue();
        assertThat(mirror.view().damaged()).isEmpty();
    }

    @Test
    void aFileThatReadsAgainWithAChangedByteStaysDamaged() throws IOException {
        Segment segment = mirror.segment(CLOSED);
        failReads(CLOSED, new IOException("Input/output error"));
        assertThatThrownBy(() -> mirror.read(segment)).isInstanceOf(BinlogFault.class);
        disk.heal();
        disk.flipBit(path(CLOSED), IN_THE_MIDDLE);

        assertThat(mirror.store().repairs().readsAgain(segment)).isFalse();
    }

    static List<IOException> faultsOfTheProcess() {
        return List.of(
                new FileSystemException("f", null, "Too many open files"),
                new FileSystemException("f", null, "Too many open files in system"),
                new IOException("Cannot allocate memory"),
                new ClosedChannelException());
    }

    @ParameterizedTest
    @MethodSource("faultsOfTheProcess")
    void aShortageMarksNothingAndMovesNothing(IOException failure) throws IOException {
        List<Path> files = disk.files(ModelMirror.DIR);
        for (String name : List.of(ACTIVE, ACTIVE + ".link")) {
            failReads(name, failure);
            assertThatThrownBy(mirror::store).isSameAs(failure);
        }
        disk.heal();
        Segment segment = mirror.segment(CLOSED);
        for (String name : List.of(CLOSED + ".idx", CLOSED)) {
            failReads(name, failure);
            assertThatThrownBy(() -> mirror.read(segment)).isSameAs(failure);
        }

        assertThat(mirror.view().damaged()).isEmpty();
        assertThat(disk.files(ModelMirror.DIR)).isEqualTo(files);
    }

    @Test
    void aSingleReadErrorIsNoDamage() throws IOException {
        Segment segment = mirror.segment(CLOSED);
        AtomicInteger reads = new AtomicInteger();
        disk.sabotageReads((operation, path) -> {
            if (path.equals(path(CLOSED)) && reads.incrementAndGet() == 4) {
                throw new IOException("Input/output error");
            }
        });

        assertThat(mirror.read(segment)).hasSize(log.file(CLOSED).size());
        assertThat(reads).hasValueGreaterThan(4);
    }

    @Test
    void anUnreadableIndexIsRebuiltAndSaved() throws IOException {
        disk.spoil(path(CLOSED + ".idx"), 10);

        assertThat(mirror.read(mirror.segment(CLOSED))).hasSize(log.file(CLOSED).size());

        assertThat(mirror.view().damaged()).isEmpty();
        assertThat(disk.readAll(path(CLOSED + ".idx"))).isNotEmpty();
    }

    @Test
    void anIndexThatIsRebuiltDuringAPurgeIsNotLeftBehind() throws IOException {
        BinlogStore store = mirror.store();
        Segment segment = mirror.segment(CLOSED);
        disk.tamper(path(CLOSED + ".idx"), null);
        disk.sabotage((operation, path) -> {
            disk.heal();
            store.purgeBefore(store.view().active());
        });

        store.reader().index(segment);

        assertThat(segment.isPurged()).isTrue();
        assertThat(disk.size(path(CLOSED + ".idx"))).isNegative();
    }

    @ParameterizedTest
    @ValueSource(strings = {CLOSED, ACTIVE})
    void anUnreadableLinkIsWrittenAgainAtStartUp(String name) throws IOException {
        Instant begun = mirror.segment(name).link().begun();
        mirror.close();
        disk.spoil(path(name + ".link"), 10);

        assertThat(mirror.view().damaged()).isEmpty();

        assertThat(disk.isSpoiled(path(name + ".link"))).isFalse();
        mirror.close();
        assertThat(mirror.segment(name).link().begun()).isEqualTo(begun);
        assertThat(mirror.view().executed()).isEqualTo(log.executed());
    }

    @ParameterizedTest
    @ValueSource(ints = {0, IN_THE_MIDDLE})
    void startUpKeepsAnUnreadableActiveFileAndFetchesItAgain(int offset) throws IOException {
        byte[] stored = disk.bytes(path(ACTIVE));
        disk.spoil(path(ACTIVE), offset);

        assertWholeAfterFollowing();

        assertThat(disk.bytes(path(ACTIVE + (offset == 0 ? ".cut-at-0" : ".unreadable"))))
                .isEqualTo(stored);
    }

    @Test
    void startUpKeepsEveryTransactionBeforeABadSector() throws IOException {
        disk.spoil(path(ACTIVE), 150_000);

        assertThat(mirror.view().end().offset())
                .isEqualTo(log.active().transactions().get(0).end());
    }

    @ParameterizedTest
    @ValueSource(strings = {ACTIVE, ACTIVE + ".link"})
    void startUpGivesNothingUpForReadErrorsThatPass(String name) throws IOException {
        List<Path> files = disk.files(ModelMirror.DIR);
        AtomicInteger failures = new AtomicInteger(9);
        disk.sabotage((operation, path) -> assertThat(operation).isEqualTo("syncFolder"));
        disk.sabotageReads((operation, path) -> {
            if (path.equals(path(name)) && failures.getAndDecrement() > 0) {
                throw new IOException("Input/output error");
            }
        });

        assertThat(mirror.view().end().offset()).isEqualTo(log.active().size());
        assertThat(disk.files(ModelMirror.DIR)).isEqualTo(files);
    }

    @Test
    void startUpGivesNothingUpIfTheWholeDiskBeginsToFail() {
        List<Path> files = disk.files(ModelMirror.DIR);
        disk.sabotageReads((first, reached) -> {
            if (reached.equals(path(ACTIVE))) {
                disk.sabotageReads((operation, path) -> {
                    throw new IOException("Input/output error");
                });
            }
        });

        assertThatThrownBy(mirror::store).hasMessageContaining("Other files fail too");
        assertThat(disk.files(ModelMirror.DIR)).isEqualTo(files);
    }

    @Test
    void startUpFindsAnUnreadableOldestFile() throws IOException {
        disk.spoil(path("binlog.000001"), 10);

        assertThat(mirror.view().damaged()).containsExactly(mirror.segment("binlog.000001"));
        assertWholeAfterFollowing();
    }

    @Test
    void startUpLeavesADiskAloneThatCanReadNoBinlog() {
        List<Path> files = disk.files(ModelMirror.DIR);
        log.files().forEach(file -> disk.spoil(path(file.name()), 0));

        assertThatThrownBy(mirror::store).hasMessageContainingAll("Input/output error", "Check the disk");
        assertThat(disk.files(ModelMirror.DIR)).isEqualTo(files);
    }

    @Test
    void aLeftoverThatCannotBeDeletedDoesNotStopStartUp() throws IOException {
        disk.tamper(path("binlog.000000.idx"), new byte[1]);
        disk.pin(path("binlog.000000.idx"));

        assertThat(mirror.view().segments()).hasSize(5);
    }

    @Test
    void startUpWaitsOutAShortOutage() throws IOException {
        disk.sabotageReads((operation, path) -> {
            if (path.toString().matches(".*binlog\\.\\d+") && disk.paused().toSeconds() < 5) {
                throw new IOException("Input/output error");
            }
        });

        assertThat(mirror.view().end().offset()).isEqualTo(log.active().size());
        assertThat(mirror.view().damaged()).isEmpty();
    }

    @Test
    void readErrorsNeverEmptyTheStore() throws IOException {
        mirror.store().purgeBefore(mirror.view().active());
        mirror.close();
        List<Path> files = disk.files(ModelMirror.DIR);
        disk.spoil(path(ACTIVE), 0);

        assertThatThrownBy(mirror::store).hasMessageContaining("every stored file");
        assertThat(disk.files(ModelMirror.DIR)).isEqualTo(files);
    }

    @Test
    void startUpSaysHowMuchDiskItNeedsAndTakesNone() {
        List<Path> files = disk.files(ModelMirror.DIR);
        disk.spoil(path(ACTIVE), IN_THE_MIDDLE);
        disk.leaveFreeUntilDeleted(100_000);

        assertThatThrownBy(mirror::store).hasMessageContainingAll(ACTIVE, "bytes of free disk");
        assertThat(disk.files(ModelMirror.DIR)).isEqualTo(files);
    }

    @ParameterizedTest
    @ValueSource(strings = {"link", "rename"})
    void aPowerCutWhileTheActiveFileIsSetAsideKeepsItsSoundPart(String struck) throws IOException {
        disk.spoil(path(ACTIVE), 150_000);
        disk.sabotage((operation, path) -> {
            if (operation.equals(struck)) {
                throw disk.kill();
            }
        });
        assertThatThrownBy(mirror::store).isInstanceOf(FakeDisk.Killed.class);
        disk.heal();
        disk.losePower(new Random(1), false);

        assertThat(mirror.view().end().offset())
                .isEqualTo(log.active().transactions().get(0).end());
    }

    @Test
    void aSecondIncidentDoesNotOverwriteWhatTheFirstKept() throws IOException {
        for (int incident = 0; incident < 2; incident++) {
            disk.spoil(path(ACTIVE), IN_THE_MIDDLE);
            assertWholeAfterFollowing();
            mirror.close();
        }

        assertThat(disk.files(ModelMirror.DIR)).contains(path(ACTIVE + ".unreadable"), path(ACTIVE + ".2.unreadable"));
    }

    private void failReads(String name, IOException failure) {
        disk.sabotageReads((operation, path) -> {
            if (path.equals(path(name))) {
                throw failure;
            }
        });
    }

    private void assertWholeAfterFollowing() throws IOException {
        mirror.follow(log).close();
        assertThat(mirror.view().segments()).hasSize(5);
        for (Segment segment : mirror.view().segments()) {
            assertThat(mirror.read(segment)).isEqualTo(log.file(segment.name()).bytes());
        }
    }
}
