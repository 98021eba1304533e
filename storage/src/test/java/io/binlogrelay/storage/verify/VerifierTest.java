package io.binlogrelay.storage.verify;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.index.FileScan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files that are each sound, in sets that are not. They are those of a real MySQL 8.4. */
class VerifierTest {
    private static final Path ORIGINAL = Path.of("src/test/resources/format-1");

    @TempDir
    Path dir;

    @BeforeEach
    void copyTheFirstGeneration() throws IOException {
        Files.copy(ORIGINAL.resolve("format"), dir.resolve("format"));
        Files.createDirectory(dir.resolve("0001"));
        try (Stream<Path> files = Files.list(ORIGINAL.resolve("0001"))) {
            for (Path file : files.toList()) {
                Files.copy(file, dir.resolve(ORIGINAL.relativize(file)));
            }
        }
    }

    @Test
    void aSkippedPlainFileIsAFault() throws IOException {
        assertThat(plain(1, 2, 3).faults()).isEmpty();
        assertThat(plain(1, 3).faults())
                .singleElement()
                .asString()
                .contains("binlog.000003", "1 file(s) before it are missing");
    }

    @Test
    void saysWhatItCouldNotCheck() throws IOException {
        assertThat(plain(2, 1).notes()).anyMatch(note -> note.contains("continuity is not checked"));
        assertThat(plain(1).notes()).isEmpty();
        assertThat(plain(1, 2, 3).notes()).anyMatch(note -> note.contains("no event checksums"));
    }

    @Test
    void notesAPlainFileThatIsCutBetweenTransactions() throws IOException {
        assertThat(plain(1, 2).notes()).noneMatch(note -> note.contains("no closing event"));
        long end = FileScan.of(new LocalDisk(), file(1), "", count -> {})
                .index()
                .ending()
                .transactionsEnd();
        Files.write(file(1), Arrays.copyOf(Files.readAllBytes(file(1)), (int) end));

        assertThat(plain(1, 2).notes()).anyMatch(note -> note.contains("binlog.000001 has no closing event"));
    }

    @Test
    void notesADamagedLinkAndACopyWithoutItsNewestFile() throws IOException {
        Files.writeString(dir.resolve("0001/binlog.000002.link"), "x");
        Files.delete(file(3));

        assertThat(Verifier.dataFolder(new LocalDisk(), dir, (file, done, total) -> {})
                        .notes())
                .contains(
                        "The link of binlog.000002 is missing or damaged",
                        "The newest file leads on to binlog.000003, which is not here");
    }

    private Verifier.Report plain(int... numbers) throws IOException {
        return Verifier.files(
                new LocalDisk(), Arrays.stream(numbers).mapToObj(this::file).toList(), (file, done, total) -> {});
    }

    private Path file(int number) {
        return dir.resolve("0001/binlog.00000" + number);
    }
}
