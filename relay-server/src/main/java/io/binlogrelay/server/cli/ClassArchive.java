package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes Java's class-data archive: the classes of a start, parsed and verified, in a file that the JVM maps. The
 * launcher chooses a trusted folder and a name that stands for this jar and this Java, and passes the archive to the JVM.
 *
 * <p>The file gets its name only when it is whole and synced. A maker that is killed leaves a work folder, which the
 * next one removes. Makers take turns by a lock file.
 */
record ClassArchive(Path file, boolean lowPriority) {
    /** The suffix of a file that is there while a relay makes the archive, and stays if that relay is killed. */
    static final String TRYING = ".trying";

    private static final String PROPERTY = "binlogrelay.classArchive";
    private static final String SUM = ".sum";
    private static final String WORK = "work-";
    private static final Path NICE = Path.of("/usr/bin/nice");
    private static final int STEP_LIMIT_MINUTES = 5;

    /** Null unless the launcher has found a folder that this user may write. */
    static @Nullable ClassArchive ofLauncher(boolean lowPriority) {
        String path = System.getProperty(PROPERTY, "");
        return path.isEmpty() ? null : new ClassArchive(Path.of(path).toAbsolutePath(), lowPriority);
    }

    /** Whether the file is there and matches its checksum, which the launcher checks in the same way. */
    boolean isSound() throws IOException {
        return Files.exists(file)
                && Files.exists(beside(SUM))
                && Arrays.equals(Files.readAllBytes(beside(SUM)), cksum(file));
    }

    Path beside(String suffix) {
        return file.resolveSibling(file.getFileName() + suffix);
    }

    /** Takes some seconds, and does nothing if a sound archive is there. An interrupt ends the child process too. */
    void make() throws IOException, InterruptedException {
        if (isSound()) {
            return; // It may be in a folder that this user cannot write.
        }
        Path folder = requireNonNull(file.getParent());
        try (FileChannel lock = FileChannel.open(folder.resolve("lock"), CREATE, WRITE)) {
            lock.lock();
            if (isSound()) {
                return;
            }
            removeOutdated(folder);
            // A new name each time, since a killed maker's child may still be writing.
            Path work = Files.createTempDirectory(folder, WORK);
            try {
                publish(dump(work));
            } finally {
                delete(work);
            }
        }
    }

    private Path dump(Path work) throws IOException, InterruptedException {
        Path classList = work.resolve("classes");
        Path draft = work.resolve("draft");
        java(
                work,
                "-XX:DumpLoadedClassList=" + classList,
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                // The native libraries are unpacked there. Without them the classes around them would be left out.
                "-Djava.io.tmpdir=" + work,
                Rehearsal.class.getName(),
                work.toString());
        // Java 17 cannot archive a lambda for one of picocli's Java 5 interfaces, and crashes if it is listed twice.
        List<String> lines = new ArrayList<>(Files.readAllLines(classList, ISO_8859_1));
        lines.removeIf(line -> line.startsWith("@lambda-proxy") && line.contains("picocli/"));
        Files.write(classList, lines, ISO_8859_1);
        java(work, "-Xshare:dump", "-XX:SharedClassListFile=" + classList, "-XX:SharedArchiveFile=" + draft);
        return draft;
    }

    private void publish(Path draft) throws IOException {
        try (FileChannel content = FileChannel.open(draft)) {
            content.force(true);
        }
        Path sum = Files.write(draft.resolveSibling("sum"), cksum(draft));
        // It holds nothing but the classes of the jar and of Java, and every user's commands start faster with it.
        for (Path each : List.of(sum, draft)) {
            Files.setPosixFilePermissions(each, PosixFilePermissions.fromString("r--r--r--"));
        }
        Files.move(sum, beside(SUM), StandardCopyOption.ATOMIC_MOVE);
        Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
        Files.deleteIfExists(beside(TRYING));
    }

    private static byte[] cksum(Path content) throws IOException {
        Process cksum =
                new ProcessBuilder("cksum").redirectInput(content.toFile()).start();
        try (InputStream line = cksum.getInputStream()) {
            return line.readAllBytes();
        }
    }

    private void java(Path work, String... arguments) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>();
        if (lowPriority && Files.isExecutable(NICE)) {
            command.addAll(List.of(NICE.toString(), "-n", "19"));
        }
        command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
        String jar =
                Path.of(System.getProperty("java.class.path")).toAbsolutePath().toString();
        command.addAll(List.of("-Xmx256m", "-XX:-UsePerfData", "-cp", jar));
        command.addAll(List.of(arguments));
        Path log = work.resolve("log");
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(work.toFile())
                .redirectErrorStream(true)
                .redirectOutput(log.toFile());
        // The rest may hold passwords, or JAVA_TOOL_OPTIONS with an agent that opens a port.
        builder.environment().keySet().retainAll(List.of("LC_ALL", "LD_LIBRARY_PATH"));
        Process child = builder.start();
        try {
            if (!child.waitFor(STEP_LIMIT_MINUTES, TimeUnit.MINUTES) || child.exitValue() != 0) {
                Path kept = Files.move(log, file.resolveSibling("failed.log"), StandardCopyOption.REPLACE_EXISTING);
                throw new IOException("cannot make the class-data archive; see " + kept);
            }
        } finally {
            child.destroyForcibly().onExit().join();
        }
    }

    /** Spares the newest archive, which may be that of a second Java or of the release to go back to. */
    private static void removeOutdated(Path folder) throws IOException {
        List<Path> newestFirst;
        try (Stream<Path> entries = Files.list(folder)) {
            newestFirst = entries.sorted(
                            Comparator.comparingLong(entry -> -entry.toFile().lastModified()))
                    .toList();
        }
        int archives = 0;
        for (Path entry : newestFirst) {
            String name = String.valueOf(entry.getFileName());
            if (name.startsWith(WORK) || (name.endsWith(".jsa") && ++archives > 1)) {
                delete(entry);
                Files.deleteIfExists(entry.resolveSibling(name + SUM));
            }
        }
    }

    private static void delete(Path tree) throws IOException {
        try (Stream<Path> paths = Files.walk(tree)) {
            for (Path path : paths.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(path);
            }
        }
    }
}
