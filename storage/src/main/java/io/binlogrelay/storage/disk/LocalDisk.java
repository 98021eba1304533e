package io.binlogrelay.storage.disk;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The real file system. Its callers must not be interrupted: that would close the file under them. */
public final class LocalDisk implements Disk {
    private static final FileAttribute<?> FILE_MODE = mode("rw-------");
    private static final FileAttribute<?> FOLDER_MODE = mode("rwx------");
    private static final String OWNER = "unix:uid";
    private static final Integer ROOT = 0;

    private static FileAttribute<?> mode(String text) {
        return PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(text));
    }

    @Override
    public File openToRead(Path file) throws IOException {
        return new ChannelFile(FileChannel.open(file));
    }

    @Override
    public @Nullable NoWaitFile openNoWait(Path file) {
        return LinuxNoWaitFile.open(file);
    }

    @Override
    public File openToWrite(Path file) throws IOException {
        return new ChannelFile(create(file));
    }

    /** It follows no link, since root may be writing in a folder that another user controls. */
    @Override
    public File openForOwner(Path file) throws IOException {
        FileChannel channel;
        try {
            channel =
                    FileChannel.open(file, Set.of(StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE), FILE_MODE);
        } catch (FileAlreadyExistsException e) {
            return new ChannelFile(FileChannel.open(file, StandardOpenOption.WRITE, LinkOption.NOFOLLOW_LINKS));
        }
        try {
            Object owner = Files.getAttribute(file.resolveSibling(""), OWNER);
            if (Files.getAttribute(file, OWNER, LinkOption.NOFOLLOW_LINKS).equals(ROOT) && !owner.equals(ROOT)) {
                Files.setAttribute(file, OWNER, owner, LinkOption.NOFOLLOW_LINKS);
            }
            return new ChannelFile(channel);
        } catch (IOException e) {
            try (channel) {
                Files.deleteIfExists(file);
                throw e;
            }
        }
    }

    private static FileChannel create(Path file) throws IOException {
        return FileChannel.open(
                file, Set.of(StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE), FILE_MODE);
    }

    @Override
    public long size(Path file) throws IOException {
        try {
            return Files.size(file);
        } catch (NoSuchFileException e) {
            return -1;
        }
    }

    @Override
    public List<String> list(Path folder) throws IOException {
        try (Stream<Path> entries = Files.list(folder)) {
            return entries.map(entry -> entry.getFileName().toString()).toList();
        }
    }

    @Override
    public long freeBytes(Path folder) throws IOException {
        return Files.getFileStore(folder).getUsableSpace();
    }

    @Override
    public void createFolder(Path folder) throws IOException {
        Files.createDirectories(folder, FOLDER_MODE);
    }

    @Override
    public void syncFolder(Path folder) throws IOException {
        try (FileChannel channel = FileChannel.open(folder)) {
            channel.force(true);
        }
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        Files.move(from, to, StandardCopyOption.ATOMIC_MOVE);
    }

    @Override
    public void link(Path file, Path newName) throws IOException {
        Files.createLink(newName, file);
    }

    @Override
    public void pause(Duration time) {
        LockSupport.parkNanos(time.toNanos());
    }

    @Override
    public void delete(Path path) throws IOException {
        Files.deleteIfExists(path);
    }

    @Override
    public @Nullable Closeable tryLock(Path file) throws IOException {
        FileChannel channel = create(file);
        try {
            if (channel.tryLock() != null) {
                return channel;
            }
        } catch (OverlappingFileLockException e) {
            // Held in this very process.
        }
        channel.close();
        return null;
    }

    private record ChannelFile(FileChannel channel) implements File {
        @Override
        public int read(long position, ByteBuffer into) throws IOException {
            int first = into.position();
            int count = 0;
            while (into.hasRemaining() && channel.read(into, position + count) >= 0) {
                count = into.position() - first;
            }
            return count;
        }

        @Override
        public void write(long position, byte[] from, int offset, int length) throws IOException {
            ByteBuffer buffer = ByteBuffer.wrap(from, offset, length);
            while (buffer.hasRemaining()) {
                channel.write(buffer, position + buffer.position() - offset);
            }
        }

        @Override
        public void truncate(long size) throws IOException {
            channel.truncate(size);
        }

        @Override
        public void sync() throws IOException {
            channel.force(false);
        }

        @Override
        public void close() throws IOException {
            channel.close();
        }
    }
}
