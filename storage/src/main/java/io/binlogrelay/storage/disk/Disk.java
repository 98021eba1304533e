package io.binlogrelay.storage.disk;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The file operations that the store uses. Thread-safe. Only the owner may use what it creates. */
public interface Disk {
    /** An open file. */
    interface File extends Closeable {
        /** Fills the rest of the buffer. Returns how many bytes were read; fewer only at the end of the file. */
        int read(long position, ByteBuffer into) throws IOException;

        default int read(long position, byte[] into, int offset, int length) throws IOException {
            return read(position, ByteBuffer.wrap(into, offset, length));
        }

        void write(long position, byte[] from, int offset, int length) throws IOException;

        void truncate(long size) throws IOException;

        /** Makes the content and size durable, but not the name. */
        void sync() throws IOException;
    }

    /** A file that is open for reads that never wait for the disk. For one thread at a time. */
    interface NoWaitFile extends AutoCloseable {
        /**
         * Fills the buffer from its position to its limit, and moves neither. False if any of the bytes is not in the
         * operating system's memory, or the read fails for another reason. The buffer's content is then undefined.
         */
        boolean tryRead(long position, ByteBuffer into);

        /** May wait. */
        @Override
        void close();
    }

    /** @throws NoSuchFileException if it is not there */
    File openToRead(Path file) throws IOException;

    /** May wait. Null if the system has no such reads, or the file cannot be opened. */
    @Nullable
    NoWaitFile openNoWait(Path file);

    /** Creates the file if need be, and keeps its content. */
    File openToWrite(Path file) throws IOException;

    /** As {@link #openToWrite}, also for a command that root runs: a file that root creates goes to the folder's owner. */
    default File openForOwner(Path file) throws IOException {
        return openToWrite(file);
    }

    /** Returns -1 if the file is not there. */
    long size(Path file) throws IOException;

    List<String> list(Path folder) throws IOException;

    /** How much this user may still write to the folder's file system. */
    long freeBytes(Path folder) throws IOException;

    void createFolder(Path folder) throws IOException;

    /** Makes the names in the folder durable. */
    void syncFolder(Path folder) throws IOException;

    /** Atomically, over any file of that name. */
    void rename(Path from, Path to) throws IOException;

    /** Gives a file a second name, which must be free. */
    void link(Path file, Path newName) throws IOException;

    /** Waits, so that a disk that has failed can come back. */
    void pause(Duration time);

    /** Deletes a file or an empty folder, if it is there. */
    void delete(Path path) throws IOException;

    /** Returns null if the lock is held elsewhere. */
    @Nullable
    Closeable tryLock(Path file) throws IOException;

    /** Reads a whole file of at most 256 MiB, such as a link or an index; null if it is not there. */
    default byte @Nullable [] readAll(Path path) throws IOException {
        long size = size(path);
        if (size < 0) {
            return null;
        }
        if (size > 256 << 20) {
            throw new IOException(path + " is too large to be the relay's; move it away");
        }
        try (File file = openToRead(path)) {
            byte[] content = new byte[(int) size];
            return Arrays.copyOf(content, file.read(0, content, 0, content.length));
        }
    }

    /** Writes a file atomically: a power cut leaves the old content or the new. The new is durable on return. */
    default void replace(Path path, byte[] content) throws IOException {
        Path temporary = path.resolveSibling(path.getFileName() + ".tmp");
        try (File file = openToWrite(temporary)) {
            file.truncate(0);
            file.write(0, content, 0, content.length);
            file.sync();
        }
        rename(temporary, path);
        syncFolder(path.resolveSibling(""));
    }
}
