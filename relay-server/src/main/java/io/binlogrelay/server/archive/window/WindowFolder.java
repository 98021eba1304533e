package io.binlogrelay.server.archive.window;

import io.binlogrelay.storage.disk.Disk;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;

/** The files of the cache. None outlives the process in any useful way, so none is synced. Thread-safe. */
final class WindowFolder {
    private static final String ENDING = ".window";

    /** The JDK copies each write to a direct buffer of its size, which the thread then keeps. */
    private static final int WRITE_BYTES = 256 * 1024;

    private final Disk disk;
    private final Path folder;
    private final AtomicLong lastName = new AtomicLong();
    private final Set<String> live = ConcurrentHashMap.newKeySet();

    /** Whether there may be files that are not live: an earlier process's, or some that could not be deleted. */
    private final AtomicBoolean littered = new AtomicBoolean(true);

    WindowFolder(Disk disk, Path folder) {
        this.disk = disk;
        this.folder = folder;
    }

    /** Returns the new file's name, which is never used again. */
    String write(byte[] window) throws IOException {
        disk.createFolder(folder);
        sweep();
        String name = lastName.incrementAndGet() + ENDING;
        live.add(name);
        try (Disk.File file = disk.openToWrite(folder.resolve(name))) {
            for (int at = 0; at < window.length; at += WRITE_BYTES) {
                file.write(at, window, at, Math.min(WRITE_BYTES, window.length - at));
            }
        } catch (IOException e) {
            delete(name);
            throw e;
        }
        return name;
    }

    void read(String name, int from, ByteBuffer into) throws IOException {
        try (Disk.File file = disk.openToRead(folder.resolve(name))) {
            int length = into.remaining();
            if (file.read(from, into) != length) {
                throw new EOFException(name);
            }
        }
    }

    void delete(String name) {
        live.remove(name);
        try {
            disk.delete(folder.resolve(name));
        } catch (IOException e) {
            littered.set(true);
        }
    }

    /** While litter cannot be removed nothing is written, or the folder could outgrow its limit. */
    private synchronized void sweep() throws IOException {
        if (!littered.getAndSet(false)) {
            return;
        }
        try {
            for (String name : disk.list(folder)) {
                if (name.endsWith(ENDING) && !live.contains(name)) {
                    disk.delete(folder.resolve(name));
                }
            }
        } catch (IOException e) {
            littered.set(true);
            throw e;
        }
    }
}
