package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ResultFileTest {
    private static final Pattern NAMES = Pattern.compile("part\\.\\d");

    @TempDir
    Path folder;

    @TempDir
    Path dataDir;

    @Test
    void appearsOnlyWhenCommittedAndOnlyForItsOwner() throws IOException {
        Path target = folder.resolve("out");
        try (ResultFile result = ResultFile.file(target, false, dataDir)) {
            write(result.open(), "new");
            Files.writeString(result.scratch().resolve("rows"), "scratch");
            assertThat(target).doesNotExist();
            result.commit();
        }
        assertThat(folder.toFile().list()).containsExactly("out");
        assertThat(target).hasContent("new");
        assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(target)))
                .isEqualTo("rw-------");
    }

    @Test
    void aFailureLeavesNothingAndKeepsWhatForceWouldHaveReplaced() throws IOException {
        Path target = Files.writeString(folder.resolve("out"), "old");
        try (ResultFile result = ResultFile.file(target, true, dataDir)) {
            write(result.open(), "half");
        }
        assertThat(folder.toFile().list()).containsExactly("out");
        assertThat(target).hasContent("old");
    }

    @Test
    void doesNotReplaceAFileThatAppearedMeanwhile() throws IOException {
        Path target = folder.resolve("out");
        try (ResultFile result = ResultFile.file(target, false, dataDir)) {
            write(result.open(), "mine");
            Files.writeString(target, "theirs");
            assertThatThrownBy(result::commit).hasMessageContaining("--force");
        }
        assertThat(target).hasContent("theirs");
    }

    @Test
    void forceReplacesAllOfAnEarlierFolderButNoOtherFolder() throws IOException {
        Path target = Files.createDirectory(folder.resolve("out"));
        Files.writeString(target.resolve("part.2"), "stale");
        try (ResultFile result = ResultFile.folder(target, true, NAMES, dataDir)) {
            write(result.open("part.1"), "new");
            result.commit();
        }
        assertThat(target.toFile().list()).containsExactly("part.1");

        Files.writeString(target.resolve("thesis.tex"), "precious");
        assertThatThrownBy(() -> ResultFile.folder(target, true, NAMES, dataDir))
                .hasMessageContaining("no earlier output");
    }

    @Test
    void refusesThePlaceInsideTheDataFolderAlsoBehindALink() throws IOException {
        Path link = Files.createSymbolicLink(folder.resolve("link"), dataDir);
        assertThatThrownBy(() -> ResultFile.file(link.resolve("seed"), true, dataDir))
                .hasMessageContaining("data folder");
    }

    @Test
    void aSignalLeavesNothing() throws Exception {
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        WritesForEver.class.getName(),
                        folder.resolve("out").toString(),
                        dataDir.toString())
                .start();
        try {
            assertThat(process.inputReader().readLine()).isEqualTo("writing");
            assertThat(folder).isNotEmptyDirectory();
            process.toHandle().destroy();
            process.waitFor();
        } finally {
            process.destroyForcibly();
        }
        assertThat(folder).isEmptyDirectory();
    }

    private static void write(OutputStream out, String text) throws IOException {
        try (out) {
            out.write(text.getBytes(UTF_8));
        }
    }

    static final class WritesForEver {
        public static void main(String[] args) throws IOException {
            ResultFile result = ResultFile.folder(Path.of(args[0]), false, Pattern.compile(".*"), Path.of(args[1]));
            result.open("part.1").write(1);
            System.out.println("writing");
            System.in.read();
        }
    }
}
