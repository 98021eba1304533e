package io.binlogrelay.server.cli;

import io.binlogrelay.server.reason.Reason;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** A folder that only its owner may read. Closing removes it, as does Ctrl-C; only {@code kill -9} or a crash leaves it. */
final class PrivateFolder implements Closeable {
    interface Work<T> {
        T run() throws IOException;
    }

    private final Path path;
    private final Thread onExit = new Thread(this::removeAtExit, "remove-folder");
    private volatile Runnable hurry = () -> {};

    PrivateFolder(Path parent, String prefix) throws IOException {
        try {
            path = Files.createTempDirectory(parent, prefix);
        } catch (AccessDeniedException e) {
            throw new AccessDeniedException(parent.toString());
        }
        Runtime.getRuntime().addShutdownHook(onExit);
    }

    /** The JVM by itself does not heed {@code TMPDIR}. */
    static Path systemTemporary() throws IOException {
        String named = Objects.requireNonNullElse(System.getenv("TMPDIR"), "");
        Path folder = Path.of(named.isEmpty() ? System.getProperty("java.io.tmpdir") : named);
        if (!Files.isDirectory(folder) || !Files.isWritable(folder)) {
            throw new IOException(folder + " is no folder in which this user can write. Set TMPDIR to one");
        }
        return folder;
    }

    Path path() {
        return path;
    }

    /**
     * Runs work that Ctrl-C has to wait for, such as any that might make the folder again.
     *
     * @param end makes that work end soon; it runs on another thread
     */
    synchronized <T> T keptDuring(Work<T> work, Runnable end) throws IOException {
        hurry = end;
        if (Files.notExists(path)) {
            throw new IOException("the command is ending");
        }
        return work.run();
    }

    @Override
    public void close() throws IOException {
        remove();
        try {
            Runtime.getRuntime().removeShutdownHook(onExit);
        } catch (IllegalStateException e) {
            // The JVM is exiting, and the hook finds nothing left to do.
        }
    }

    static List<Path> deepestFirst(Path root) throws IOException {
        try (Stream<Path> paths = Files.walk(root)) {
            return paths.sorted(Comparator.reverseOrder()).toList();
        }
    }

    private synchronized void remove() throws IOException {
        if (Files.exists(path)) {
            // At Ctrl-C the command is still running. Under another name the folder gets no new files.
            Path doomed = Files.move(
                    path, path.resolveSibling(path.getFileName() + "-removed"), StandardCopyOption.ATOMIC_MOVE);
            for (Path each : deepestFirst(doomed)) {
                Files.deleteIfExists(each);
            }
        }
    }

    private void removeAtExit() {
        hurry.run();
        try {
            remove();
        } catch (IOException e) {
            System.err.println("binlog-relay: could not remove " + path + ": " + Reason.of(e));
        }
    }
}
