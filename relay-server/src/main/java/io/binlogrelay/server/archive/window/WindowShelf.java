package io.binlogrelay.server.archive.window;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The windows that are at hand: in files, or in memory when there is no folder or it fails. In each place the least
 * recently used go first. Thread-safe; the lock is never held during a disk operation.
 */
final class WindowShelf {
    private static final long MEMORY_BYTES = 8L * WindowId.BYTES;

    /** What a window counts for at least, so that tiny objects cannot make the entries countless. */
    private static final int MIN_CHARGE_BYTES = 64 * 1024;

    /** A disk that takes writes and fails reads would cost a GET for each block. So many windows then avoid it. */
    private static final int WINDOWS_AFTER_BAD_READ = 32;

    private record Filed(String name, int length) {}

    private final @Nullable WindowFolder folder;
    private final long maxFiledBytes;
    private final Map<WindowId, Filed> filed = new LinkedHashMap<>(16, 0.75f, true);
    private final Map<WindowId, byte[]> held = new LinkedHashMap<>(16, 0.75f, true);
    private final AtomicLong sizeBytes = new AtomicLong();

    /** Includes the files that are being written. */
    private long filedCharge;

    private long heldCharge;
    private int avoidDiskFor;

    WindowShelf(@Nullable WindowFolder folder, long maxFiledBytes) {
        this.folder = folder;
        this.maxFiledBytes = maxFiledBytes;
    }

    long sizeBytes() {
        return sizeBytes.get();
    }

    /** Whether the window is here. Asking counts as a use. */
    synchronized boolean touch(WindowId id) {
        return held.get(id) != null || filed.get(id) != null;
    }

    /** Fills the buffer from that place in the window. False if the window is not here, or no longer readable. */
    boolean copy(WindowId id, int from, ByteBuffer into) {
        byte[] bytes;
        Filed file;
        synchronized (this) {
            bytes = held.get(id);
            file = filed.get(id);
        }
        if (bytes != null) {
            into.put(bytes, from, into.remaining());
            return true;
        }
        if (file == null || folder == null) {
            return false;
        }
        try {
            folder.read(file.name(), from, into);
            return true;
        } catch (IOException e) {
            if (dropUnreadable(id, file, e)) {
                folder.delete(file.name());
            }
            return false;
        }
    }

    /** Takes over the array. The window must not be here, and only one thread at a time may add it. */
    void add(WindowId id, byte[] window) {
        List<Filed> evicted = new ArrayList<>();
        boolean reserved = reserve(window.length, evicted);
        delete(evicted);
        if (folder == null || !reserved) {
            hold(id, window);
            return;
        }
        try {
            Filed file = new Filed(folder.write(window), window.length);
            synchronized (this) {
                filed.put(id, file);
                sizeBytes.addAndGet(window.length);
            }
        } catch (IOException e) {
            synchronized (this) {
                filedCharge -= charge(window.length);
                hold(id, window);
            }
        }
    }

    void forget(String key) {
        List<Filed> dropped = new ArrayList<>();
        synchronized (this) {
            held.keySet().stream().filter(id -> id.key().equals(key)).toList().forEach(this::release);
            filed.keySet().stream().filter(id -> id.key().equals(key)).toList().forEach(id -> dropped.add(unfile(id)));
        }
        delete(dropped);
    }

    private synchronized boolean reserve(int length, List<Filed> evicted) {
        if (avoidDiskFor > 0) {
            avoidDiskFor--;
            return false;
        }
        while (filedCharge + charge(length) > maxFiledBytes) {
            if (filed.isEmpty()) {
                return false;
            }
            evicted.add(unfile(filed.keySet().iterator().next()));
        }
        filedCharge += charge(length);
        return true;
    }

    private synchronized void hold(WindowId id, byte[] window) {
        while (heldCharge + charge(window.length) > MEMORY_BYTES) {
            release(held.keySet().iterator().next());
        }
        held.put(id, window);
        heldCharge += charge(window.length);
        sizeBytes.addAndGet(window.length);
    }

    /** False if the file was evicted while it was read. */
    private synchronized boolean dropUnreadable(WindowId id, Filed file, IOException failure) {
        if (!file.equals(filed.get(id))) {
            return false;
        }
        unfile(id);
        if (!(failure instanceof NoSuchFileException)) {
            avoidDiskFor = WINDOWS_AFTER_BAD_READ;
        }
        return true;
    }

    private synchronized void release(WindowId id) {
        int length = requireNonNull(held.remove(id)).length;
        heldCharge -= charge(length);
        sizeBytes.addAndGet(-length);
    }

    private synchronized Filed unfile(WindowId id) {
        Filed file = requireNonNull(filed.remove(id));
        filedCharge -= charge(file.length());
        sizeBytes.addAndGet(-file.length());
        return file;
    }

    private void delete(List<Filed> files) {
        if (folder != null) {
            for (Filed file : files) {
                folder.delete(file.name());
            }
        }
    }

    private static int charge(int length) {
        return Math.max(length, MIN_CHARGE_BYTES);
    }
}
