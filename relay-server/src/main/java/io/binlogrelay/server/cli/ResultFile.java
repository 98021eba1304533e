package io.binlogrelay.server.cli;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A command's output, one file or a folder of files, which only its owner may read. It is made in a hidden {@link PrivateFolder} beside
 * its place, and appears there at {@link #commit}.
 */
final class ResultFile implements Closeable {
    /** The place cannot be used. That is a mistake in the command line. */
    static final class Refused extends IOException {
        Refused(String message) {
            super(message);
        }
    }

    private final Path target;
    private final boolean force;

    /** The names of a folder's files; null if the result is one file. */
    private final @Nullable Pattern names;

    private final PrivateFolder work;
    private final Path result;

    private ResultFile(Path target, boolean force, @Nullable Pattern names, @Nullable Path dataDir) throws IOException {
        this.target = target.toAbsolutePath().normalize();
        this.force = force;
        this.names = names;
        Path parent = this.target.getParent();
        if (parent == null || !Files.isDirectory(parent)) {
            throw new Refused(target + ": the folder that should hold it does not exist");
        }
        if (dataDir != null && parent.toRealPath().startsWith(dataDir.toRealPath())) {
            throw new Refused(target + " lies in the data folder, which is the relay's alone");
        }
        checkPlace();
        work = new PrivateFolder(parent, ".binlog-relay-partial-");
        result = work.path().resolve("result");
    }

    /** @param dataDir the store that is read, in which no output may lie; null if there is none */
    static ResultFile file(Path target, boolean force, @Nullable Path dataDir) throws IOException {
        return new ResultFile(target, force, null, dataDir);
    }

    /** @param names of the files that it will hold. Even {@code force} replaces no folder that holds anything else */
    static ResultFile folder(Path target, boolean force, Pattern names, @Nullable Path dataDir) throws IOException {
        return new ResultFile(target, force, names, dataDir);
    }

    /** Creates the one file. The caller closes the stream, which has no buffer. */
    OutputStream open() throws IOException {
        return create(result);
    }

    /** As {@link #open()}, for a file of the folder. */
    OutputStream open(String name) throws IOException {
        if (Files.notExists(result)) {
            Files.createDirectory(
                    result, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        }
        return create(result.resolve(name));
    }

    /** A private folder on the result's file system. Any name but {@code result} is free. */
    Path scratch() {
        return work.path();
    }

    /** Makes the result durable, and then gives it its name. */
    void commit() throws IOException {
        for (Path path : PrivateFolder.deepestFirst(result)) {
            sync(path);
        }
        work.keptDuring(this::moveIntoPlace, () -> {});
        sync(requireNonNull(target.getParent()));
    }

    @Override
    public void close() throws IOException {
        work.close();
    }

    private Path moveIntoPlace() throws IOException {
        checkPlace();
        // A rename replaces a file, but no folder that has files.
        Path replaced = work.path().resolve("replaced");
        if (names != null && Files.exists(target, NOFOLLOW_LINKS)) {
            Files.move(target, replaced, ATOMIC_MOVE);
        }
        try {
            return Files.move(result, target, ATOMIC_MOVE);
        } catch (IOException e) {
            if (Files.exists(replaced)) {
                Files.move(replaced, target, ATOMIC_MOVE);
            }
            throw e;
        }
    }

    private void checkPlace() throws IOException {
        if (!Files.exists(target, NOFOLLOW_LINKS)) {
            return;
        }
        if (names == null ? !Files.isRegularFile(target, NOFOLLOW_LINKS) : !holdsOnly(names)) {
            throw new Refused(target + " exists, and is no earlier output of this command. Choose a new name");
        }
        if (!force) {
            throw new Refused(target + " exists. Choose a new name, or replace it with --force");
        }
    }

    private boolean holdsOnly(Pattern own) throws IOException {
        if (!Files.isDirectory(target, NOFOLLOW_LINKS)) {
            return false;
        }
        try (Stream<Path> files = Files.list(target)) {
            return files.allMatch(file -> Files.isRegularFile(file, NOFOLLOW_LINKS)
                    && own.matcher(file.getFileName().toString()).matches());
        }
    }

    private static OutputStream create(Path file) throws IOException {
        return Files.newOutputStream(Files.createFile(
                file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------"))));
    }

    private static void sync(Path path) throws IOException {
        try (FileChannel channel = FileChannel.open(path)) {
            channel.force(true);
        }
    }
}
