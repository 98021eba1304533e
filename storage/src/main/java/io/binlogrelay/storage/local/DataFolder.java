package io.binlogrelay.storage.local;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.disk.Disk;
import java.io.Closeable;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;

/** The top of a data folder: its format version, its lock and the seed of the relay's uuid. */
public final class DataFolder {
    private static final int FORMAT = 1;

    private DataFolder() {}

    public static List<Integer> generationNumbers(Disk disk, Path dir) throws IOException {
        return disk.list(dir).stream()
                .filter(name -> name.matches("\\d{4}"))
                .map(Integer::valueOf)
                .sorted()
                .toList();
    }

    /** Returns whether the folder has been set up. Changes nothing. */
    public static boolean checkFormat(Disk disk, Path dir) throws IOException {
        byte[] bytes = disk.readAll(dir.resolve("format"));
        if (bytes == null && generationNumbers(disk, dir).isEmpty()) {
            return false;
        }
        String found = bytes == null ? "" : new String(bytes, UTF_8).strip();
        if (!found.matches("[1-9]\\d{0,8}")) {
            throw new IOException(dir.resolve("format")
                    + " is missing or damaged. Restore it from a backup, or use an empty data_dir");
        }
        if (Integer.parseInt(found) > FORMAT) {
            throw new IOException("%s has store format %s, and this relay knows format %d. Run a newer binlog-relay"
                    .formatted(dir, found, FORMAT));
        }
        return true;
    }

    /** Creates the folder if need be, and returns its lock. */
    public static Closeable claim(Disk disk, Path dir) throws IOException {
        disk.createFolder(dir);
        boolean ready = checkFormat(disk, dir);
        Closeable lock = disk.tryLock(dir.resolve("lock"));
        if (lock == null) {
            throw new IOException(dir + " is in use by another binlog-relay. Stop that one, or use another data_dir");
        }
        try {
            if (!ready) {
                syncName(disk, dir);
                disk.replace(dir.resolve("format"), (FORMAT + "\n").getBytes(UTF_8));
            }
            if (disk.size(dir.resolve("seed")) <= 0) {
                disk.replace(dir.resolve("seed"), (UUID.randomUUID() + "\n").getBytes(UTF_8));
            }
        } catch (IOException e) {
            lock.close();
            throw e;
        }
        return lock;
    }

    private static void syncName(Disk disk, Path dir) throws IOException {
        try {
            disk.syncFolder(dir.toAbsolutePath().resolveSibling(""));
        } catch (AccessDeniedException e) {
            // Then the relay did not make the folder.
        }
    }

    /** A copy of the folder run under another server id is no twin of the original. */
    public static UUID relayUuid(Disk disk, Path dir, long serverId) throws IOException {
        String seed = new String(requireNonNull(disk.readAll(dir.resolve("seed"))), UTF_8).strip();
        return UUID.nameUUIDFromBytes((seed + "/" + serverId).getBytes(UTF_8));
    }
}
