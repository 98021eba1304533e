package io.binlogrelay.storage.testing;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.disk.Disk;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * A disk in memory that promises only what POSIX does. Until a file is synced a power cut may lose or tear its writes;
 * until a folder is synced, any of the changes to its names. One thread only.
 */
public final class FakeDisk implements Disk {
    /** Thrown at the process that was killed, by every operation until {@link #restart}. */
    public static final class Killed extends Error {
        Killed() {
            super("the process was killed", null, false, false);
        }
    }

    /** Sees an operation before it is done, and may make it fail. */
    public interface Saboteur {
        void before(String operation, Path path) throws IOException;
    }

    /** What makes an operation fail without a saboteur. */
    public enum Obstacle {
        BAD_SECTOR,
        PINNED,
        NO_SPACE
    }

    private static final class Folder {
        final Map<String, Object> names = new TreeMap<>();
        final Map<String, Object> durable = new TreeMap<>();
        final List<Consumer<Map<String, Object>>> unsynced = new ArrayList<>();

        void change(Consumer<Map<String, Object>> change) {
            change.accept(names);
            unsynced.add(change);
        }
    }

    private final Folder root = new Folder();
    private final Set<Path> locks = new HashSet<>();
    private final Set<Path> pinned = new HashSet<>();
    private Saboteur saboteur = (operation, path) -> {};
    private Saboteur readSaboteur = (operation, path) -> {};
    private BiConsumer<Obstacle, Path> onObstacle = (obstacle, path) -> {};
    private long freeBytes = Long.MAX_VALUE;
    private boolean deletingFrees;
    private Duration paused = Duration.ZERO;
    private LongPredicate inPageCache = offset -> false;
    private boolean killed;
    private int openFiles;

    /** It sees each operation that would change the disk. */
    public void sabotage(Saboteur newSaboteur) {
        saboteur = newSaboteur;
    }

    /** It sees each "open" for reading, and each "read". */
    public void sabotageReads(Saboteur newSaboteur) {
        readSaboteur = newSaboteur;
    }

    /** Chooses, by where they start, the reads that need no waiting. At first none does. */
    public void keepInPageCache(LongPredicate offsets) {
        inPageCache = offsets;
    }

    /**
     * A bad sector: every read that includes this byte fails, in later processes too. It belongs to the file and not to
     * its name, and lasts until the byte is written again or cut off.
     */
    public void spoil(Path path, int offset) {
        requireNonNull(file(path), path::toString).spoil(offset);
    }

    public boolean isSpoiled(Path path) {
        FakeFile file = file(path);
        return file != null && file.isSpoiled(0, file.size());
    }

    /** The listener hears of each operation that fails at an obstacle. */
    public void onObstacle(BiConsumer<Obstacle, Path> listener) {
        onObstacle = listener;
    }

    /** Deleting the file fails until {@link #unpin} or {@link #heal}. */
    public void pin(Path path) {
        pinned.add(path);
    }

    public void unpin(Path path) {
        pinned.remove(path);
    }

    /** Files may grow by this much more. Deleting gives nothing back: others are quicker to take it. */
    public void leaveFree(long bytes) {
        freeBytes = bytes;
        deletingFrees = false;
    }

    /** Like {@link #leaveFree}, but a deleted file gives its bytes back. */
    public void leaveFreeUntilDeleted(long bytes) {
        freeBytes = bytes;
        deletingFrees = true;
    }

    /** Ends every fault but the bad sectors. */
    public void heal() {
        saboteur = (operation, path) -> {};
        readSaboteur = (operation, path) -> {};
        pinned.clear();
        deletingFrees = false;
        freeBytes = Long.MAX_VALUE;
    }

    /** The result is for a saboteur to throw. */
    public Killed kill() {
        killed = true;
        return new Killed();
    }

    public boolean isKilled() {
        return killed;
    }

    /** A new process, with the kernel's cache as the last one left it. */
    public void restart() {
        killed = false;
        locks.clear();
        openFiles = 0;
    }

    /** A new process after a power cut. @param inOrder whether a file's writes reach the platter in order */
    public void losePower(Random random, boolean inOrder) {
        losePower(root, random, inOrder);
        restart();
    }

    public void evict(Path file) {
        requireNonNull(file(file)).evict();
    }

    public int openFiles() {
        return openFiles;
    }

    public byte[] bytes(Path path) {
        return requireNonNull(file(path), path::toString).bytes();
    }

    /** What the worst power cut would leave of the file; nothing if it would lose the name. */
    public byte[] durableBytes(Path path) {
        Object node = root;
        for (Path name : path) {
            node = node instanceof Folder folder ? folder.durable.get(name.toString()) : null;
        }
        return node instanceof FakeFile file ? file.durableBytes() : new byte[0];
    }

    /** Changes or makes a file behind the process's back, durably; null removes it. */
    public void tamper(Path path, byte @Nullable [] bytes) {
        Folder folder = root;
        for (Path name : path.getParent()) {
            Folder inner = (Folder) folder.names.computeIfAbsent(name.toString(), unused -> new Folder());
            folder.durable.put(name.toString(), inner);
            folder = inner;
        }
        FakeFile file = bytes == null ? null : Objects.requireNonNullElseGet(file(path), FakeFile::new);
        if (file != null) {
            file.truncate(0);
            file.write(0, bytes.clone());
            file.sync();
        }
        folder.names.compute(name(path), (name, old) -> file);
        folder.durable.compute(name(path), (name, old) -> file);
    }

    public void flipBit(Path path, int offset) {
        byte[] bytes = bytes(path);
        bytes[offset] ^= 1;
        tamper(path, bytes);
    }

    /** Every file at or below the path. */
    public List<Path> files(Path path) {
        return node(path) instanceof Folder folder
                ? folder.names.keySet().stream()
                        .flatMap(name -> files(path.resolve(name)).stream())
                        .toList()
                : node(path) == null ? List.of() : List.of(path);
    }

    @Override
    public File openToRead(Path path) throws IOException {
        alive();
        readSaboteur.before("open", path);
        FakeFile file = file(path);
        if (file == null) {
            throw new NoSuchFileException(path.toString());
        }
        return new Handle(file, path);
    }

    @Override
    public @Nullable NoWaitFile openNoWait(Path path) {
        alive();
        FakeFile file = file(path);
        return file == null ? null : new Handle(file, path);
    }

    @Override
    public File openToWrite(Path path) throws IOException {
        alive();
        if (file(path) == null) {
            change("create", path);
            FakeFile file = new FakeFile();
            folder(path.getParent()).change(names -> names.put(name(path), file));
        }
        return new Handle(file(path), path);
    }

    @Override
    public long size(Path path) {
        alive();
        FakeFile file = file(path);
        return file == null ? -1 : file.size();
    }

    @Override
    public List<String> list(Path folder) throws IOException {
        alive();
        return List.copyOf(folder(folder).names.keySet());
    }

    @Override
    public long freeBytes(Path folder) {
        alive();
        return Math.min(freeBytes, 1L << 40);
    }

    @Override
    public void createFolder(Path path) throws IOException {
        alive();
        if (node(path) == null) {
            createFolder(path.getParent());
            change("mkdir", path);
            Folder folder = new Folder();
            folder(path.getParent()).change(names -> names.put(name(path), folder));
        }
    }

    @Override
    public void syncFolder(Path path) throws IOException {
        change("syncFolder", path);
        Folder folder = folder(path);
        folder.unsynced.forEach(change -> change.accept(folder.durable));
        folder.unsynced.clear();
    }

    @Override
    public void rename(Path from, Path to) throws IOException {
        change("rename", to);
        FakeFile file = file(from);
        if (file == null) {
            throw new NoSuchFileException(from.toString());
        }
        folder(from.getParent()).change(names -> {
            names.remove(name(from));
            names.put(name(to), file);
        });
    }

    @Override
    public void link(Path path, Path newName) throws IOException {
        change("link", newName);
        FakeFile file = requireNonNull(file(path), path::toString);
        folder(newName.getParent()).change(names -> names.put(name(newName), file));
    }

    @Override
    public void pause(Duration time) {
        paused = paused.plus(time);
    }

    /** How long callers would have waited so far. */
    public Duration paused() {
        return paused;
    }

    @Override
    public void delete(Path path) throws IOException {
        change("delete", path);
        if (node(path) instanceof Folder folder && !folder.names.isEmpty()) {
            throw new DirectoryNotEmptyException(path.toString());
        }
        if (node(path) != null) {
            if (pinned.contains(path)) {
                onObstacle.accept(Obstacle.PINNED, path);
                throw new FileSystemException(path.toString(), null, "Operation not permitted");
            }
            if (deletingFrees && node(path) instanceof FakeFile file) {
                freeBytes += file.size();
            }
            folder(path.getParent()).change(names -> names.remove(name(path)));
        }
    }

    @Override
    public @Nullable Closeable tryLock(Path path) throws IOException {
        openToWrite(path).close();
        return locks.add(path) ? () -> locks.remove(path) : null;
    }

    private static void losePower(Folder folder, Random random, boolean inOrder) {
        folder.unsynced.stream()
                .filter(change -> random.nextBoolean())
                .forEach(change -> change.accept(folder.durable));
        folder.unsynced.clear();
        folder.names.clear();
        folder.names.putAll(folder.durable);
        for (Object node : folder.names.values()) {
            if (node instanceof Folder inner) {
                losePower(inner, random, inOrder);
            } else {
                ((FakeFile) node).losePower(random, inOrder);
            }
        }
    }

    private void alive() {
        if (killed) {
            throw new Killed();
        }
    }

    private void change(String operation, Path path) throws IOException {
        alive();
        saboteur.before(operation, path);
    }

    private @Nullable Object node(Path path) {
        Object node = root;
        for (Path name : path) {
            node = node instanceof Folder folder ? folder.names.get(name.toString()) : null;
        }
        return node;
    }

    private @Nullable FakeFile file(Path path) {
        return node(path) instanceof FakeFile file ? file : null;
    }

    private Folder folder(Path path) throws NoSuchFileException {
        if (node(path) instanceof Folder folder) {
            return folder;
        }
        throw new NoSuchFileException(path.toString());
    }

    private static String name(Path path) {
        return path.getFileName().toString();
    }

    private final class Handle implements File, NoWaitFile {
        private final FakeFile file;
        private final Path path;
        private boolean closed;

        Handle(FakeFile file, Path path) {
            this.file = file;
            this.path = path;
            openFiles++;
        }

        @Override
        public int read(long position, ByteBuffer into) throws IOException {
            int length = into.remaining();
            usable();
            readSaboteur.before("read", path);
            if (file.isSpoiled(position, length)) {
                onObstacle.accept(Obstacle.BAD_SECTOR, path);
                throw new IOException("Input/output error");
            }
            byte[] bytes = new byte[(int) Math.max(0, Math.min(length, file.size() - position))];
            int count = file.read(position, bytes, 0, bytes.length);
            into.put(bytes, 0, count);
            return count;
        }

        @Override
        public boolean tryRead(long position, ByteBuffer into) {
            if (closed) {
                throw new AssertionError(path + " is read after it was closed");
            }
            try {
                return into.isDirect()
                        && inPageCache.test(position)
                        && read(position, into.slice()) == into.remaining();
            } catch (IOException e) {
                return false;
            }
        }

        @Override
        public void write(long position, byte[] from, int offset, int length) throws IOException {
            usable();
            change("write", path);
            long growth = Math.max(0, position + length - file.size());
            int fits = (int) Math.max(0, length - Math.max(0, growth - freeBytes));
            freeBytes -= Math.min(growth, freeBytes);
            if (fits > 0) {
                file.write(position, Arrays.copyOfRange(from, offset, offset + fits));
            }
            if (fits < length) {
                onObstacle.accept(Obstacle.NO_SPACE, path);
                throw new IOException("No space left on device");
            }
        }

        @Override
        public void truncate(long size) throws IOException {
            usable();
            change("truncate", path);
            file.truncate(size);
        }

        @Override
        public void sync() throws IOException {
            usable();
            try {
                change("sync", path);
            } catch (IOException e) {
                file.failSync();
                throw e;
            }
            file.sync();
        }

        @Override
        public void close() {
            openFiles -= closed ? 0 : 1;
            closed = true;
        }

        private void usable() throws ClosedChannelException {
            alive();
            if (closed) {
                throw new ClosedChannelException();
            }
        }
    }
}
